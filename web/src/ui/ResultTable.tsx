import './table.css';
import { useMemo, useRef, useState } from 'preact/hooks';
import { isNumeric, isTime, text, type Column, type Row, type Value } from '../api/value';
import { Dialog } from './Dialog';
import { Icon } from './Icon';
import { sortRows, type Sort } from './order';
import { useSize } from './size';

/** As in table.css. */
const rowPx = 30;
const spareRows = 10;
const maxCellCharacters = 60;

function spell(value: Value | undefined, type: string): string {
  if (value === null) return 'NULL';
  return isTime(type) ? text(value).replace('T', ' ').replace('Z', '') : text(value);
}

/** Widths come from a sample of the rows, so that scrolling does not change them. */
function widthOf({ name, type }: Column, index: number, rows: Row[]): number {
  let width = name.length + 2;
  for (let i = 0; i < rows.length; i += Math.ceil(rows.length / 200)) width = Math.max(width, spell(rows[i]?.[index], type).length);
  return Math.min(maxCellCharacters, Math.max(width, spell(rows.at(-1)?.[index], type).length)) + 4;
}

/** Rows of any number, of which only those in sight are drawn. It grows to its parent's height, or to --table-height. */
export function ResultTable({ columns, rows, label = 'Result' }: { columns: Column[]; rows: Row[]; label?: string }) {
  const frame = useRef<HTMLDivElement>(null);
  const { height } = useSize(frame);
  const [top, setTop] = useState(0);
  const [sort, setSort] = useState<Sort>();
  const [opened, setOpened] = useState<Row>();
  const sorted = useMemo(() => sortRows(rows, columns, sort), [rows, columns, sort]);
  const widths = useMemo(() => columns.map((column, i) => widthOf(column, i, rows)), [rows, columns]);
  const count = Math.ceil(height / rowPx) + 2 * spareRows;
  const first = Math.max(0, Math.min(Math.floor(top / rowPx) - spareRows, rows.length - count));
  const shown = sorted.slice(first, first + count);
  const aligned = columns.map(({ type }) => (isNumeric(type) ? 'numeric' : ''));

  function cycleSort(column: number) {
    if (sort?.column !== column) setSort({ column, direction: 'ascending' });
    else setSort(sort.direction === 'ascending' ? { column, direction: 'descending' } : undefined);
  }

  /** The arrows step through the rows, starting from the first in sight. */
  function step(event: KeyboardEvent) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by || opened) return;
    const current = (event.target as HTMLElement).ariaRowIndex;
    const next = frame.current?.querySelector<HTMLElement>(`[aria-rowindex="${current ? Number(current) + by : Math.ceil(top / rowPx) + 2}"]`);
    if (next) event.preventDefault();
    next?.focus();
  }

  return (
    <div ref={frame} class="result-table" tabIndex={0} onKeyDown={step} onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
      <table aria-label={label} aria-rowcount={rows.length + 1} style={{ minWidth: `${widths.reduce((a, b) => a + b, 0)}ch` }}>
        <thead>
          <tr>
            {columns.map(({ name, type }, i) => (
              <th key={i} class={aligned[i]} style={{ width: `${widths[i]}ch` }} aria-sort={sort?.column === i ? sort.direction : undefined}>
                <button type="button" title={`${name}: ${type}`} onClick={() => cycleSort(i)}>
                  <span>{name}</span>
                  {sort?.column === i && <Icon name={sort.direction === 'ascending' ? 'up' : 'down'} size={12} />}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden="true" style={{ height: `${first * rowPx}px` }} />
          {shown.map((row, i) => (
            <tr
              key={first + i} aria-rowindex={first + i + 2} tabIndex={-1} onDblClick={() => setOpened(row)}
              onKeyDown={(event) => event.key === 'Enter' && (event.preventDefault(), setOpened(row))}
            >
              {columns.map(({ type }, c) => (
                <td key={c} class={row[c] === null ? `${aligned[c]} null` : aligned[c]}>{spell(row[c], type).slice(0, 300)}</td>
              ))}
            </tr>
          ))}
          <tr aria-hidden="true" style={{ height: `${(rows.length - first - shown.length) * rowPx}px` }} />
        </tbody>
      </table>
      {opened && (
        <Dialog title="Row" wide onClose={() => setOpened(undefined)}>
          <dl class="facts">
            {columns.map(({ name, type }, i) => <div key={i}><dt title={type}>{name}</dt><dd class="mono">{spell(opened[i], type)}</dd></div>)}
          </dl>
        </Dialog>
      )}
    </div>
  );
}
