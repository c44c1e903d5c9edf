import { select } from '../api/client';

export type Kind = 'source' | 'stream' | 'table' | 'view' | 'model' | 'sink' | 'alert';

/** The rates cover the last two minutes, and the present rate the last few steps of those. */
export const [steps, stepSeconds, recentSteps] = [40, 3, 3];

/** An object's row in sys, with the columns that the page shows. */
interface Listed {
  kind: Kind;
  name: string;
  state: string | null;
  error: string | null;
  rows: number | null;
  bytes: number | null;
  reverted_rows: number | null;
  deleted_rows: number | null;
  connector: string | null;
  lag: number | null;
  materialized: boolean | null;
  strategy: string | null;
  progress: number | null;
  algorithm: string | null;
  open_incidents: number | null;
  undelivered: number | null;
  evaluated_at: string | null;
}

export interface Part extends Listed {
  /** Kinds have names of their own, so a sink may be called as its view is. */
  id: string;
  /** Rows a second in each step, for what is written. */
  rates?: number[];
  rate: number;
  /** In the time that the rates cover. */
  rejected: number;
  /** Rows are passing through it. */
  busy: boolean;
}

export interface Edge {
  from: string;
  to: string;
}

export interface Flow {
  parts: Part[];
  edges: Edge[];
  rates: number[];
  commitRates: number[];
  rejected: number;
  /** By performance.now. */
  at: number;
}

const partsQuery = `SELECT kind, name, error, "rows", bytes, reverted_rows, deleted_rows FROM sys.streams
  UNION ALL BY NAME SELECT 'view' AS kind, name, state, error, bytes, materialized, strategy, progress FROM sys.views
  UNION ALL BY NAME SELECT 'model' AS kind, name, state, error, "rows", bytes, algorithm FROM sys.models
  UNION ALL BY NAME SELECT 'source' AS kind, name, state, error, "rows", connector, lag FROM sys.sources
  UNION ALL BY NAME SELECT 'sink' AS kind, name, state, error, "rows", connector, lag FROM sys.sinks
  UNION ALL BY NAME SELECT 'alert' AS kind, name, state, coalesce(error, delivery_error) AS error, open_incidents, undelivered, evaluated_at FROM sys.alerts
  ORDER BY name, kind`;

const edgesQuery = `SELECT upstream_kind || ' ' || upstream AS "from", downstream_kind || ' ' || downstream AS "to" FROM sys.dependencies`;

interface Traffic {
  stream: string;
  source: string | null;
  age: number;
  commits: number;
  rows: number;
  rejected: number;
}

const trafficQuery = `SELECT stream, if(origin IN (SELECT 'source ' || name FROM sys.sources), origin, NULL) AS source,
    greatest(epoch_ms(now()) - epoch_ms(committed_at), 0) // ${1000 * stepSeconds} AS age, count(*) AS commits, sum("rows") AS "rows", sum(rejected) AS rejected
  FROM sys.commits WHERE committed_at > now() - INTERVAL '${steps * stepSeconds} seconds' AND kind = 'write' GROUP BY ALL`;

function ratesOf(traffic: Traffic[], count: 'rows' | 'commits'): number[] {
  const rates = Array<number>(steps).fill(0);
  for (const entry of traffic) {
    const step = Math.max(0, steps - 1 - entry.age);
    rates[step] = (rates[step] ?? 0) + entry[count] / stepSeconds;
  }
  return rates;
}

export const present = (rates: number[]) => rates.slice(-recentSteps).reduce((a, b) => a + b, 0) / recentSteps;
const rejectedIn = (traffic: Traffic[]) => traffic.reduce((total, { rejected }) => total + rejected, 0);

/** A sink's rate is how its count has grown since an earlier flow. */
export async function loadFlow(earlier: Flow | undefined, signal: AbortSignal): Promise<Flow> {
  const [listed, edges, traffic] = await Promise.all([
    select<Listed>(partsQuery, [], signal), select<Edge>(edgesQuery, [], signal), select<Traffic>(trafficQuery, [], signal),
  ]);
  const at = performance.now();
  const parts = listed.map((part): Part => {
    const id = `${part.kind} ${part.name}`;
    const stored = part.kind === 'stream' || part.kind === 'table';
    const own = traffic.filter(({ stream, source }) => (stored ? stream === part.name : source === id));
    const rates = stored || part.kind === 'source' ? ratesOf(own, 'rows') : undefined;
    const was = part.kind === 'sink' ? earlier?.parts.find((other) => other.id === id)?.rows ?? undefined : undefined;
    const sent = earlier && was !== undefined ? (1000 * Math.max(0, (part.rows ?? 0) - was)) / (at - earlier.at) : 0;
    const rate = rates ? present(rates) : sent;
    return { ...part, id, rates, rate, rejected: rejectedIn(own), busy: rate > 0 && part.state !== 'paused' };
  });
  const ids = new Set(parts.map(({ id }) => id));
  const known = edges.filter(({ from, to }) => ids.has(from) && ids.has(to));
  const fed = reach(known, parts.filter(({ busy }) => busy).map(({ id }) => id), 'from', 'to');
  for (const part of parts) part.busy ||= fed.has(part.id) && part.state !== 'paused' && !part.error;
  return { parts, edges: known, rates: ratesOf(traffic, 'rows'), commitRates: ratesOf(traffic, 'commits'), rejected: rejectedIn(traffic), at };
}

/** Some parts, and all that lie beyond them in one direction. */
export function reach(edges: Edge[], start: string[], near: keyof Edge, far: keyof Edge): Set<string> {
  const reached = new Set(start);
  for (const id of reached) for (const edge of edges) if (edge[near] === id) reached.add(edge[far]);
  return reached;
}

export const lineage = (edges: Edge[], ids: string[]) => new Set([...reach(edges, ids, 'from', 'to'), ...reach(edges, ids, 'to', 'from')]);
