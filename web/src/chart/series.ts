import { isNumeric, isTime, text, toNumber, type Result, type Row, type Value } from '../api/value';

/** As many as there are colours. */
const maxSeries = 8;

export interface Plot {
  /** Times are seconds since 1970, and labels are numbered from 0. */
  scale: 'time' | 'number' | 'label';
  x: number[];
  labels: string[];
  series: { name: string; values: (number | null | undefined)[] }[];
  /** What is left out. */
  caveat?: string;
}

export const labelOf = (value: Value | undefined) => (value === null ? 'NULL' : text(value));

/** The axis is the first time, or else the first column that is no number, or else the first. Other numbers are measures. */
export function roles({ columns }: Result) {
  const where = (test: (type: string) => boolean) => columns.flatMap(({ type }, i) => (test(type) ? [i] : []));
  const axis = where(isTime)[0] ?? where((type) => !isNumeric(type))[0] ?? 0;
  return {
    axis,
    measures: where(isNumeric).filter((i) => i !== axis),
    groups: where((type) => !isNumeric(type) && !isTime(type)).filter((i) => i !== axis),
  };
}

/** A TIMESTAMP has no zone, and JavaScript would take it for local time. */
const seconds = (time: string) => Date.parse(/T[\d:.]+$/.test(time) ? `${time}Z` : time) / 1000;

/** Makes a series of each measure, and of each group if there are text columns too. */
export function toPlot(result: Result): Plot {
  const { axis, measures, groups } = roles(result);
  const type = result.columns[axis]?.type ?? '';
  const scale = isTime(type) ? 'time' : isNumeric(type) ? 'number' : 'label';
  const labels = scale === 'label' ? [...new Set(result.rows.map((row) => labelOf(row[axis])))] : [];
  const numbered = new Map(labels.map((label, i) => [label, i]));
  const place = (row: Row) => (scale === 'time' ? seconds(text(row[axis])) : scale === 'number' ? toNumber(row[axis]) : numbered.get(labelOf(row[axis]))!);

  const points = new Map<string, Map<number, number | null>>();
  const places = new Set<number>();
  let repeats = false;
  for (const row of result.rows) {
    const at = place(row);
    if (!Number.isFinite(at)) continue;
    places.add(at);
    for (const measure of measures) {
      const name = [...groups.map((i) => labelOf(row[i])), ...(groups.length > 0 && measures.length === 1 ? [] : [result.columns[measure]!.name])].join(' · ');
      const values = points.get(name) ?? new Map<number, number | null>();
      const value = toNumber(row[measure]);
      repeats ||= values.has(at);
      points.set(name, values.set(at, Number.isFinite(value) ? value : null));
    }
  }

  const x = [...places].sort((a, b) => a - b);
  // Groups are sorted, so that each keeps its colour while a live result changes.
  const names = groups.length > 0 ? [...points.keys()].sort() : [...points.keys()];
  const series = names.slice(0, maxSeries).map((name) => ({ name, values: x.map((at) => points.get(name)!.get(at)) }));
  const caveats = [names.length > maxSeries && `${maxSeries} of ${names.length} series`, repeats && 'Of rows that share a point, the last is drawn'];
  return { scale, x, labels, series, caveat: caveats.filter(Boolean).join('. ') };
}
