import type { Page } from '@playwright/test';
import { expect, markup, test } from './fixture';

const panel = (page: Page, title: string) => page.getByRole('region', { name: title });

async function choose(page: Page, owner: string, item: string) {
  await page.getByRole('button', { name: `Actions for ${owner}` }).click();
  await page.getByRole('menuitem', { name: item }).click();
}

test('a pinned query stays live, also through a restart of the server', async ({ page, freshet }) => {
  await freshet.sql('CREATE STREAM orders (n INTEGER)');
  await page.goto('/#/dashboards');
  await expect(page.getByText('No dashboards yet')).toBeVisible();
  await page.goto('/#/query?sql=SELECT+count(*)+FROM+orders&view=number');
  await page.getByRole('button', { name: 'Pin' }).click();
  await page.getByLabel('Title').fill(markup);
  await page.getByLabel('Name of the new dashboard').fill('Año 100% #1?');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Open', exact: true }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Año 100% #1?');
  const figure = panel(page, markup).locator('strong');
  await expect(figure).toHaveText('0');
  await freshet.write('orders', [{ n: 1 }]);
  await expect(figure).toHaveText('1');

  await freshet.stop();
  await expect(page.getByRole('alert')).toContainText('does not answer');
  await freshet.start();
  await freshet.write('orders', [{ n: 2 }]);
  await expect(figure).toHaveText('2');
  await page.reload();
  await expect(figure).toHaveText('2');
});

test('panels are added, moved and removed, and one that fails does so alone', async ({ page, freshet }) => {
  await freshet.sql('CREATE STREAM orders (n INTEGER)');
  await freshet.request('PUT', '/v1/dashboards/sales', JSON.stringify({ panels: [{ title: 'Harmful', kind: 'table', sql: 'DROP STREAM orders' }] }));
  await page.goto('/#/dashboards/sales');
  await expect(panel(page, 'Harmful').getByRole('alert')).toContainText('one SELECT');
  await page.getByRole('button', { name: 'Add a panel' }).click();
  await page.getByLabel('Title').fill('Answer');
  await page.getByRole('textbox', { name: 'SQL' }).fill('SELECT 42 + count(*) AS n FROM orders');
  await page.getByRole('button', { name: 'Save' }).click();
  await expect(panel(page, 'Answer').getByRole('cell')).toHaveText('42');

  const titles = page.locator('.panel h2');
  await choose(page, 'Answer', 'Move earlier');
  await expect(titles).toHaveText(['Answer', 'Harmful']);
  await choose(page, 'Answer', 'Remove');
  await expect(titles).toHaveText(['Harmful']);
  await page.getByRole('button', { name: 'Undo' }).click();
  await expect(titles).toHaveText(['Answer', 'Harmful']);

  await choose(page, 'the dashboard', 'Rename');
  await page.getByRole('textbox', { name: 'Name' }).fill('shop');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('shop');
  await choose(page, 'the dashboard', 'Delete');
  await expect(page.getByText('No dashboards yet')).toBeVisible();
  await page.getByRole('button', { name: 'Undo' }).click();
  await expect(titles).toHaveText(['Answer', 'Harmful']);
});
