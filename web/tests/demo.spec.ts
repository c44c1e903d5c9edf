import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test as base } from '@playwright/test';
import { binary, expect } from './fixture';

const test = base.extend<{ printed: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  printed: async ({}, use) => {
    const demo = spawn(binary, ['demo', '--listen', '127.0.0.1:0', '--pg-listen', ''], { stdio: ['ignore', 'pipe', 'inherit'] });
    const ended = once(demo, 'exit');
    let address = '';
    for await (const line of createInterface(demo.stdout)) {
      address = /^\s*(http:\S+)$/.exec(line)?.[1] ?? '';
      if (address) break;
    }
    await use(address);
    demo.kill();
    await ended;
  },
});

test('the demo prints a moving dashboard, which reverting its bad deploy mends', async ({ page, printed }) => {
  const figure = async (title: string) => Number((await page.getByRole('region', { name: title, exact: true }).innerText()).replace(title, '').replaceAll(',', '').match(/[\d.]+/)?.[0]);
  await page.goto(printed);
  await expect.poll(() => figure('Largest order in euros')).toBeGreaterThan(1000);
  await expect.poll(() => figure('Orders')).toBeGreaterThan(0);
  const orders = await figure('Orders');
  await expect.poll(() => figure('Orders')).toBeGreaterThan(orders);
  await expect(page.getByRole('alert')).toHaveCount(0);

  await page.getByRole('link', { name: 'History' }).click();
  await page.getByRole('group', { name: 'Tags' }).getByRole('button', { name: 'deploy-17' }).click();
  await page.getByRole('button', { name: 'Revert…' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Revert 18 commits' }).click();
  await expect(page.getByRole('button', { name: 'Undo', exact: true })).toBeVisible();
  await page.goBack();
  await expect.poll(() => figure('Largest order in euros')).toBeLessThan(1000);
});
