import { select, sql } from '../api/client';
import { quoteName, quoteText, records, toJSON, type Column, type Row } from '../api/value';
import { conditionOf, statementOf, type Selection } from './selection';

export const sampleRows = 200;

/** A row of PREVIEW REVERT. The counts are null if there is an error. */
export interface Impact {
  name: string;
  kind: 'stream' | 'table' | 'view';
  commits: number | null;
  removed: number | null;
  added: number | null;
  changed: number | null;
  key: string[] | null;
  error: string | null;
  fingerprint: string;
}

export interface Plan {
  impacts: Impact[];
  /** The commit that the preview read. */
  commit: number;
  /** The server refuses it if it would change any other commits or rows than were previewed. */
  statement: string;
}

export const sizeOf = ({ removed, added, changed }: Impact) => (removed ?? 0) + (added ?? 0) + (changed ?? 0);

export async function loadPlan(selection: Selection, signal: AbortSignal): Promise<Plan> {
  const result = await sql(`PREVIEW ${statementOf(selection)}`, [], signal);
  const impacts = records<Impact>(result);
  return { impacts, commit: result.commit, statement: `${statementOf(selection)} EXPECT ${quoteText(impacts[0]?.fingerprint ?? '')}` };
}

/** The selected commits, live or not. Times are in microseconds. */
export interface Summary {
  commits: number;
  live: number;
  first: number;
  last: number;
  from: number;
  to: number;
  authors: string[] | null;
}

export async function loadSummary(selection: Selection, signal: AbortSignal): Promise<Summary | undefined> {
  const [summary] = await select<Summary>(
    `SELECT count(*) AS commits, count(*) FILTER (live) AS live, min(commit) AS first, max(commit) AS last,
       epoch_us(min(committed_at)) AS "from", epoch_us(max(committed_at)) AS "to",
       list_sort(list(DISTINCT author) FILTER (author IS NOT NULL))[:5] AS authors
     FROM sys.commits WHERE ${conditionOf(selection)} AND (kind <> 'revert' OR ${selection.single === 'revert'}) HAVING count(*) > 0`, [], signal);
  return summary;
}

/** A row that would go, one that would come, or both for one key. */
export interface Change {
  before?: Row;
  after?: Row;
  copies: number;
}

export interface Sample {
  columns: Column[];
  /** Indexes of the columns. */
  key: number[];
  changes: Change[];
  commit: number;
}

export async function loadSample(statement: string, { name, key: keyNames, changed }: Impact, signal: AbortSignal): Promise<Sample> {
  const result = await sql(`PREVIEW ${statement} FOR ${quoteName(name)} LIMIT ${sampleRows}`, [], signal);
  const columns = result.columns.slice(1);
  const key = (keyNames ?? []).map((column) => columns.findIndex(({ name }) => name === column));
  const groups = new Map<string, Change[]>();
  for (const [diff, ...row] of result.rows) {
    const id = toJSON(key.map((i) => row[i] ?? null));
    groups.set(id, [...(groups.get(id) ?? []), { [Number(diff) < 0 ? 'before' : 'after']: row, copies: Math.abs(Number(diff)) }]);
  }
  const changes = [...groups.values()].flatMap((group) => {
    const [old, next] = group;
    const paired = changed && group.length === 2 && old?.before && next?.after && old.copies === 1 && next.copies === 1;
    return paired ? [{ ...old, ...next }] : group;
  });
  return { columns, key, changes, commit: result.commit };
}
