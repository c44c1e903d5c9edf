import type { ComponentChildren } from 'preact';
import { figure } from '../chart/figure';
import { Badge } from '../ui/Badge';
import { formatCount, formatTime } from '../ui/format';
import { percent } from './model';

interface Keyed {
  key: string | null;
}

interface Column<T> {
  title: string;
  numeric?: boolean;
  cell: (row: T) => ComponentChildren;
}

const words = <T,>(title: string, cell: (row: T) => ComponentChildren): Column<T> => ({ title, cell });
const number = <T,>(title: string, cell: (row: T) => ComponentChildren): Column<T> => ({ title, cell, numeric: true });

/** Puts the key first, if the model has one. */
function list<T extends Keyed>(rows: T[], own: Column<T>[]) {
  const columns = rows[0]?.key === null ? own : [words<T>('Key', ({ key }) => key), ...own];
  return (
    <table class="list">
      <thead><tr>{columns.map(({ title, numeric }, i) => <th key={i} class={numeric ? 'numeric' : ''}>{title}</th>)}</tr></thead>
      <tbody>
        {rows.map((row, at) => <tr key={at}>{columns.map(({ cell, numeric }, i) => <td key={i} class={numeric ? 'numeric' : ''}>{cell(row)}</td>)}</tr>)}
      </tbody>
    </table>
  );
}

function Share({ of }: { of: number }) {
  return <span class="model-share"><span><span style={{ width: percent(of) }} /></span>{percent(of)}</span>;
}

interface Centre extends Keyed {
  cluster: number;
  rows: number;
  feature: string;
  value: number;
}

export function Centres(rows: Centre[]) {
  const features = [...new Set(rows.map(({ feature }) => feature))];
  const valueOf = (centre: Centre, name: string) => rows.find(({ key, cluster, feature }) => key === centre.key && cluster === centre.cluster && feature === name)?.value;
  return list(rows.filter(({ feature }) => feature === features[0]), [
    words('Cluster', ({ cluster }) => cluster),
    number('Rows', (centre) => formatCount(Math.round(centre.rows))),
    ...features.map((name) => number<Centre>(name, (centre) => figure(valueOf(centre, name)))),
  ]);
}

interface Branch extends Keyed {
  depth: number;
  condition: string | null;
  class: string | null;
  share: number;
  rows: number;
  leaf: boolean;
}

export const Nodes = (rows: Branch[]) => list(rows, [
  words('Rows with', ({ depth, condition }) => <code class="model-branch" style={{ '--depth': depth }}>{condition ?? 'anything'}</code>),
  words('Mostly', (node) => (node.leaf ? <Badge tone="accent">{node.class}</Badge> : <span class="muted">{node.class}</span>)),
  number('Share', ({ share }) => <Share of={share} />),
  number('Rows', (node) => formatCount(Math.round(node.rows))),
]);

interface Weight extends Keyed {
  feature: string | null;
  category: string | null;
  weight: number;
}

export const Weights = (rows: Weight[]) => list(rows, [
  words('Term', ({ feature, category }) => (feature === null ? <span class="muted">intercept</span> : category === null ? feature : `${feature} = ${category}`)),
  number('Weight', ({ weight }) => figure(weight)),
]);

interface Anomaly extends Keyed {
  committed_at: string;
  feature: string;
  value: number;
  expected: number;
  score: number;
}

export const Anomalies = (rows: Anomaly[]) => list(rows, [
  words('Committed', ({ committed_at }) => formatTime(committed_at)),
  words('Feature', ({ feature }) => feature),
  number('Value', ({ value }) => figure(value)),
  number('Expected', ({ expected }) => figure(expected)),
  number('Score', ({ score }) => score.toFixed(1)),
]);

interface Arm extends Keyed {
  arm: string;
  trials: number;
  mean: number | null;
  low: number;
  high: number;
  chance_best: number;
}

export const Arms = (rows: Arm[]) => list(rows, [
  words('Arm', ({ arm }) => arm),
  number('Trials', ({ trials }) => formatCount(trials)),
  number('Mean reward', ({ mean }) => figure(mean)),
  number('95% interval', ({ low, high }) => `${figure(low)} to ${figure(high)}`),
  number('Chance of being best', ({ chance_best }) => <Share of={chance_best} />),
]);
