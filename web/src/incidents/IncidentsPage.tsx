import './incidents.css';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useLiveSelect } from '../api/hooks';
import { href, useRoute } from '../shell/route';
import { Button } from '../ui/Button';
import { Segments } from '../ui/Controls';
import { formatCount, plural } from '../ui/format';
import { Card, Page } from '../ui/Page';
import { Await, Empty } from '../ui/States';
import { Detail } from './Detail';
import { Feed, feeds } from './Feed';
import { State } from './State';

interface Alert {
  name: string;
  mode: string;
  state: string;
  error: string | null;
  open_incidents: number;
  undelivered: number;
  delivery_error: string | null;
}

const example = `CREATE ALERT too_hot WITH (key = 'sensor') AS
  SELECT sensor, max(value) AS peak FROM readings
  WHERE _time > now() - INTERVAL '5 minutes'
  GROUP BY sensor HAVING peak > 90`;

export function IncidentsPage() {
  const { item } = useRoute();
  const selected = /^\d{1,15}$/.test(item) ? Number(item) : undefined;
  const [shown, setShown] = useState<string>('open');
  const alerts = useLiveSelect<Alert>('SELECT * EXCLUDE (evaluated_at) FROM sys.alerts ORDER BY name');
  const side = useRef<HTMLDivElement>(null);
  const opener = useRef<HTMLElement>(null);
  // The details come after every entry of the list, so the keyboard is taken there and back.
  useLayoutEffect(() => {
    if (selected === undefined) return opener.current?.focus();
    opener.current = document.activeElement as HTMLElement;
    side.current?.focus();
  }, [selected]);
  return (
    <Page title="Incidents" lead="What your alerts have found, and who is on it.">
      <Await loaded={alerts}>
        {(list) => list.length === 0 ? (
          <Card>
            <Empty icon="bell" title="No alerts yet" action={<Button icon="query" href={href(['query'], { sql: example })}>Open this in Query</Button>}>
              An alert watches a SELECT, and opens an incident for each row that enters its result.
              <pre>{example}</pre>
            </Empty>
          </Card>
        ) : (
          <div class="incidents-layout">
            <section class="card" aria-label="Incidents">
              <header class="card-head"><Segments label="Show" choices={feeds} value={shown} onChange={setShown} /></header>
              <Feed feed={feeds.find(({ value }) => value === shown) ?? feeds[0]} selected={selected} />
            </section>
            <div ref={side} tabIndex={-1} class={selected === undefined ? 'incidents-side' : 'incidents-side chosen'}>
              {selected === undefined ? <Alerts alerts={list} /> : <Detail key={selected} id={selected} />}
            </div>
          </div>
        )}
      </Await>
    </Page>
  );
}

function Alerts({ alerts }: { alerts: Alert[] }) {
  return (
    <Card title="Alerts">
      {alerts.map(({ name, mode, state, error, open_incidents, undelivered, delivery_error }) => (
        <div key={name} class="alert-line">
          <div class="row">
            <strong class="clip grow">{name}</strong>
            <span class="muted">{mode === 'event' ? 'events' : `${formatCount(open_incidents)} open`}</span>
            <State state={state} />
          </div>
          {error && <p>{error}</p>}
          {delivery_error && <p>{plural(undelivered, 'notification waits', 'notifications wait')}: {delivery_error}</p>}
        </div>
      ))}
    </Card>
  );
}
