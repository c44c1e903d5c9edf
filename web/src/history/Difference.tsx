import { useCallback } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { isNumeric, isTime, text, toJSON, toNumber, type Column, type Value } from '../api/value';
import { formatCompact, formatCount, plural, sentence } from '../ui/format';
import { Await, Empty, ErrorState, Notice } from '../ui/States';
import { Comparison } from './Comparison';
import { loadSample, sizeOf, type Change, type Impact, type Sample } from './impact';

const signs = [['removed', '−'], ['added', '+'], ['changed', '±']] as const;

export function Counts({ impact, inWords }: { impact: Impact; inWords?: boolean }) {
  if (impact.error) return <span class="counts removed">cannot be read</span>;
  if (sizeOf(impact) === 0) return <span class="counts muted">no change</span>;
  return (
    <span class="counts">
      {signs.map(([what, sign]) => !!impact[what] && (
        <span key={what} class={what} title={`${formatCount(impact[what])} ${what}`}>
          {!inWords && <span aria-hidden="true">{sign}</span>}
          {inWords || impact[what] < 1e5 ? formatCount(impact[what]) : formatCompact(impact[what])}
          <span class={inWords ? '' : 'unseen'}> {what}</span>
        </span>
      ))}
    </span>
  );
}

interface Props {
  statement: string;
  impact: Impact;
  undoing: boolean;
  onStale: () => void;
}

/** One stream, table or view, before and after. */
export function Difference({ statement, impact, undoing, onStale }: Props) {
  const total = sizeOf(impact);
  const load = useCallback((signal: AbortSignal) => loadSample(statement, impact, signal), [statement, impact]);
  const loaded = useLoad(total > 0 ? load : undefined);
  if (impact.error) return <div class="difference padded"><Notice tone="warn">{impact.name} cannot be compared. {sentence(impact.error)}</Notice></div>;
  if (total === 0) return <div class="difference"><Empty icon="check" title={`${impact.name} would stay as it is`} /></div>;
  if (loaded.error?.code === 'conflict') return <div class="difference padded"><ErrorState error={loaded.error} onRetry={onStale} /></div>;
  const fates = { removed: 'go', added: impact.kind === 'stream' ? 'come back' : 'appear', changed: 'change' };
  const told = signs.flatMap(([what]) => (impact[what] ? [`${plural(impact[what], 'row')} would ${fates[what]}`] : []));
  return (
    <div class="difference">
      <Await loaded={loaded}>{(sample) => {
        const shown = sample.changes.reduce((rows, { copies }) => rows + copies, 0);
        return (
          <>
            <p class="difference-lead">
              In <strong>{impact.name}</strong>, {new Intl.ListFormat('en').format(told)}.
              {shown < total && <span class="muted"> These are the first {formatCount(shown)}.</span>}
            </p>
            {shown >= total && <Comparison name={impact.name} sample={sample} after={undoing ? 'After the undo' : 'After the revert'} />}
            <Changes name={impact.name} sample={sample} />
          </>
        );
      }}</Await>
    </div>
  );
}

function Changes({ name, sample: { columns, key, changes } }: { name: string; sample: Sample }) {
  const order = [...key, ...[...columns.keys()].filter((i) => !key.includes(i))];
  const moves = (i: number) => changes.some(({ before, after }) => before && after && toJSON(before[i] ?? null) !== toJSON(after[i] ?? null));
  const classes = columns.map(({ type }, i) => (!isNumeric(type) || key.includes(i) ? '' : moves(i) ? 'numeric with-growth' : 'numeric'));
  // A column's new values are equally wide, so that its arrows line up.
  const widths = columns.map(({ type }, i) => (isNumeric(type) ? Math.max(0, ...changes.map(({ before, after }) => (before && after ? spell(after[i] ?? null, type).length : 0))) : 0));
  return (
    <div class="scrolls changes" tabIndex={0}>
      <table aria-label={`Changes to ${name}`}>
        <thead><tr><th><span class="unseen">Change</span></th>{order.map((i) => <th key={i} class={classes[i]}>{columns[i]?.name}</th>)}</tr></thead>
        <tbody>
          {changes.map((change, row) => {
            const [what, sign] = signs[change.before && change.after ? 2 : change.before ? 0 : 1];
            return (
              <tr key={row} class={what}>
                <th scope="row" aria-label={what}>{sign}{change.copies > 1 && `${formatCount(change.copies)}×`}</th>
                {order.map((i) => <td key={i} class={classes[i]}><Cell change={change} index={i} column={columns[i] as Column} width={widths[i] ?? 0} /></td>)}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

function spell(value: Value, type: string): string {
  if (value === null) return 'NULL';
  // The last digits of a sum are rounding, which the preview does not count as change either.
  if (type === 'DOUBLE' && typeof value !== 'string') return String(Number(toNumber(value).toPrecision(12)));
  const spelled = isTime(type) ? text(value).replace('T', ' ').replace('Z', '') : text(value);
  return spelled.length > 80 ? `${spelled.slice(0, 80)}…` : spelled;
}

function growth(before: number, after: number): string {
  const share = (after - before) / Math.abs(before);
  if (!Number.isFinite(share)) return '';
  if (share >= 9 && before > 0) return `×${formatCompact(after / before)}`;
  return `${share < 0 ? '−' : '+'}${Math.abs(share) < 0.001 ? '<0.1' : (100 * Math.abs(share)).toFixed(1)}%`;
}

function Cell({ change: { before, after }, index, column: { type }, width }: { change: Change; index: number; column: Column; width: number }) {
  const [old = null, next = null] = [(before ?? after)?.[index], (after ?? before)?.[index]];
  const same = type === 'DOUBLE' ? spell(old, type) === spell(next, type) : toJSON(old) === toJSON(next);
  if (same) return <span title={text(old).slice(0, 2000)}>{spell(old, type)}</span>;
  return (
    <>
      <del title={text(old).slice(0, 2000)}>{spell(old, type)}</del>
      <span class="muted"> → </span>
      <ins style={{ minWidth: `${width}ch` }} title={text(next).slice(0, 2000)}>{spell(next, type)}</ins>
      {isNumeric(type) && <small>{growth(toNumber(old), toNumber(next))}</small>}
    </>
  );
}
