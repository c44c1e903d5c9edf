import type { ComponentChildren } from 'preact';
import { href } from '../shell/route';
import { Badge } from '../ui/Badge';
import { formatBytes, formatCompact, formatCount, sentence } from '../ui/format';
import { Icon } from '../ui/Icon';
import { present, type Flow, type Part } from './flow';
import { counted, formatRate, healthOf } from './labels';
import { iconOf } from './Node';
import { Spark } from './Spark';

interface TileProps {
  label: string;
  value: string;
  note: string;
  link?: string;
  alarming?: boolean;
  children?: ComponentChildren;
}

function Tile({ label, value, note, link, alarming, children }: TileProps) {
  const content = <>{children}<h3>{label}</h3><strong class={alarming ? 'alarming' : ''}>{value}</strong><small>{note}</small></>;
  return link ? <a class="card figure-tile" href={link}>{content}</a> : <div class="card figure-tile">{content}</div>;
}

export function Tiles({ flow: { parts, rates, commitRates, rejected } }: { flow: Flow }) {
  const total = (of: Part[], field: 'rows' | 'bytes' | 'open_incidents') => of.reduce((sum, part) => sum + (part[field] ?? 0), 0);
  const stored = parts.filter(({ kind }) => kind === 'stream' || kind === 'table');
  const alerts = parts.filter(({ kind }) => kind === 'alert');
  const incidents = total(alerts, 'open_incidents');
  return (
    <div class="figure-tiles">
      <Tile label="Rows a second" value={formatRate(present(rates))} note={`${formatRate(present(commitRates))} commits/s`} link={href(['history'])}>
        <Spark rates={rates} />
      </Tile>
      <Tile label="Live rows" value={formatCompact(total(stored, 'rows'))} note={`${formatBytes(total(parts, 'bytes'))} with views`} />
      <Tile label="Open incidents" value={formatCount(incidents)} alarming={incidents > 0} note={`from ${counted(alerts.length, 'alert')}`} link={href(['incidents'])} />
      <Tile label="Rejected rows" value={formatCompact(rejected)} alarming={rejected > 0} note="in the last two minutes" link={href(['rejects'])} />
    </div>
  );
}

/** What has an error, which in a large graph might be out of sight. */
export function Troubles({ parts, onChoose }: { parts: Part[]; onChoose: (id: string) => void }) {
  const troubled = parts.filter(({ error, state }) => error && state !== 'paused');
  if (troubled.length === 0) return null;
  return (
    <section class="card troubles" aria-label="Needs attention">
      {troubled.map((part) => (
        <button key={part.id} type="button" onClick={() => onChoose(part.id)}>
          <Icon name={iconOf(part.kind)} /><strong class="clip">{part.name}</strong><Badge tone="bad">{healthOf(part).label}</Badge>
          <span class="clip grow muted">{sentence(part.error ?? '')}</span>
        </button>
      ))}
    </section>
  );
}
