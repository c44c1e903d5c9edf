// Uses a new server as a program would. PGHOST, PGPORT, PGPASSWORD and PGSSLROOTCERT say how to reach it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { test, type TestContext } from 'node:test';

import pg from 'pg';
import copy from 'pg-copy-streams';
import Cursor from 'pg-cursor';

type Row = Record<string, unknown>;

const config = { user: 'any one', database: 'any thing', ssl: { ca: readFileSync(process.env.PGSSLROOTCERT ?? '') } };

async function connect(t: TestContext, more: pg.ClientConfig = {}): Promise<pg.Client> {
  const client = new pg.Client({ ...config, ...more });
  await client.connect();
  t.after(() => client.end());
  return client;
}

async function rows(client: pg.Client | pg.Pool, sql: string, ...params: unknown[]): Promise<Row[]> {
  return (await client.query<Row>(sql, params)).rows;
}

void test('every column type goes in as a parameter and comes back', async (t) => {
  // This driver reads a date or a timestamp in the local zone, and a bigint or a numeric as a string.
  const columns: [type: string, sent: unknown, read?: unknown][] = [
    ['BOOLEAN', true], ['TINYINT', -128], ['SMALLINT', -32768], ['INTEGER', 2147483647],
    ['BIGINT', 9223372036854775807n, '9223372036854775807'], ['HUGEINT', -(2n ** 126n), String(-(2n ** 126n))],
    ['UTINYINT', 255], ['USMALLINT', 65535], ['UINTEGER', 4294967295, '4294967295'], ['UBIGINT', '18446744073709551615'],
    ['FLOAT', 0.1], ['DOUBLE', 1e-300], ['DOUBLE', -Infinity], ['DECIMAL(12,2)', 19.9, '19.90'],
    ['TEXT', "it's \\ \"é\" $1; --\n"], ['BLOB', Buffer.from([0, 92, 255])], ['UUID', 'f0ee9c8a-0000-4000-8000-000000000001'],
    ['DATE', new Date(2026, 0, 2)], ['TIME', '03:04:05.5'],
    ['TIMESTAMP', new Date(2026, 0, 2, 3, 4, 5, 678)], ['TIMESTAMPTZ', new Date('2026-07-01T12:00:00.123Z')],
    ['JSON', { a: [1, null, 'x'] }], ['TEXT[]', ['', 'NULL', null, 'a,"b"\\']], ['INTEGER[]', []], ['INTEGER[][]', '[[1],[2,3]]', [[1], [2, 3]]],
    ['TIMESTAMPTZ[]', [new Date(0)]], ['BLOB[]', [Buffer.from([1])]],
  ];
  const client = await connect(t);
  await client.query(`CREATE STREAM typed (${columns.map(([type], i) => `c${i} ${type}`).join()})`);
  const insert = `INSERT INTO typed VALUES (${columns.map((_, i) => `$${i + 1}`).join()})`;
  assert.equal((await client.query(insert, columns.map(([, sent]) => sent))).rowCount, 1);
  await client.query(insert, columns.map(() => null));
  const stored = await client.query({ text: 'FROM typed ORDER BY _id', rowMode: 'array' });
  assert.deepEqual(stored.rows, [columns.map(([, sent, read]) => read ?? sent), columns.map(() => null)]);
  for (const [i, [type, sent]] of columns.entries()) {
    if (type !== 'JSON') {
      assert.deepEqual(await rows(client, `SELECT count(*) AS n FROM typed WHERE c${i} = $1`, sent), [{ n: '1' }], type);
    }
  }
});

void test('parameters take the type of their place', async (t) => {
  const client = await connect(t);
  assert.deepEqual(await rows(client, 'SELECT range::INT AS n FROM range(9) WHERE range = ANY($1) ORDER BY n LIMIT $2 OFFSET $3', [2, 4, 6, 8], 2, 1), [{ n: 4 }, { n: 6 }]);
  assert.deepEqual(await rows(client, 'SELECT $1 AS a, $2::INT + 1 AS b, now() - $3::INTERVAL < $4 AS c', 'x', 1, '1 hour', new Date()), [{ a: 'x', b: 2, c: true }]);
});

void test('a pool shares named statements, and counts rows', async (t) => {
  const pool = new pg.Pool({ ...config, max: 3 });
  t.after(() => pool.end());
  await pool.query('CREATE TABLE stock (item TEXT PRIMARY KEY, n INT)');
  const add = 'INSERT INTO stock VALUES ($1, $2) ON CONFLICT (item) DO UPDATE SET n = stock.n + excluded.n';
  await Promise.all(Array.from({ length: 12 }, (_, i) => pool.query({ name: 'add', text: add, values: [`item ${i % 3}`, 2] })));
  assert.equal((await pool.query('UPDATE stock SET n = n + $1 WHERE item > $2', [1, 'item 0'])).rowCount, 2);
  assert.equal((await pool.query('DELETE FROM stock WHERE item = $1', ['item 2'])).rowCount, 1);
  assert.deepEqual(await rows(pool, 'FROM stock ORDER BY item'), [{ item: 'item 0', n: 8 }, { item: 'item 1', n: 9 }]);
  await assert.rejects(pool.query('UPDATE stock SET item = $1', ['item 0']), { code: '23505' });
});

void test('errors leave the connection usable', async (t) => {
  const client = await connect(t);
  await client.query('CREATE STREAM visits (n INT)');
  await assert.rejects(client.query("SELECT 'é' FROM vists"), { code: '42P01', position: '17', hint: /visits/ });
  await assert.rejects(client.query('INSERT INTO visits VALUES ($1)', [1.5]), { code: '22P02' });
  await client.query('BEGIN');
  await client.query('INSERT INTO visits VALUES ($1)', [1]);
  await assert.rejects(client.query('ROLLBACK'), { code: '0A000', hint: /REVERT COMMIT \d+/ });
  assert.deepEqual(await rows(client, 'FROM visits'), [{ n: 1 }]);

  const hasty = await connect(t, { statement_timeout: 50 });
  await assert.rejects(hasty.query('SELECT sum(hash(range)) FROM range(1000000000000000)'), { code: '57014' });
});

void test('a cursor reads the start of an endless result', async (t) => {
  const client = await connect(t);
  const cursor = client.query(new Cursor<Row>('SELECT range::INT AS n FROM range(1000000000000000) WHERE range >= $1', [5]));
  assert.deepEqual(await cursor.read(2), [{ n: 5 }, { n: 6 }]);
  assert.deepEqual((await cursor.read(10000)).at(-1), { n: 10006 });
  await cursor.close();
  assert.deepEqual(await rows(client, 'SELECT 1 AS n'), [{ n: 1 }]);
});

void test('COPY streams in and out', async (t) => {
  const client = await connect(t);
  await client.query('CREATE STREAM lines (n INT, note TEXT)');
  const lines = Array.from({ length: 5000 }, (_, n) => `${n},"a, ""b"""\n`);
  const load = client.query(copy.from('COPY lines FROM STDIN CSV'));
  await pipeline(Readable.from(lines), load);
  assert.equal(load.rowCount, lines.length);
  await assert.rejects(pipeline(Readable.from(['1,a\n', 'x,b\n']), client.query(copy.from('COPY lines FROM STDIN CSV'))), { code: '22P02' });
  assert.equal(await text(client.query(copy.to('COPY (FROM lines ORDER BY n) TO STDOUT CSV'))), lines.join(''));
});

void test('a subscription comes through a cursor and through COPY, until its token is dropped', async (t) => {
  const admin = await connect(t);
  await admin.query('CREATE STREAM clicks (n INT)');
  const password = String((await rows(admin, "CREATE TOKEN watcher WITH (role = 'read')"))[0].token);
  await assert.rejects(connect(t, { password: 'wrong' }), { code: '28P01' });
  const [reading, copying] = [await connect(t, { password }), await connect(t, { password })];
  const subscribe = 'SUBSCRIBE SELECT count(*)::INT AS n FROM clicks';

  const cursor = reading.query(new Cursor<Row>(subscribe));
  const read = async () => (await cursor.read(100)).map((row) => [row._diff, row.n]);
  const lines = createInterface(copying.query(copy.to(`COPY (${subscribe}) TO STDOUT CSV`)))[Symbol.asyncIterator]();
  const line = async () => String((await lines.next()).value).replace(/^\d+,/, '');
  assert.deepEqual([await read(), await line()], [[[1, 0]], '1,0']);
  await admin.query('INSERT INTO clicks VALUES (1), (2)');
  assert.deepEqual([await read(), await line(), await line()], [[[-1, 0], [1, 2]], '-1,0', '1,2']);

  const closed = [reading, copying].map((client) => new Promise((resolve) => client.on('error', resolve)));
  const refused = [read(), line()].map((waiting) => assert.rejects(waiting, { code: '28P01', message: /dropped/ }));
  await Promise.all([admin.query('DROP TOKEN watcher'), ...refused, ...closed]);
});
