import { reach, type Edge, type Kind } from './flow';

export const nodePx = 62;
const [gapPx, lanePx, groupGapPx] = [16, 2, 32];
const attempts = 12;

/** A part's box or, where an edge crosses a column, the lane that it takes between the boxes. */
export interface Slot {
  column: number;
  /** Of its middle. */
  y: number;
  height: number;
  before: Slot[];
  after: Slot[];
}

export interface Layout {
  boxes: Map<string, Slot>;
  routes: (Edge & { slots: Slot[] })[];
  columns: number;
  height: number;
}

interface Shape {
  id: string;
  kind: Kind;
}

function columnsOf(parts: Shape[], edges: Edge[]): Map<string, number> {
  const stored = parts.some(({ kind }) => kind === 'source') ? 1 : 0;
  const columns = new Map(parts.map(({ id, kind }) => [id, kind === 'source' ? 0 : kind === 'stream' || kind === 'table' ? stored : stored + 1]));
  for (let moved = true, rounds = 0; moved && rounds < parts.length; rounds++) {
    moved = false;
    for (const { from, to } of edges) {
      const least = (columns.get(from) ?? 0) + 1;
      if ((columns.get(to) ?? 0) >= least) continue;
      columns.set(to, least);
      moved = true;
    }
  }
  return columns;
}

const mean = (slots: Slot[]) => slots.reduce((total, { y }) => total + y, 0) / slots.length;

/** Puts a column's slots as near to their neighbours as they can be without touching: runs that would overlap move as one. */
function settle(column: Slot[], neighbours: (slot: Slot) => Slot[]) {
  const wishes = column.map((slot) => ({ slot, y: neighbours(slot).length > 0 ? mean(neighbours(slot)) : slot.y })).sort((a, b) => a.y - b.y);
  const runs: { top: number; height: number; slots: Slot[] }[] = [];
  for (const { slot, y } of wishes) {
    let run = { top: y - slot.height / 2, height: slot.height + gapPx, slots: [slot] };
    for (let above = runs.at(-1); above && above.top + above.height > run.top; above = runs.at(-1)) {
      runs.pop();
      const slots = [...above.slots, ...run.slots];
      run = { top: (above.top * above.slots.length + (run.top - above.height) * run.slots.length) / slots.length, height: above.height + run.height, slots };
    }
    runs.push(run);
  }
  for (const run of runs) {
    let { top } = run;
    for (const slot of run.slots) {
      slot.y = top + slot.height / 2;
      top += slot.height + gapPx;
    }
  }
}

function crossings(columns: Slot[][]): number {
  let count = 0;
  for (const column of columns) {
    const lines = column.flatMap(({ y, after }) => after.map((next) => [y, next.y] as const));
    for (const a of lines) for (const b of lines) count += Number(a[0] < b[0] && a[1] > b[1]);
  }
  return count;
}

/** Arranges slots that are all connected, from a top, and returns their bottom. The tidiest of a few starting orders wins. */
function arrange(slots: Slot[], top: number): number {
  const columns = Array.from({ length: Math.max(...slots.map(({ column }) => column)) + 1 }, (_, i) => slots.filter(({ column }) => column === i));
  let best = { crossings: Infinity, ys: [0] };
  for (let attempt = 0; attempt < attempts && best.crossings > 0; attempt++) {
    // The sines shuffle the slots the same way each time.
    for (const column of columns) column.forEach((slot, i) => (slot.y = nodePx * (attempt ? column.length * Math.sin(attempt * (i + 1) * 99) : i)));
    for (let sweep = 0; sweep < 4; sweep++) {
      for (const column of columns) settle(column, ({ before }) => before);
      for (const column of columns.toReversed()) settle(column, ({ after }) => after);
    }
    for (const column of columns) settle(column, ({ before, after }) => (before.length > 0 ? before : after));
    const count = crossings(columns);
    if (count < best.crossings) best = { crossings: count, ys: slots.map(({ y }) => y) };
  }
  slots.forEach((slot, i) => (slot.y = best.ys[i] ?? 0));
  const shift = top - Math.min(...slots.map(({ y, height }) => y - height / 2));
  for (const slot of slots) slot.y += shift;
  return Math.max(...slots.map(({ y, height }) => y + height / 2));
}

/** Lays parts out from left to right. Groups that share nothing go one below another, and lone parts fill rows at the end. */
export function layOut(parts: Shape[], edges: Edge[], columnsInSight: number): Layout {
  const slotIn = (column: number, height: number): Slot => ({ column, y: 0, height, before: [], after: [] });
  const boxes = new Map([...columnsOf(parts, edges)].map(([id, column]) => [id, slotIn(column, nodePx)]));
  // Edges from one part share their lanes.
  const lanes = new Map<string, Slot>();
  const routes = edges.map((edge) => {
    const [from, to] = [boxes.get(edge.from) as Slot, boxes.get(edge.to) as Slot];
    const slots = [from];
    for (let column = from.column + 1; column <= to.column; column++) {
      const [key, previous] = [`${column} ${edge.from}`, slots.at(-1) as Slot];
      const slot = column === to.column ? to : lanes.get(key) ?? slotIn(column, lanePx);
      if (slot !== to) lanes.set(key, slot);
      previous.after.push(slot);
      slot.before.push(previous);
      slots.push(slot);
    }
    return { ...edge, slots };
  });

  const bothWays = [...edges, ...edges.map(({ from, to }) => ({ from: to, to: from }))];
  const placed = new Set<string>();
  let top = 0;
  for (const { from } of edges) {
    if (placed.has(from)) continue;
    const group = reach(bothWays, [from], 'from', 'to');
    for (const id of group) placed.add(id);
    top = arrange([...new Set(routes.filter((route) => group.has(route.from)).flatMap(({ slots }) => slots))], top) + groupGapPx;
  }
  const lone = [...boxes].filter(([id]) => !placed.has(id));
  const width = Math.max(Math.min(lone.length, columnsInSight), ...[...placed].map((id) => (boxes.get(id)?.column ?? 0) + 1));
  lone.forEach(([, box], i) => Object.assign(box, { column: i % width, y: top + Math.floor(i / width) * (nodePx + gapPx) + nodePx / 2 }));
  return { boxes, routes, columns: width, height: Math.max(0, ...[...boxes.values(), ...lanes.values()].map(({ y, height }) => y + height / 2)) };
}
