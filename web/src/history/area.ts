import type { Cell, Lanes } from './lanes';
import { among, type Selection } from './selection';

/** A place on the timeline. Lane -1 is the axis, which stands for every lane. */
export interface Spot {
  lane: number;
  bucket: number;
}

export interface Area {
  lanes: [number, number];
  buckets: [number, number];
}

export function areaOf(data: Lanes, a: Spot, b: Spot): Area {
  const sorted = (x: number, y: number): [number, number] => [Math.min(x, y), Math.max(x, y)];
  return { lanes: a.lane < 0 ? [0, data.lanes.length - 1] : sorted(a.lane, Math.max(0, b.lane)), buckets: sorted(a.bucket, b.bucket) };
}

export function cellsIn({ cells }: Lanes, { lanes, buckets }: Area): Cell[] {
  return cells.filter(({ lane, bucket }) => lane >= lanes[0] && lane <= lanes[1] && bucket >= buckets[0] && bucket <= buckets[1]);
}

/** Selects just the commits that are drawn in an area. Numbers rise with time, so a range of them stands for its times. */
export function selectionOf(data: Lanes, area: Area): Selection | undefined {
  const cells = cellsIn(data, area);
  if (cells.length === 0) return undefined;
  const lanes = data.lanes.slice(area.lanes[0], area.lanes[1] + 1);
  const everyLane = lanes.length === lanes[0]?.values;
  return {
    first: cells.reduce((least, { first }) => Math.min(least, first), Infinity),
    last: cells.reduce((most, { last }) => Math.max(most, last), 0),
    terms: everyLane ? data.terms : [...data.terms, among(data.by, lanes.map(({ value }) => value))],
  };
}
