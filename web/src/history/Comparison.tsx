import { useCallback, useState } from 'preact/hooks';
import { sql } from '../api/client';
import { useLoad } from '../api/hooks';
import { isNumeric, isTime, quoteName, text, toNumber, type Row } from '../api/value';
import { formatCompact } from '../ui/format';
import { sampleRows, type Sample } from './impact';

/** How many unchanged rows are drawn on each side of those that change. */
const margin = 30;

interface Point {
  time: string;
  before?: Row;
  after?: Row;
  changes: boolean;
}

async function loadPoints(name: string, { columns, key: [key = 0], changes, commit }: Sample, signal: AbortSignal): Promise<Point[]> {
  const timeOf = (row: Row | undefined) => text(row?.[key]);
  const changed = changes.map(({ before, after }) => ({ time: timeOf(before ?? after), before, after, changes: true })).filter(({ time }) => time);
  const column = quoteName(columns[key]?.name ?? '');
  const part = (test: string, order: string, limit: number) =>
    `(FROM ${quoteName(name)} AT (VERSION => ${commit}) WHERE ${test} ORDER BY ${column} ${order} LIMIT ${limit})`;
  const parts = [part(`${column} < $1`, 'DESC', margin), part(`${column} BETWEEN $1 AND $2`, '', sampleRows), part(`${column} > $2`, '', margin)];
  const { rows } = await sql(parts.join(' UNION ALL '), [changed[0]?.time ?? null, changed.at(-1)?.time ?? null], signal);
  const around = rows.map((row) => ({ time: timeOf(row), before: row, after: row, changes: false }));
  const points = new Map<string, Point>([...around, ...changed].map((point) => [point.time, point]));
  // Only a time that names one row makes a series.
  const isSeries = new Set(around.map(({ time }) => time)).size === around.length && new Set(changed.map(({ time }) => time)).size === changed.length;
  return isSeries ? [...points.values()].sort((a, b) => Date.parse(a.time) - Date.parse(b.time)) : [];
}

const valueOf = (row: Row | undefined, column: number) => {
  const value = toNumber(row?.[column]);
  return Number.isFinite(value) ? value : 0;
};

/** The share of a column's whole size that the revert would move, in tenths, so that near ties go to the first column. */
function upheaval(points: Point[], column: number): number {
  const total = (measure: (old: number, next: number) => number) =>
    points.reduce((sum, { before, after }) => sum + Math.abs(measure(valueOf(before, column), valueOf(after, column))), 0);
  return Math.ceil((10 * total((old, next) => next - old)) / (total(Math.max) || 1));
}

/** Charts a view that has a row for each time, as it is and as it would be. For any other it shows nothing. */
export function Comparison({ name, sample, after }: { name: string; sample: Sample; after: string }) {
  const { columns, key } = sample;
  const measures = [...columns.keys()].filter((i) => isNumeric(columns[i]?.type ?? ''));
  const byTime = key.length === 1 && isTime(columns[key[0] ?? 0]?.type ?? '') && measures.length > 0;
  const load = useCallback((signal: AbortSignal) => loadPoints(name, sample, signal), [name, sample]);
  const { data: points } = useLoad(byTime ? load : undefined);
  const [chosen, setChosen] = useState<number>();
  if (!points || points.length < 3) return null;
  const column = chosen ?? measures.toSorted((a, b) => upheaval(points, b) - upheaval(points, a))[0] ?? 0;
  return (
    <div class="comparison">
      <select aria-label="Column to chart" value={column} onChange={(event) => setChosen(Number(event.currentTarget.value))}>
        {measures.map((i) => <option key={i} value={i}>{columns[i]?.name}</option>)}
      </select>
      <Bars title="Now" side="before" points={points} column={column} />
      <Bars title={after} side="after" points={points} column={column} />
    </div>
  );
}

function Bars({ title, side, points, column }: { title: string; side: 'before' | 'after'; points: Point[]; column: number }) {
  const values = points.map((point) => valueOf(point[side], column));
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (value: number) => (100 * (most - value)) / (most - least || 1);
  const spell = (point: Point | undefined) => point?.time.replace('T', ' ').replace(/(:00)?Z$/, '');
  return (
    <figure class={side}>
      <figcaption><strong>{title}</strong><span>up to {formatCompact(most)}</span></figcaption>
      <svg viewBox={`0 0 ${points.length} 100`} preserveAspectRatio="none" role="img" aria-label={`${title}: from ${formatCompact(least)} to ${formatCompact(most)}`}>
        {points.map((point, i) => {
          const value = values[i] ?? 0;
          return (
            <g key={i} class={point.changes ? 'moved' : ''}>
              <title>{`${spell(point)}: ${point[side] ? text(point[side][column]) : 'no row'}`}</title>
              <rect class="slot" x={i} width="1" height="100" />
              <rect x={i + 0.12} width="0.76" y={y(Math.max(0, value))} height={Math.abs(y(value) - y(0))} />
            </g>
          );
        })}
      </svg>
      <div><span>{spell(points[0])}</span><span>{spell(points.at(-1))}</span></div>
    </figure>
  );
}
