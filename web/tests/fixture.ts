import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test as base, expect } from '@playwright/test';

export const binary = join(import.meta.dirname, '../../bin/freshet');

/** Text that would leave an element and run a script, were it ever taken for markup. */
export const markup = '<img id=injected src=x onerror=alert(1)>';

/** The real binary, on a directory and a port of its own. */
export class Freshet {
  url = '';
  private process?: ChildProcess;

  constructor(readonly directory: string, private readonly token?: string) {}

  /** After stop, it starts on the same port. */
  async start() {
    const listen = this.url ? new URL(this.url).host : '127.0.0.1:0';
    const flags = ['--data', join(this.directory, 'data'), '--allow-dir', this.directory, '--listen', listen, '--pg-listen', ''];
    const child = spawn(binary, ['serve', ...flags, ...(this.token ? ['--admin-token', this.token] : [])]);
    this.process = child;
    let log = '';
    child.stderr.on('data', (piece) => (log += String(piece)));
    for await (const line of createInterface(child.stdout)) {
      this.url = /http:\/\/[\d.:]+/.exec(line)?.[0] ?? '';
      if (this.url) return;
    }
    throw new Error(`freshet did not start: ${log}`);
  }

  async stop() {
    if (this.process?.kill('SIGKILL')) await once(this.process, 'exit');
  }

  async request<T>(method: string, path: string, body?: string): Promise<T> {
    const response = await fetch(this.url + path, { method, body, headers: this.token ? { Authorization: `Bearer ${this.token}` } : {} });
    const answer = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${answer}`);
    return JSON.parse(answer) as T;
  }

  async sql(statements: string): Promise<unknown[][]> {
    return (await this.request<{ rows: unknown[][] }>('POST', '/v1/sql', statements)).rows;
  }

  /** Writes one commit, and gives its number. */
  async write(stream: string, rows: object[], params: Record<string, string> = {}): Promise<number> {
    const path = `/v1/streams/${encodeURIComponent(stream)}?${new URLSearchParams(params).toString()}`;
    return (await this.request<{ commit: number }>('POST', path, JSON.stringify(rows))).commit;
  }
}

/** Each test has a fresh server. It fails if the page throws, breaks its Content-Security-Policy, asks another host or renders `markup`. */
export const test = base.extend<{ adminToken: string | undefined; freshet: Freshet }>({
  adminToken: [undefined, { option: true }],
  freshet: async ({ adminToken }, use) => {
    const freshet = new Freshet(await mkdtemp(join(tmpdir(), 'freshet-console-')), adminToken);
    await freshet.start();
    await use(freshet);
    await freshet.stop();
    await rm(freshet.directory, { recursive: true });
  },
  baseURL: ({ freshet }, use) => use(freshet.url),
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => /^https?:\/\/(?!127\.0\.0\.1|localhost)/.test(request.url()) && faults.push(request.url()));
    await use(page);
    expect(faults).toEqual([]);
    await expect(page.locator('#injected')).toHaveCount(0);
  },
});

export { expect };
