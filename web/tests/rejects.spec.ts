import { expect, markup, test } from './fixture';

test('rejects show their cause and text, and are retried with an option', async ({ page, freshet }) => {
  await freshet.sql('CREATE STREAM "día\'s sales" (day DATE)');
  await page.goto('/#/rejects');
  await expect(page.getByText('No rejects')).toBeVisible();
  await freshet.write("día's sales", [{ day: '2026-03-04' }, { day: '05|03|2026' }, { day: markup }]);
  const rejects = page.locator('.rejects li');
  await expect(rejects.locator('pre')).toHaveText(['{"day":"05|03|2026"}', `{"day":"${markup}"}`]);
  await expect(rejects.first()).toContainText('column day (DATE)');
  await page.getByRole('searchbox').fill('IMG');
  await expect(rejects).toHaveCount(1);
  await page.getByRole('searchbox').fill('');

  await page.getByRole('button', { name: 'Retry…' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('button', { name: 'Retry' }).click();
  await expect(dialog).toContainText('No reject fits yet');
  await dialog.getByLabel('Time format').fill('%d|%m|%Y');
  await dialog.getByRole('button', { name: 'Retry' }).click();
  await expect(page.getByText('1 row stored')).toBeVisible();
  await expect(rejects).toHaveCount(1);
  expect(await freshet.sql('FROM "día\'s sales" ORDER BY day')).toEqual([['2026-03-04'], ['2026-03-05']]);
  await page.getByRole('button', { name: 'Undo' }).click();
  await expect(rejects).toHaveCount(2);
});
