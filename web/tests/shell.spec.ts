import { expect, test } from './fixture';

test('the keyboard reaches every page', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Overview');
  for (const title of ['Dashboards', 'History', 'Incidents', 'Models', 'Rejects', 'Load', 'Query']) {
    await page.keyboard.type(`g${title.charAt(0).toLowerCase()}`);
    await expect(page.getByRole('heading', { level: 1 })).toContainText(title);
  }
});

test('the theme follows the system until one is chosen', async ({ page }) => {
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.goto('/');
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  await page.getByRole('button', { name: 'Light' }).click();
  await page.reload();
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'light');
});
