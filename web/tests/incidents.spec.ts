import { expect, markup, test } from './fixture';

test('an incident is acknowledged and resolved, and leaves a trail', async ({ page, freshet }) => {
  await page.goto('/#/incidents');
  await expect(page.getByText('No alerts yet')).toBeVisible();
  await freshet.sql(`CREATE STREAM readings (sensor TEXT, value DOUBLE);
    CREATE ALERT hot WITH (key = 'sensor', message = '{sensor} is hot') AS SELECT sensor, max(value) AS peak FROM readings GROUP BY sensor HAVING peak > 90`);
  await expect(page.getByText('All quiet')).toBeVisible();
  await freshet.write('readings', [{ sensor: markup, value: 95 }]);
  await page.getByRole('link', { name: `${markup} is hot` }).press('Enter');

  const note = `it's ${markup}`;
  await expect(page.getByLabel('Note')).toBeVisible();
  for (const key of ['Tab', 'Tab']) await page.keyboard.press(key);
  await page.keyboard.insertText(note);
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await expect(page.locator('.trail blockquote')).toHaveText(note);
  await page.getByRole('button', { name: 'Resolve', exact: true }).click();
  await expect(page.locator('.trail strong')).toHaveText(['firing', 'acknowledged', 'resolved']);
  await expect(page.getByText('All quiet')).toBeVisible();
  await page.getByRole('button', { name: 'Resolved' }).click();
  await expect(page.getByRole('link', { name: 'is hot' })).toBeVisible();
  expect(await freshet.sql('SELECT state FROM sys.incidents')).toEqual([['resolved']]);

  await page.goto('/#/incidents/999');
  await expect(page.getByText('There is no such incident')).toBeVisible();
});
