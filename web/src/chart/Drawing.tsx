import './chart.css';
import { useMemo } from 'preact/hooks';
import { isTime, text, type Result } from '../api/value';
import type { Choice } from '../ui/Controls';
import { formatCount } from '../ui/format';
import { ResultTable } from '../ui/ResultTable';
import { Bars } from './Bars';
import { Chart } from './Chart';
import { figure } from './figure';
import { roles, toPlot } from './series';

export type Kind = 'table' | 'line' | 'bar' | 'number';

export const kinds: Choice<Kind>[] = [
  { value: 'table', label: 'Table', icon: 'table' },
  { value: 'line', label: 'Line', icon: 'line' },
  { value: 'bar', label: 'Bar', icon: 'bar' },
  { value: 'number', label: 'Number', icon: 'number' },
];

/** A result as a table, a chart or a number. It fills its parent, which needs a height. */
export function Drawing({ kind, result }: { kind: Kind; result: Result }) {
  if (result.rows.length === 0) return <p class="undrawn">No rows</p>;
  if (kind === 'table') return <ResultTable columns={result.columns} rows={result.rows} />;
  if (kind === 'number') return <Figures result={result} />;
  const { axis, measures, groups } = roles(result);
  if (measures.length === 0) return <p class="undrawn">A chart needs a column of times or labels, and another of numbers.</p>;
  const oneSeriesInTime = isTime(result.columns[axis]?.type ?? '') && measures.length === 1 && groups.length === 0;
  return kind === 'bar' && !oneSeriesInTime ? <Bars result={result} /> : <Plotted result={result} bars={kind === 'bar'} />;
}

function Plotted({ result, bars }: { result: Result; bars: boolean }) {
  return <Chart plot={useMemo(() => toPlot(result), [result])} bars={bars} />;
}

/** The first value of the first row, with its other columns below. */
function Figures({ result: { columns, rows } }: { result: Result }) {
  const [first, ...others] = rows[0] ?? [];
  const shown = figure(first);
  return (
    <div class="big-number">
      <strong title={text(first)} style={{ '--characters': shown.length }}>{shown}</strong>
      <p class="clip">
        {others.slice(0, 3).map((value, i) => <span key={i}><b>{figure(value)}</b> {columns[i + 1]?.name}</span>)}
        {rows.length > 1 && <span>first of {formatCount(rows.length)} rows</span>}
      </p>
    </div>
  );
}
