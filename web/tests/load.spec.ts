import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { expect, markup, test } from './fixture';

const choose = (page: Page, name: string, buffer: Buffer) => page.locator('input[type=file]').setInputFiles({ name, mimeType: '', buffer });
const preview = (page: Page) => page.getByRole('region', { name: 'Preview' });

test('a dropped file is inferred, adjusted and stored once', async ({ page, freshet }) => {
  const csv = `\uFEFFCode;Unit price;Note\r\n7;1,50;${markup}\r\n8;2,125;año\r\n9;3,25;\r\n`;
  await page.goto('/#/load');
  await expect(page.getByText('Drop a file here')).toBeVisible();
  const dataTransfer = await page.evaluateHandle((content) => {
    const carried = new DataTransfer();
    carried.items.add(new File([content], 'Sales 2026.csv'));
    return carried;
  }, csv);
  await page.dispatchEvent('.drop-zone', 'drop', { dataTransfer });
  await expect(page.getByLabel('Type of Code')).toHaveValue('BIGINT');
  await expect(preview(page)).toContainText('3 good rows');
  await expect(preview(page)).toContainText(markup);

  await page.getByLabel('Type of Code').selectOption('TEXT');
  await page.getByLabel('Name of Unit price').fill('price');
  await page.getByLabel('Type of Unit price').selectOption('DECIMAL(18,2)');
  await expect(page.getByRole('region', { name: 'Rows that do not fit' })).toContainText('too many decimal places');
  expect(await freshet.sql('SHOW STREAMS')).toEqual([]);
  await page.getByRole('button', { name: 'Create and load' }).click();
  await expect(page.getByText('2 rows loaded into sales_2026')).toBeVisible();
  await expect(page.getByRole('link', { name: 'See the rejects' })).toBeVisible();
  expect(await freshet.sql('SELECT code, price FROM sales_2026 ORDER BY code')).toEqual([['7', 1.5], ['9', 3.25]]);

  await choose(page, 'Sales 2026.csv', Buffer.from(csv));
  await page.getByRole('button', { name: 'Append' }).click();
  await expect(page.getByText('This file is already loaded')).toBeVisible();
});

test('a file that cannot be read says why, until its format is chosen', async ({ page, freshet }) => {
  await page.goto('/#/load');
  await choose(page, 'empty.csv', Buffer.alloc(0));
  await expect(page.getByText('“empty.csv” is empty')).toBeVisible();
  await choose(page, 'app.log.gz', gzipSync('level=info ms=3\nlevel=warn ms=40\n'));
  await expect(page.getByRole('alert')).toContainText('JSON');
  await expect(page.getByRole('button', { name: 'Create and load' })).toBeDisabled();
  await page.getByRole('combobox', { name: 'Format' }).selectOption('logfmt');
  await page.getByRole('button', { name: 'Create and load' }).click();
  await expect(page.getByText('2 rows loaded into app')).toBeVisible();
  expect(await freshet.sql('SELECT sum(ms) FROM app')).toEqual([[43]]);
});

test('a large UTF-16 file is previewed from its start, and stored whole', async ({ page, freshet }) => {
  const path = join(freshet.directory, 'notes.txt');
  await writeFile(path, `\uFEFFn\tnote\r\n${`1\t${'ñ'.repeat(100)}\r\n`.repeat(90_000)}`, 'utf16le');
  await page.goto('/#/load');
  await page.locator('input[type=file]').setInputFiles(path);
  await expect(preview(page)).toContainText('In the first 8.0 MiB');
  await expect(preview(page)).not.toContainText('rejected');
  await page.getByRole('button', { name: 'Create and load' }).click();
  await expect(page.getByText('90,000 rows loaded into notes')).toBeVisible();
});
