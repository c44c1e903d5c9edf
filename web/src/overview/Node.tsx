import { formatBytes } from '../ui/format';
import { Icon, type IconName } from '../ui/Icon';
import type { Kind, Part } from './flow';
import { counted, formatRate, healthOf, spellLag } from './labels';
import { Spark } from './Spark';

export const iconOf = (kind: Kind): IconName => (kind === 'alert' ? 'bell' : kind);

/** What it is, and how it is doing. */
function linesOf(part: Part): [string, string] {
  const { kind, rows, rate, connector } = part;
  switch (kind) {
    case 'source':
      return [`${connector} source`, rate > 0 && !part.lag ? `${formatRate(rate)}/s · no lag` : spellLag(part)];
    case 'sink':
      return [`${connector} sink`, spellLag(part)];
    case 'view':
      if (part.state === 'building') return ['view', `${Math.floor(100 * Number(part.progress))}% built`];
      return part.materialized ? [part.strategy === 'incremental' ? 'incremental view' : 'recomputed view', formatBytes(part.bytes ?? 0)] : ['plain view', 'run when read'];
    case 'model':
      return [`${part.algorithm} model`, `${counted(rows ?? 0, 'row')} learned`];
    case 'alert':
      return ['alert', part.open_incidents ? counted(part.open_incidents, 'incident') : 'no incidents'];
    default:
      return [kind, `${counted(rows ?? 0, 'row')}${rate > 0 ? ` · ${formatRate(rate)}/s` : ''}`];
  }
}

interface Props {
  part: Part;
  chosen: boolean;
  onChoose: () => void;
  onPoint?: (pointing: boolean) => void;
}

export function Node({ part, chosen, onChoose, onPoint }: Props) {
  const { tone, label } = healthOf(part);
  const [what, how] = linesOf(part);
  const [enter, leave] = [() => onPoint?.(true), () => onPoint?.(false)];
  return (
    <button
      type="button" class={`node ${part.kind} ${tone}`} aria-pressed={chosen} aria-label={`${part.id}: ${label}, ${how}`} title={part.name}
      onClick={onChoose} onMouseEnter={enter} onMouseLeave={leave} onFocus={enter} onBlur={leave}
    >
      {part.rates?.some(Boolean) && <Spark rates={part.rates} />}
      <span class="node-icon"><Icon name={iconOf(part.kind)} size={15} /></span>
      <strong class="clip">{part.name}</strong>
      <span class="dot" />
      <small class="clip">{tone === 'good' ? what : <><b>{label}</b> {part.kind}</>}</small>
      <small class="clip measures">{how}</small>
    </button>
  );
}
