import { readFile } from 'node:fs/promises';
import type { Page } from '@playwright/test';
import { expect, markup, test } from './fixture';

const editor = (page: Page) => page.getByRole('textbox', { name: 'SQL' });
const results = (page: Page) => page.getByRole('region', { name: 'Results' });
const link = (sql: string) => `/#/query?${new URLSearchParams({ sql }).toString()}`;

/** Typed over, coloured text makes Chromium try to keep the colour in an inline style, which the policy blocks and reports. */
async function clear(page: Page) {
  for (const key of ['ControlOrMeta+a', 'Backspace']) await editor(page).press(key);
}

async function run(page: Page, sql: string) {
  await clear(page);
  await editor(page).fill(sql);
  await editor(page).press('ControlOrMeta+Enter');
}

test('a query is completed, run, made live, drawn and shared', async ({ page, context, freshet }) => {
  await page.goto('/#/query');
  await expect(results(page)).toContainText('There is no data yet');
  await expect(page.getByRole('button', { name: 'Show rows of sys.nodes' })).toBeAttached();
  await run(page, 'CREATE STREAM readings (sensor TEXT, value BIGINT)');
  await expect(page.getByRole('button', { name: 'Show rows of readings' })).toBeAttached();
  await freshet.sql(`INSERT INTO readings VALUES ('${markup}', 9007199254740993)`);

  await clear(page);
  await editor(page).pressSequentially('FROM readi');
  await page.getByRole('option', { name: 'readings' }).click();
  await editor(page).pressSequentially(' SELECT value, sens');
  await page.getByRole('option', { name: 'sensor' }).click();
  await editor(page).press('ControlOrMeta+Enter');
  await expect(results(page).getByRole('cell')).toHaveText(['9007199254740993', markup]);

  await page.getByRole('switch', { name: 'Live' }).click();
  await expect(results(page)).toContainText('Live');
  await freshet.write('readings', [{ sensor: 'b', value: 2 }]);
  await expect(results(page)).toContainText('2 rows');
  await results(page).locator('.result-table').focus();
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  await expect(page.getByRole('dialog').getByRole('definition')).toHaveText(['2', 'b']);
  await page.keyboard.press('Escape');

  await page.getByRole('button', { name: 'Line', exact: true }).click();
  await expect(results(page).locator('canvas')).toBeVisible();
  await page.getByRole('button', { name: 'Bar', exact: true }).click();
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.getByRole('button', { name: 'Share' }).click();
  await expect(page.getByText('The link is copied')).toBeVisible();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  await page.goto('/healthz');
  await page.goto(copied);
  await expect(page.getByRole('switch', { name: 'Live' })).toBeChecked();
  await expect(page.getByRole('button', { name: 'Bar', exact: true })).toHaveAttribute('aria-pressed', 'true');
  await expect(results(page)).toContainText(markup);
});

test('an error is marked, a link changes nothing, and an export holds every row but no formula', async ({ page, freshet }) => {
  await freshet.sql('CREATE STREAM readings (sensor TEXT)');
  await page.goto(link('DROP STREAM readings'));
  await expect(results(page)).toContainText('Nothing has run yet');
  await page.goto(link('SELECT 1; DROP STREAM readings'));
  await expect(editor(page)).toContainText('SELECT 1');
  await expect(results(page)).toContainText('Nothing has run yet');
  expect(await freshet.sql('SHOW STREAMS')).toEqual([['readings']]);

  await run(page, "SELECT '😀'\nFROM reading");
  await expect(results(page).getByRole('alert')).toContainText('Did you mean "readings"?');
  await expect(page.locator('.cm-lintRange-error')).toHaveText('reading');

  await run(page, `SELECT '=1+1' AS "@a", -i AS n FROM range(1, 50002) t(i) ORDER BY i; -- more than are shown`);
  await expect(results(page)).toContainText('The first 50,000 rows');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: 'CSV' }).click()]);
  const lines = (await readFile(await download.path(), 'utf8')).trimEnd().split('\n');
  expect([lines[0], lines[1], lines.at(-1)]).toEqual(["\uFEFF'@a,n", "'=1+1,-1", "'=1+1,-50001"]);
});
