/** A number that a double would round or respell, such as a large BIGINT or 1.50. Number(digits) is the nearest double. */
export class Digits {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

export type Value = null | boolean | number | string | Digits | Value[] | { [name: string]: Value };
export type Row = Value[];

export interface Column {
  name: string;
  type: string;
}

export interface Result {
  columns: Column[];
  rows: Row[];
  commit: number;
}

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === 'number' && context?.source && context.source !== String(value) ? new Digits(context.source) : value;
}

export function parseJSON<T>(json: string): T {
  return JSON.parse(json, keepDigits) as T;
}

export function toJSON(value: Value): string {
  if (value instanceof Digits) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJSON).join(',')}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${toJSON(member)}`).join(',')}}`;
}

/** A value with all its digits. NULL is empty. */
export function text(value: Value | undefined): string {
  if (value === null || value === undefined) return '';
  return typeof value === 'string' ? value : toJSON(value);
}

/** The nearest double, or NaN for NULL and for what is no number. */
export function toNumber(value: Value | undefined): number {
  if (typeof value === 'number') return value;
  return Number.parseFloat(text(value));
}

export const isNumeric = (type: string) => /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$/.test(type);
export const isTime = (type: string) => /^(DATE|TIMESTAMP[A-Z_ ]*)$/.test(type);

/** Rows as objects. The caller vouches for T, since it wrote the query. */
export function records<T>({ columns, rows }: Result): T[] {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])) as T);
}

export const quoteName = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (value: string) => `'${value.replaceAll("'", "''")}'`;
