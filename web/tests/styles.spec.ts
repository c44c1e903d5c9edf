import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';

const source = join(import.meta.dirname, '../src');
const common = ['styles', 'ui'];

const read = (folder: string, ending: string) =>
  readdirSync(join(source, folder)).filter((name) => name.endsWith(ending)).map((name) => readFileSync(join(source, folder, name), 'utf8')).join('\n');
const classes = (folder: string, pattern: RegExp) => [...read(folder, '.css').matchAll(pattern)].map(([, name]) => name);
/** Those that begin a selector, and so apply on every page. */
const claimed = (folder: string) => classes(folder, /(?:^|[,{}])\s*\.([a-z][\w-]*)(?![^(){}]*\))/gm);
const styled = (folder: string) => classes(folder, /\.([a-z][\w-]*)/g);

// All the stylesheets become one.
test('a folder styles the classes of another only if it imports from it', () => {
  const folders = readdirSync(source).filter((name) => !name.includes('.') && !common.includes(name));
  const everyones = common.flatMap(claimed);
  const clashes = folders.flatMap((owner) => folders
    .filter((other) => other !== owner && !read(other, '.tsx').includes(`'../${owner}/`))
    .flatMap((other) => claimed(owner).filter((name) => !everyones.includes(name) && styled(other).includes(name)).map((name) => `.${name} of ${owner}, in ${other}`)));
  expect([...new Set(clashes)]).toEqual([]);
});
