import { isNumeric, isTime, text, toNumber, type Column, type Row } from '../api/value';

export interface Sort {
  column: number;
  direction: 'ascending' | 'descending';
}

const collator = new Intl.Collator('en', { numeric: true });

/** NULL comes last in both directions. Numbers that round to one double are told apart by their digits. */
export function sortRows(rows: Row[], columns: Column[], sort: Sort | undefined): Row[] {
  const type = sort && columns[sort.column]?.type;
  if (!sort || !type) return rows;
  const sign = sort.direction === 'ascending' ? 1 : -1;
  const measure = isNumeric(type) ? toNumber : isTime(type) ? Date.parse : () => 0;
  return rows
    .map((row) => ({ row, missing: Number(row[sort.column] === null), text: text(row[sort.column]) }))
    .map((entry) => ({ ...entry, size: measure(entry.text) }))
    .sort((a, b) => a.missing - b.missing || sign * (a.size - b.size || (a.size < 0 ? -1 : 1) * collator.compare(a.text, b.text)))
    .map(({ row }) => row);
}
