import { subscribe, tooLarge, type Change } from './channel';
import { isOrdered } from './clauses';
import { sql } from './client';
import { asError, type ApiError } from './error';
import { toJSON, type Result, type Row } from './value';

const maxRows = 100_000;
const minPauseMs = 250;

/** An added row takes the place of a removed one that starts alike, so that updated rows stay where they are. */
function applyChange(rows: Row[], { added, removed }: Change): Row[] {
  if (removed.length === 0) return rows.concat(added);
  const leaving = new Map<string, number>();
  for (const key of removed.map(toJSON)) leaving.set(key, (leaving.get(key) ?? 0) + 1);
  const start = (row: Row) => toJSON(row[0] ?? null);
  const entering = new Map<string, Row[]>();
  for (const row of added) {
    if (!entering.get(start(row))?.push(row)) entering.set(start(row), [row]);
  }
  const kept = rows.flatMap((row) => {
    const key = toJSON(row);
    const count = leaving.get(key);
    if (!count) return [row];
    leaving.set(key, count - 1);
    return entering.get(start(row))?.splice(-1) ?? [];
  });
  return kept.concat([...entering.values()].flat());
}

/**
 * Keeps a query's whole result current, and shows it a few times a second at most.
 * Changes have no order, so they make a query with ORDER BY run again; by then the server has accepted it as one SELECT.
 */
export function follow(query: string, show: (result: Result) => void, fail: (error: ApiError) => void): () => void {
  const ordered = isOrdered(query);
  const stopped = new AbortController();
  let result: Result = { columns: [], rows: [], commit: 0 };
  let stale = false;
  let refreshing = false;

  async function refresh() {
    refreshing = true;
    while (stale && !stopped.signal.aborted) {
      stale = false;
      const began = performance.now();
      try {
        const fresh = ordered ? await sql(query, [], stopped.signal) : result;
        if (fresh.rows.length > maxRows) throw tooLarge();
        if (fresh.commit >= result.commit) show((result = fresh));
      } catch (thrown) {
        if (stopped.signal.aborted) break;
        stale = asError(thrown).passing;
        if (!stale) stop();
        fail(asError(thrown));
      }
      await new Promise((resume) => setTimeout(resume, Math.max(minPauseMs, 3 * (performance.now() - began))));
    }
    refreshing = false;
  }

  const unsubscribe = subscribe(query, {
    snapshot(snapshot) {
      if (snapshot.rows.length > maxRows) throw tooLarge();
      show((result = snapshot));
    },
    change(change) {
      if (!ordered) result = { columns: change.columns ?? result.columns, rows: applyChange(result.rows, change), commit: change.commit };
      stale = true;
      if (!refreshing) void refresh();
    },
    error(error) {
      if (!error.passing) stopped.abort();
      fail(error);
    },
  });

  function stop() {
    stopped.abort();
    unsubscribe();
  }
  return stop;
}
