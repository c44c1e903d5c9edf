import { text, toNumber, type Result } from '../api/value';
import { formatCount } from '../ui/format';
import { figure } from './figure';
import { labelOf, roles } from './series';

const maxBars = 200;
const maxMeasures = 3;

/** A row for each label, in the result's order. Each measure has a column and a scale of its own. */
export function Bars({ result }: { result: Result }) {
  const { axis, groups, measures } = roles(result);
  const rows = result.rows.slice(0, maxBars);
  const scales = measures.slice(0, maxMeasures).map((column) => {
    const values = rows.map((row) => toNumber(row[column])).filter(Number.isFinite);
    const low = Math.min(0, ...values);
    return { column, low, span: Math.max(0, ...values) - low || 1 };
  });
  return (
    <div class="bars scrolls" tabIndex={0}>
      <table>
        <thead class={scales.length > 1 ? undefined : 'unseen'}>
          <tr><td />{scales.map(({ column }) => <th key={column} colSpan={2}>{result.columns[column]?.name}</th>)}</tr>
        </thead>
        <tbody>
          {rows.map((row, r) => (
            <tr key={r}>
              <th scope="row"><div class="clip">{[axis, ...groups].map((i) => labelOf(row[i])).join(' · ')}</div></th>
              {scales.map(({ column, low, span }, s) => {
                const value = Number.isFinite(toNumber(row[column])) ? toNumber(row[column]) : 0;
                const shape = { marginLeft: `${(100 * (Math.min(0, value) - low)) / span}%`, width: `${(100 * Math.abs(value)) / span}%` };
                return [
                  <td key="bar" style={{ width: `${100 / scales.length}%` }}><div class="bar" style={{ ...shape, color: `var(--series-${s + 1})` }} /></td>,
                  <td key="value" class="numeric" title={text(row[column])}>{figure(row[column])}</td>,
                ];
              })}
            </tr>
          ))}
        </tbody>
      </table>
      {result.rows.length > maxBars && <p class="muted">The first {maxBars} of {formatCount(result.rows.length)} rows</p>}
      {measures.length > maxMeasures && <p class="muted">The first {maxMeasures} of {measures.length} measures</p>}
    </div>
  );
}
