/** Times here are microseconds since 1970, which a double holds exactly. */
export const second = 1e6;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

export interface Span {
  from: number;
  to: number;
}

/** What the timeline shows: the last day that has commits, all of them, so long up to now, or a span that stands still. */
export type Range = 'latest' | 'all' | number | Span;

const steps = [
  ...[1, 10, 100, 1e3, 1e4, 1e5].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 20, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14, 30, 90, 365].map((n) => n * day),
];

/** The least round length of time that cuts a span into no more than some parts. */
export const stepFor = ({ from, to }: Span, parts: number) => steps.find((step) => (to - from) / step <= parts) ?? Math.ceil((to - from) / parts);

export const sqlTime = (time: number) => `make_timestamptz(${Math.round(time)})`;
export const during = ({ from, to }: Span) => `committed_at >= ${sqlTime(from)} AND committed_at < ${sqlTime(to)}`;

const iso = (time: number) => new Date(Math.floor(time / 1000)).toISOString();

/** The time of day, as finely as a step needs. */
export function clockTime(time: number, step: number): string {
  if (step < 1000) return iso(time).slice(11, 20) + String(time % second).padStart(6, '0');
  return iso(time).slice(11, step < second ? 23 : step < minute ? 19 : 16);
}

export function spellSpan({ from, to }: Span, step = second): string {
  const [start, end] = [iso(from).slice(0, 10), iso(to).slice(0, 10)];
  const [opens, closes] = [clockTime(from, step), clockTime(to, step)];
  if (start === end && opens === closes) return `${start} ${opens}`;
  return `${start} ${opens} to ${start === end ? '' : `${end} `}${closes}`;
}

export function ticksOf(span: Span, most: number): { time: number; label: string }[] {
  const step = stepFor(span, most);
  const ticks = [];
  for (let time = Math.ceil(span.from / step) * step; time < span.to; time += step) {
    ticks.push({ time, label: time % day === 0 ? iso(time).slice(step >= 30 * day ? 0 : 5, 10) : clockTime(time, step) });
  }
  return ticks;
}

const [shortest, longest] = [50, 20 * 365 * day];

/** Scales a span about a point, which is a share of its length. */
export function zoomed({ from, to }: Span, factor: number, about = 0.5): Span {
  const length = Math.min(longest, Math.max(shortest, (to - from) * factor));
  const start = Math.round(from + about * (to - from - length));
  return { from: start, to: start + Math.round(length) };
}

export function panned({ from, to }: Span, share: number): Span {
  const shift = Math.round((to - from) * share);
  return { from: from + shift, to: to + shift };
}
