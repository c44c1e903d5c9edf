import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { expect, markup, test, type Freshet } from './fixture';

async function pipeline(freshet: Freshet) {
  await freshet.sql(`CREATE STREAM hits (path TEXT);
    CREATE STREAM unrelated (n INTEGER);
    CREATE SOURCE "web's log" INTO hits WITH (connector = 'file', path = 'web.log');
    CREATE MATERIALIZED VIEW per_path AS SELECT path, count(*) AS n FROM hits GROUP BY path;
    CREATE SINK per_path FROM per_path WITH (connector = 'file', path = 'out', every = '100 milliseconds');
    CREATE ALERT popular WITH (key = 'path') AS SELECT path FROM per_path WHERE n > 2 AND path <> '${markup}'`);
}

const hit = (freshet: Freshet, times: number) => appendFile(join(freshet.directory, 'web.log'), '{"path":"/"}\n'.repeat(times));
const node = (page: Page, id: string) => page.getByRole('button', { name: `${id}:` });
const details = (page: Page) => page.getByRole('complementary', { name: 'Details' });

test('an empty database says how to start, until it has a stream', async ({ page, freshet }) => {
  await page.goto('/');
  await expect(page.getByRole('link', { name: 'Open an example' })).toBeVisible();
  const example = new URLSearchParams((await page.getByRole('link', { name: 'Open an example' }).getAttribute('href'))?.split('?')[1]).get('sql');
  expect(await freshet.sql(example ?? '')).toHaveLength(2);
  await expect(node(page, 'stream readings')).toContainText('3 rows');
});

test('rows are followed from a source to a sink and an alert', async ({ page, freshet }) => {
  await pipeline(freshet);
  await page.goto('/');
  await expect(node(page, 'alert popular')).toContainText('no incidents');
  const lefts = [];
  for (const id of ["source web's log", 'stream hits', 'view per_path', 'sink per_path']) lefts.push((await node(page, id).boundingBox())?.x ?? NaN);
  expect([...new Set(lefts)].sort((a, b) => a - b)).toEqual(lefts);
  await expect(page.locator('.edge')).toHaveCount(4);

  await hit(freshet, 3);
  await expect(node(page, 'stream hits')).toContainText('3 rows');
  await expect(node(page, 'alert popular')).toContainText('firing');
  await expect(async () => {
    await hit(freshet, 1);
    await expect(node(page, 'stream hits')).toContainText('/s', { timeout: 2000 });
  }).toPass();

  await node(page, 'view per_path').click();
  await expect(details(page)).toContainText('CREATE MATERIALIZED VIEW per_path');
  await details(page).getByRole('group', { name: 'Feeds' }).getByRole('button', { name: 'popular' }).click();
  await expect(details(page)).toContainText(markup);
  await page.keyboard.press('Escape');
  await expect(details(page)).toHaveCount(0);
  await expect(node(page, 'alert popular')).toBeFocused();

  await page.getByLabel('Find by name').fill('POP');
  await expect(page.locator('.node')).toHaveText([/web's log/, /hits/, /per_path/, /popular/]);
});

test('a source and a sink are paused and resumed', async ({ page, freshet }) => {
  await pipeline(freshet);
  await page.goto('/');
  for (const [id, table] of [["source web's log", 'sources'], ['sink per_path', 'sinks']] as const) {
    await node(page, id).press('Enter');
    await details(page).getByRole('button', { name: 'Pause' }).click();
    await expect(node(page, id)).toContainText('paused');
    expect(await freshet.sql(`SELECT state FROM sys.${table}`)).toEqual([['paused']]);
    await details(page).getByRole('button', { name: 'Resume' }).click();
    await expect(node(page, id)).toHaveAccessibleName(/running/);
  }
});

test('a sink that fails is listed with its cause', async ({ page, freshet }) => {
  await freshet.sql(`CREATE STREAM s (n TEXT); INSERT INTO s VALUES ('${markup}');
    CREATE SINK numbers FROM (SELECT n::INTEGER AS n FROM s) WITH (connector = 'file', path = 'out')`);
  await page.goto('/');
  await page.getByRole('region', { name: 'Needs attention' }).getByRole('button', { name: 'numbers' }).click();
  await expect(details(page)).toContainText(markup);
  await expect(node(page, 'sink numbers')).toContainText('retrying');
});

test('fifty objects do not overlap', async ({ page, freshet }) => {
  const each = (count: number, statement: (i: number) => string) => Array.from({ length: count }, (_, i) => statement(i));
  await freshet.sql([
    ...each(12, (i) => `CREATE STREAM s${i} (n INTEGER)`),
    ...each(22, (i) => `CREATE VIEW v${i} AS FROM s${i % 8}`),
    ...each(16, (i) => `CREATE VIEW w${i} AS FROM v${i} UNION ALL FROM s${(i * 3) % 6}`),
  ].join(';'));
  await page.goto('/');
  await expect(page.locator('.node')).toHaveCount(50);
  const boxes = await page.locator('.node').evaluateAll((nodes) => nodes.map((element) => element.getBoundingClientRect().toJSON() as DOMRect));
  const overlapping = boxes.filter((a) => boxes.some((b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
  expect(overlapping).toEqual([]);
});

test.describe('for a reader on a phone', () => {
  test.use({ adminToken: 'a-token-for-the-tests', viewport: { width: 390, height: 800 } });

  test('the objects are a list, and pausing says what it needs', async ({ page, freshet }) => {
    await pipeline(freshet);
    const [[token]] = (await freshet.sql("CREATE TOKEN viewer WITH (role = 'read')")) as [[string]];
    await page.addInitScript((secret) => sessionStorage.setItem('freshet.token', secret), token);
    await page.goto('/');
    await expect(page.getByRole('heading', { name: 'Sinks' })).toBeVisible();
    expect(await page.getByRole('main').evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(390);
    await node(page, 'sink per_path').click();
    await expect(page.getByRole('dialog').getByRole('button', { name: 'Pause' })).toBeDisabled();
    await expect(page.getByRole('dialog')).toContainText('needs the admin role');
  });
});
