import type { Page } from '@playwright/test';
import { expect, markup, test, type Freshet } from './fixture';

/** Commits 1 and 4 are good, and 2 and 3 bad. */
async function shop(freshet: Freshet) {
  await freshet.sql(`CREATE STREAM orders (ts TIMESTAMPTZ, product TEXT, amount INTEGER);
    CREATE MATERIALIZED VIEW per_product AS SELECT product, sum(amount) AS revenue FROM orders GROUP BY product;
    CREATE MATERIALIZED VIEW timely AS SELECT date_trunc('day', ts) AS day, sum(amount) AS revenue FROM orders GROUP BY ALL;
    CREATE VIEW unmoved AS SELECT min(amount) AS least FROM orders`);
  const order = (day: number, product: string, amount: number) => ({ ts: `2026-03-0${day}T12:00:00Z`, product, amount });
  await freshet.write('orders', [order(1, 'tea', 5), order(2, 'mug', 10)], { tag: 'good' });
  await freshet.write('orders', [order(2, 'tea', 500)], { tag: 'bad' });
  await freshet.write('orders', [order(3, 'kettle', 6400)], { tag: 'bad' });
  await freshet.write('orders', [order(4, 'tea', 7)], { tag: 'good' });
}

const revenue = (freshet: Freshet) => freshet.sql('SELECT sum(revenue) FROM per_product');
const preview = (page: Page) => page.getByRole('region', { name: 'Preview' });
const tag = (page: Page, name: string) => page.getByRole('group', { name: 'Tags' }).getByRole('button', { name });
const dialogButton = (page: Page, name: string) => page.getByRole('dialog').getByRole('button', { name });

async function plotBox(page: Page) {
  const box = await page.getByRole('application', { name: 'Timeline' }).boundingBox();
  if (!box) throw new Error('the timeline is not drawn');
  return box;
}

test('a tag is previewed, reverted and brought back', async ({ page, freshet }) => {
  await shop(freshet);
  await page.goto('/#/history');
  await tag(page, 'bad').click();
  await expect(preview(page).getByRole('heading', { level: 2 })).toHaveText('If you revert 2 commits');
  await expect(page.getByRole('group', { name: 'What would change' }).getByRole('button')).toHaveText([
    /orders.2 removed/, /per_product.1 removed.1 changed/, /timely.1 removed.1 changed/, /unmovedno change/,
  ]);
  await expect(page.getByRole('table', { name: 'Changes to per_product' }).locator('tbody tr')).toHaveText([/kettle6400/, /tea512 → 12−97.7%/]);
  await preview(page).getByRole('button', { name: 'timely' }).click();
  await expect(page.getByRole('img', { name: 'Now: from 0 to 6.4K' })).toBeVisible();
  await expect(page.getByRole('img', { name: 'After the revert: from 0 to 10' })).toBeVisible();

  await page.getByRole('button', { name: 'Revert…' }).click();
  await expect(page.getByRole('dialog')).toContainText("REVERT COMMITS WHERE tag = 'bad' AND commit <= 4 EXPECT");
  expect(await revenue(freshet)).toEqual([[6922]]);
  await dialogButton(page, 'Revert 2 commits').click();
  await expect(page.getByRole('status')).toContainText('Commit 5 changed 2 rows');
  expect(await revenue(freshet)).toEqual([[22]]);
  await expect(tag(page, 'bad')).toContainText('reverted');
  await expect(page.getByRole('region', { name: 'Commits' }).getByText('reverted')).toHaveCount(2);

  await page.getByRole('button', { name: 'Undo', exact: true }).click();
  await expect(page.getByRole('region', { name: 'Reverts' }).getByRole('listitem')).toHaveText([/Undid revert 5/, /Reverted 2 commits 2–3.*undone/]);
  expect(await revenue(freshet)).toEqual([[6922]]);
});

test('what is confirmed is what was previewed', async ({ page, freshet }) => {
  await shop(freshet);
  await page.goto('/#/history');
  await tag(page, 'bad').click();
  await page.getByRole('button', { name: 'Revert…' }).click();
  await freshet.write('orders', [{ product: 'late', amount: 100 }], { tag: 'bad' });
  await freshet.sql('REVERT COMMIT 2');
  await dialogButton(page, 'Revert 2 commits').click();
  await expect(page.getByRole('dialog')).toContainText('no longer the one that was previewed');
  await dialogButton(page, 'Preview again').click();
  await expect(preview(page).getByRole('button', { name: 'orders' })).toContainText('1 removed');
  await page.getByRole('button', { name: 'Revert…' }).click();
  await dialogButton(page, 'Revert 1 commit').click();
  await expect(page.getByRole('status')).toContainText('Reverted');
  expect(await revenue(freshet)).toEqual([[122]]);
});

test('an earlier revert is found from its commits, and undone', async ({ page, freshet }) => {
  await shop(freshet);
  await freshet.sql('REVERT COMMITS 2 TO 3');
  await page.goto('/#/history');
  await tag(page, 'bad').click();
  await page.getByRole('button', { name: 'Preview undoing revert 5' }).click();
  await expect(page.getByRole('table', { name: 'Changes to per_product' }).locator('tbody tr')).toHaveText([/\+kettle6400/, /tea12 → 512/]);
  await page.getByRole('button', { name: 'Undo…' }).click();
  await dialogButton(page, 'Undo the revert').click();
  await expect(page.getByRole('status')).toContainText('Undone');
  expect(await revenue(freshet)).toEqual([[6922]]);
});

test('the pointer and the keys select lanes and times', async ({ page, freshet }) => {
  await shop(freshet);
  await page.goto('/#/history?by=tag');
  const { x, y, width, height } = await plotBox(page);
  const sql = preview(page).locator('code');
  await page.mouse.move(x + 1, y + height - 10);
  await page.mouse.down();
  await page.mouse.move(x + width + 20, y + height - 10, { steps: 3 });
  await expect(page.getByRole('application')).toContainText('bad: 2 commits, 2 rows');
  await page.mouse.up();
  await expect(sql).toContainText("REVERT COMMITS WHERE tag = 'bad' AND commit BETWEEN 2 AND 3");

  await page.keyboard.press('Escape');
  await expect(preview(page)).toHaveCount(0);
  for (const key of ['ArrowUp', 'End', 'Enter']) await page.keyboard.press(key);
  await expect(sql).toContainText("tag = 'good' AND commit BETWEEN 4 AND 4");
  await page.keyboard.down('Shift');
  for (const key of ['ArrowDown', 'Home']) await page.keyboard.press(key);
  await page.keyboard.up('Shift');
  await expect(sql).toContainText('REVERT COMMITS 1 TO 4');

  for (let i = 0; i < 3; i++) await page.getByRole('button', { name: 'Earlier' }).click();
  await page.getByRole('button', { name: 'Show all commits' }).click();
  await expect(tag(page, 'good')).toBeVisible();
});

test('a filter narrows what is shown and what is reverted', async ({ page, freshet }) => {
  await shop(freshet);
  await freshet.write('orders', [{ amount: 1 }], { tag: 'bad', origin: 'till' });
  await page.goto('/#/history');
  await page.getByLabel('Filter by origin').selectOption('till');
  await expect(tag(page, 'good')).toHaveCount(0);
  await tag(page, 'bad').click();
  await expect(preview(page).getByRole('heading', { level: 2 })).toHaveText('If you revert 1 commit');
  await page.getByLabel('Filter by origin').selectOption('');
  await page.getByLabel('Find a tag').fill('GOO');
  await expect(page.getByRole('button', { name: /Open commit/ })).toHaveText(['4', '1']);
});

test('commits are paged, and show their rows', async ({ page, freshet }) => {
  await freshet.sql('CREATE STREAM s (n INTEGER); CREATE TABLE t (k TEXT PRIMARY KEY)');
  for (let n = 1; n <= 14; n++) await freshet.write('s', [{ n: 100 + n }]);
  await freshet.sql("REVERT COMMIT 1; DELETE FROM s WHERE n = 107; INSERT INTO t VALUES ('here'), ('gone'); DELETE FROM t WHERE k = 'gone'");
  await page.goto('/#/history');
  async function expectRows(commit: number, rows: string[]) {
    await page.getByRole('button', { name: `Open commit ${commit}`, exact: true }).click();
    await expect(page.getByRole('dialog').getByRole('cell')).toHaveText(rows);
    await page.keyboard.press('Escape');
  }
  await expectRows(18, ['gone']);
  await expectRows(17, ['here', 'gone']);
  await expectRows(16, ['107']);
  await page.getByRole('button', { name: 'Older' }).click();
  await expect(page.getByRole('button', { name: /Open commit/ })).toHaveText(['5', '4', '3', '2', '1']);
  await expectRows(1, ['101']);
  await page.getByRole('button', { name: 'Open commit 2' }).click();
  await dialogButton(page, 'Preview its revert').click();
  await expect(page.getByRole('table', { name: 'Changes to s' })).toContainText('102');
});

test('names, tags and rows stay text', async ({ page, freshet }) => {
  const odd = `${markup}' OR true -- EXPECT '`;
  await freshet.sql(`CREATE STREAM "it's" ("a ""b""" TEXT); CREATE VIEW "for" AS SELECT "a ""b""", count(*) AS n FROM "it's" GROUP BY ALL`);
  await freshet.write("it's", [{ 'a "b"': markup }], { tag: odd, origin: odd });
  await freshet.write("it's", [{ 'a "b"': 'kept' }]);
  await page.goto('/#/history?by=origin');
  await page.getByLabel('Find a tag').fill(odd);
  await tag(page, odd).click();
  await expect(page.getByRole('table', { name: 'Changes to for' })).toContainText(markup);
  await page.getByRole('button', { name: 'Revert…' }).click();
  await dialogButton(page, 'Revert 1 commit').click();
  await expect(page.getByRole('status')).toContainText('Reverted');
  expect(await freshet.sql(`FROM "it's"`)).toEqual([['kept']]);
});

test('it starts empty, and outlasts the server', async ({ page, freshet }) => {
  await page.goto('/#/history');
  await expect(page.getByText('Nothing has been written yet')).toBeVisible();
  await shop(freshet);
  await expect(tag(page, 'good')).toBeVisible();
  await freshet.stop();
  await tag(page, 'bad').click();
  await expect(preview(page)).toContainText('The server does not answer');
  await expect(page.getByRole('button', { name: 'Revert…' })).toBeDisabled();
  await freshet.start();
  await expect(page.getByRole('button', { name: 'Revert…' })).toBeEnabled();
});

test.describe('on a phone', () => {
  test.use({ viewport: { width: 390, height: 800 }, hasTouch: true });

  test('a finger selects, and nothing spills sideways', async ({ page, freshet }) => {
    await shop(freshet);
    await page.goto('/#/history');
    const { x, y, width, height } = await plotBox(page);
    const screen = await page.context().newCDPSession(page);
    const at = (share: number) => [{ x: x + 1 + share * (width - 2), y: y + height - 10 }];
    await screen.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: at(0) });
    for (const share of [0.3, 0.6, 1]) await screen.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: at(share) });
    await screen.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
    await expect(preview(page).locator('code')).toContainText('REVERT COMMITS 1 TO 4');
    expect(await page.getByRole('main').evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(390);
  });
});

test.describe('with tokens', () => {
  test.use({ adminToken: 'a-token-for-the-tests' });

  test('a reader previews, sees who wrote, and cannot revert', async ({ page, freshet }) => {
    await shop(freshet);
    const [[token]] = (await freshet.sql("CREATE TOKEN viewer WITH (role = 'read')")) as [[string]];
    const [[author]] = (await freshet.sql('SELECT DISTINCT author FROM sys.commits')) as [[string]];
    await page.addInitScript((secret) => sessionStorage.setItem('freshet.token', secret), token);
    await page.goto('/#/history');
    await tag(page, 'bad').click();
    await expect(page.getByRole('table', { name: 'Changes to per_product' })).toBeVisible();
    await expect(preview(page)).toContainText(`by ${author}`);
    await expect(preview(page)).toContainText('needs the admin role');
    await expect(page.getByRole('button', { name: 'Revert…' })).toBeDisabled();
  });
});
