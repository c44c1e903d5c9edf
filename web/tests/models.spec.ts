import { expect, markup, test } from './fixture';

test('each kind of model shows how it does and what it has learned', async ({ page, freshet }) => {
  const card = (name: string) => page.getByRole('region', { name, exact: true });
  const open = (name: string) => page.getByRole('navigation', { name: 'Models' }).getByRole('link', { name }).click();
  await page.goto('/#/models');
  await expect(page.getByText('No models yet')).toBeVisible();

  await freshet.sql(`CREATE STREAM visits (site TEXT, plan TEXT, pages INTEGER, spend DOUBLE, bought BOOLEAN);
    CREATE MODEL buyer FROM visits WITH (algorithm = 'hoeffding_tree', features = 'plan,pages', label = 'bought')`);
  await expect(page.getByText('It has learned no row yet')).toBeVisible();
  await freshet.sql(`INSERT INTO visits SELECT ['north', 'south'][i % 2 + 1], if(i % 3 = 0, '${markup}', 'free'), i % 10, 5 * (i % 10), i % 3 = 0 FROM range(900) r(i)`);
  await expect(card('Accuracy over time').getByRole('img')).toHaveAccessibleName(/right, %, repeating the last label/);
  await expect(card('Tree').getByRole('row').nth(2)).toContainText(`plan = '${markup}'true100.0%300`);

  await freshet.sql(`CREATE MODEL segments FROM visits WITH (algorithm = 'kmeans', k = 3, features = 'pages,spend');
    CREATE MODEL spender FROM visits WITH (algorithm = 'linear', features = 'pages', label = 'spend');
    CREATE MODEL odd FROM visits WITH (algorithm = 'anomaly', features = 'spend');
    CREATE MODEL "offer ${markup}'s" FROM visits WITH (algorithm = 'bandit', arm = 'plan', reward = 'bought', key = 'site')`);
  await open('segments');
  await expect(card('Centres').getByRole('row')).toHaveCount(4);
  await open('spender');
  await expect(card('Weights').getByRole('row').last()).toHaveText('pages5');
  await open('offer');
  await expect(card('Arms').getByRole('row')).toHaveCount(5);
  await page.getByLabel('Show one key').fill('south');
  await expect(card('Arms').getByRole('row')).toHaveCount(3);
  await expect(card('Arms').getByRole('row').nth(1)).toContainText(`south${markup}150`);

  await open('odd');
  const poison = await freshet.write('visits', [{ spend: 9999 }]);
  await expect(card('Latest anomalies')).toContainText('9,999');
  await freshet.sql(`REVERT COMMIT ${poison}`);
  await expect(card('Latest anomalies')).toContainText('None.');

  await page.goto('/#/overview');
  await page.getByRole('button', { name: 'model buyer' }).click();
  await page.getByRole('link', { name: 'Model', exact: true }).click();
  await page.getByRole('link', { name: 'Try it' }).click();
  await expect(page.getByRole('columnheader', { name: 'answer' })).toBeVisible();
});
