import type { Locator, Page } from '@playwright/test';
import { expect, test, type Freshet } from './fixture';

test.use({ adminToken: 'a-long-enough-admin-token' });

async function prepare(freshet: Freshet, role: string): Promise<string> {
  await freshet.sql('CREATE STREAM readings (value DOUBLE); CREATE ALERT hot AS FROM readings WHERE value > 90');
  await freshet.write('readings', [{ value: 95 }, { value: 'warm' }]);
  const [created] = await freshet.sql(`CREATE TOKEN ana WITH (role = '${role}')`);
  return String(created?.at(-1));
}

async function signIn(page: Page, token: string) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

async function expectDenied(button: Locator, role: string) {
  await expect(button).toBeDisabled();
  await expect(button).toHaveAccessibleDescription(new RegExp(`needs the ${role} role`));
}

test('a reader is told what it may not do, and is signed out when its token is dropped', async ({ page, freshet }) => {
  const token = await prepare(freshet, 'read');
  await freshet.request('PUT', '/v1/dashboards/sales', '{}');
  await page.goto('/#/query?sql=FROM+readings');
  await signIn(page, 'wrong');
  await expect(page.getByRole('alert')).toContainText('does not know this token');
  await signIn(page, token);
  await expect(page.getByRole('cell')).toHaveText('95');
  await expectDenied(page.getByRole('button', { name: 'Pin' }), 'write');
  await page.getByRole('button', { name: 'Pin' }).press('Enter');
  await expect(page.locator('.toast')).toContainText('needs the write role');
  await expect(page.getByRole('dialog')).toHaveCount(0);

  await page.goto('/#/dashboards/sales');
  await expectDenied(page.getByRole('button', { name: 'Add a panel' }), 'write');
  await page.getByRole('button', { name: 'Actions for the dashboard' }).click();
  await expect(page.getByRole('menuitem', { name: 'Delete' })).toBeDisabled();
  await expect(page.getByRole('menu')).toContainText('needs the write role');
  await page.goto('/#/load');
  await expect(page.getByRole('main')).toContainText('needs the write role');
  await page.goto('/#/incidents');
  await page.getByRole('link', { name: 'firing' }).last().click();
  await expect(page.getByRole('main')).toContainText('You cannot acknowledge or resolve it');

  await freshet.sql('DROP TOKEN ana');
  await expect(page.getByRole('heading', { name: 'Sign in to Freshet' })).toBeVisible();
});

test('a writer appends and acknowledges under its name, but neither creates nor retries', async ({ page, freshet }) => {
  const token = await prepare(freshet, 'write');
  await page.goto('/#/rejects');
  await signIn(page, token);
  await expectDenied(page.getByRole('button', { name: 'Retry…' }), 'admin');

  await page.goto('/#/load');
  await page.locator('input[type=file]').setInputFiles({ name: 'more.json', mimeType: '', buffer: Buffer.from('{"value":1}') });
  await page.getByRole('button', { name: 'A new stream' }).click();
  await expectDenied(page.getByRole('button', { name: 'Create and load' }), 'admin');
  await page.getByRole('button', { name: 'An existing one' }).click();
  await page.getByLabel('Stream or table').selectOption('readings');
  await page.getByRole('button', { name: 'Append' }).click();
  await expect(page.getByText('1 row loaded into readings')).toBeVisible();

  await page.goto('/#/incidents');
  await page.getByRole('link', { name: 'firing' }).last().click();
  await page.getByRole('button', { name: 'Acknowledge' }).click();
  await expect(page.locator('.trail')).toContainText('by ana');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.reload();
  await expect(page.getByLabel('Token')).toBeVisible();
});
