import { Digits, text, type Value } from '../api/value';

const exact = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });
const cents = new Intl.NumberFormat('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const small = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/** A value for reading at a glance: thousands are grouped, and only fractions are rounded. */
export function figure(value: Value | undefined): string {
  if (value === null || value === undefined) return '–';
  if (typeof value !== 'number' && !(value instanceof Digits)) return text(value);
  const digits = text(value) as Intl.StringNumericLiteral;
  if (Math.abs(Number(digits)) < 1) return small.format(digits);
  return (/\.\d\d$/.test(digits) ? cents : exact).format(digits);
}
