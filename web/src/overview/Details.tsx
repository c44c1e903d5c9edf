import { useCallback } from 'preact/hooks';
import { sql } from '../api/client';
import { useAction, useLoad } from '../api/hooks';
import { useDenial } from '../api/session';
import { quoteName, text } from '../api/value';
import { href } from '../shell/route';
import { Badge } from '../ui/Badge';
import { Button } from '../ui/Button';
import { formatBytes, formatCount, formatTime, sentence } from '../ui/format';
import { Icon } from '../ui/Icon';
import { Await, ErrorState } from '../ui/States';
import type { Edge, Flow, Part } from './flow';
import { formatRate, healthOf, spellLag } from './labels';
import { iconOf } from './Node';
import { Spark } from './Spark';

interface Props {
  part: Part;
  flow: Flow;
  onChoose: (id: string) => void;
  onChange: () => void;
}

function factsOf(part: Part): [string, string | false | 0 | null | undefined][] {
  const count = (n: number | null) => n !== null && formatCount(Number(n));
  const moves = part.kind === 'source' || part.kind === 'sink';
  return [
    ['Connector', part.connector],
    ['Kept', part.kind === 'view' && (!part.materialized ? 'not at all: it is run when read' : part.strategy === 'incremental' ? 'incrementally' : 'partly: a read goes back to raw rows')],
    [{ source: 'Rows read', sink: 'Rows sent', model: 'Rows learned' }[part.kind as string] ?? 'Rows', count(part.rows)],
    ['Rate', (moves || !!part.rates) && `${formatRate(part.rate)} rows/s`],
    ['Lag', moves && spellLag(part).replace(/^lag /, '')],
    ['Rejected lately', part.rejected && count(part.rejected)],
    ['Reverted rows', part.reverted_rows && count(part.reverted_rows)],
    ['Deleted rows', part.deleted_rows && count(part.deleted_rows)],
    ['Size', part.bytes && formatBytes(part.bytes)],
    ['Open incidents', count(part.open_incidents)],
    ['Undelivered', part.undelivered && count(part.undelivered)],
    ['Evaluated', part.evaluated_at && `${formatTime(part.evaluated_at)} UTC`],
  ];
}

export function Details({ part, flow, onChoose, onChange }: Props) {
  const { kind, name, error } = part;
  const { tone, label } = healthOf(part);
  const neighbours = (title: string, near: keyof Edge, far: keyof Edge) => {
    const others = flow.parts.filter(({ id }) => flow.edges.some((edge) => edge[near] === part.id && edge[far] === id));
    return others.length > 0 && (
      <div class="neighbours" role="group" aria-label={title}>
        <h3>{title}</h3>
        {others.map((other) => <button key={other.id} type="button" onClick={() => onChoose(other.id)}><Icon name={iconOf(other.kind)} size={14} /><span class="clip">{other.name}</span></button>)}
      </div>
    );
  };
  return (
    <div class="stack details">
      <div class="row">
        <Badge tone={tone} dot>{label}</Badge>
        <span class="grow" />
        {(kind === 'stream' || kind === 'table' || kind === 'view') && (
          <Button small icon="query" href={href(['query'], { sql: `SELECT * FROM ${quoteName(name)} LIMIT 100` })}>Query</Button>
        )}
        {(kind === 'stream' || kind === 'table') && <Button small icon="history" href={href(['history'], { stream: name })}>History</Button>}
        {kind === 'source' && <Button small icon="history" href={href(['history'], { origin: part.id })}>History</Button>}
        {kind === 'model' && <Button small icon="model" href={href(['models', name])}>Model</Button>}
        {kind === 'alert' && <Button small icon="bell" href={href(['incidents'])}>Incidents</Button>}
      </div>
      {error && <div class="notice bad"><Icon name="warning" /><div>{sentence(error)}</div></div>}
      {(kind === 'source' || kind === 'sink') && <Pause part={part} onChange={onChange} />}
      {part.rates?.some(Boolean) && <div class="rates"><Spark rates={part.rates} /><small class="muted">The last two minutes</small></div>}
      <dl class="facts">{factsOf(part).map(([fact, value]) => !!value && <div key={fact}><dt>{fact}</dt><dd>{value}</dd></div>)}</dl>
      {neighbours('Reads from', 'to', 'from')}
      {neighbours('Feeds', 'from', 'to')}
      <Definition part={part} />
    </div>
  );
}

function Pause({ part: { kind, name, state }, onChange }: { part: Part; onChange: () => void }) {
  const { run, busy, error } = useAction();
  const denial = useDenial('admin');
  const paused = state === 'paused';
  const toggle = () => run(() => sql(`ALTER ${kind} ${quoteName(name)} ${paused ? 'RESUME' : 'PAUSE'}`)).then(onChange);
  return (
    <>
      <div class="pause">
        <Button kind={paused ? 'primary' : 'plain'} icon={paused ? 'play' : 'pause'} busy={busy} denial={denial} onClick={toggle}>{paused ? 'Resume' : 'Pause'}</Button>
        <small class="muted">{denial ? `${denial}.` : paused ? 'It goes on from its place.' : 'It will keep its place.'}</small>
      </div>
      {error && <ErrorState error={error} />}
    </>
  );
}

function Definition({ part: { kind, name, state } }: { part: Part }) {
  // Those of connectors and alerts may hold credentials, so the server shows them to administrators only.
  const guarded = kind === 'source' || kind === 'sink' || kind === 'alert';
  const denial = useDenial(guarded ? 'admin' : 'read');
  const load = useCallback(
    async (signal: AbortSignal) => text((await sql(`SHOW CREATE ${kind} ${quoteName(name)}`, [], signal)).rows[0]?.at(-1)),
    [kind, name],
  );
  const reason = denial ?? (state === 'building' ? 'It is shown once the view is built' : undefined);
  const loaded = useLoad(reason ? undefined : load);
  return (
    <div class="definition">
      <h3>Definition</h3>
      {reason ? <small class="muted">{reason}.</small> : <Await loaded={loaded}>{(statement) => <pre>{statement}</pre>}</Await>}
    </div>
  );
}
