import { useState } from 'preact/hooks';
import { sql } from '../api/client';
import { useAction, useLiveSelect } from '../api/hooks';
import { useDenial } from '../api/session';
import { quoteText, text, type Value } from '../api/value';
import { href } from '../shell/route';
import { Button } from '../ui/Button';
import { Field } from '../ui/Controls';
import { formatTime } from '../ui/format';
import { Card } from '../ui/Page';
import { Await, Empty, ErrorState } from '../ui/States';
import { toast } from '../ui/toast';
import { State } from './State';

export interface Transition {
  id: number;
  alert: string;
  key: string | null;
  state: string;
  row: Record<string, Value> | null;
  changed_at: string;
  author: string;
  note: string | null;
}

export function Detail({ id }: { id: number }) {
  const trail = useLiveSelect<Transition>(`FROM sys.incident_events WHERE id = ${id}`);
  const incident = useLiveSelect<{ state: string; text: string; row: Transition['row'] }>(`FROM sys.incidents WHERE id = ${id}`).data?.[0];
  const close = <Button small kind="quiet" icon="close" label="Close the incident's details" href={href(['incidents'])} />;
  return (
    <Card title={`Incident ${id}`} actions={close}>
      <Await loaded={trail}>
        {(transitions) => {
          const last = transitions.at(-1);
          if (!last) return <Empty icon="search" title="There is no such incident">Its alert may have been dropped.</Empty>;
          return (
            <div class="incident">
              <section>
                <div class="row"><State state={incident?.state ?? last.state} /><span class="muted">{last.alert}</span></div>
                {incident && <h2>{incident.text}</h2>}
                <dl class="facts">
                  {Object.entries(incident?.row ?? last.row ?? {}).map(([name, value]) => (
                    <div key={name}><dt>{name}</dt><dd class="mono">{value === null ? 'NULL' : text(value)}</dd></div>
                  ))}
                </dl>
              </section>
              {incident && incident.state !== 'resolved' && <Handle id={id} state={incident.state} />}
              <section>
                <h3>Audit trail</h3>
                <ol class="trail">
                  {transitions.map(({ state, changed_at, author, note }, i) => (
                    <li key={i} class={state}>
                      <div class="row"><strong>{state}</strong><span class="muted grow">by {author}</span><time class="muted">{formatTime(changed_at)}</time></div>
                      {note && <blockquote>{note}</blockquote>}
                    </li>
                  ))}
                </ol>
              </section>
            </div>
          );
        }}
      </Await>
    </Card>
  );
}

function Handle({ id, state }: { id: number; state: string }) {
  const [note, setNote] = useState('');
  const { busy, error, run } = useAction();
  const denial = useDenial('write');
  const handle = (verb: 'ACKNOWLEDGE' | 'RESOLVE') => run(async () => {
    await sql(`${verb} ALERT ${id}${note.trim() && ` WITH (note = ${quoteText(note.trim())})`}`);
    setNote('');
    toast(`Incident ${id} is ${verb.toLowerCase()}d`);
  });
  if (denial) return <section class="muted">You cannot acknowledge or resolve it. {denial}.</section>;
  return (
    <section>
      <Field label="Note"><textarea rows={2} placeholder="What you found, or what you did" value={note} onInput={(event) => setNote(event.currentTarget.value)} /></Field>
      <div class="row">
        {state === 'firing' && <Button kind="primary" disabled={busy} onClick={() => handle('ACKNOWLEDGE')}>Acknowledge</Button>}
        <Button icon="check" disabled={busy} onClick={() => handle('RESOLVE')}>Resolve</Button>
      </div>
      {error && <ErrorState error={error} />}
    </section>
  );
}
