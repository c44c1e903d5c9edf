import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { useLiveSelect } from '../api/hooks';
import { quoteText } from '../api/value';
import { href } from '../shell/route';
import { Button } from '../ui/Button';
import { Card } from '../ui/Page';
import { useSettled } from '../ui/settled';
import { Await } from '../ui/States';
import type { Model } from './model';
import { Anomalies, Arms, Centres, Nodes, Weights } from './Tables';

const mostRows = 500;

/** Past this, listing every key each second would cost the server too much. */
const mostKeys = 200;

interface Props<T> {
  model: Model;
  title: string;
  table: string;
  order: string;
  children: (rows: T[]) => ComponentChildren;
}

/** Follows one model's rows in a table of sys, for one key or for the first few. */
function Listing<T extends { key: string | null }>({ model: { name, keys }, title, table, order, children }: Props<T>) {
  const [typed, setTyped] = useState('');
  const key = useSettled(typed, 300);
  const rows = `SELECT * FROM sys.${table}\nWHERE model = ${quoteText(name)}${key && ` AND key = ${quoteText(key)}`}`;
  const needsKey = !key && (keys ?? 0) > mostKeys && table !== 'model_anomalies';
  const first = `SELECT *, row_number() OVER (ORDER BY ${order}) AS place FROM (${rows}) QUALIFY place <= ${mostRows}`;
  const loaded = useLiveSelect<T & { place: number }>(needsKey ? undefined : first);
  const actions = (
    <>
      {(keys ?? 0) > 1 && <input type="search" aria-label="Show one key" placeholder="Show one key" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />}
      <Button small icon="query" href={href(['query'], { sql: `${rows}\nORDER BY ${order}` })}>Open in Query</Button>
    </>
  );
  if (needsKey) return <Card title={title} actions={actions}><p class="model-note">There are many keys. Type one to see it.</p></Card>;
  return (
    <Card title={title} actions={actions}>
      <Await loaded={loaded}>
        {(found) => found.length === 0 ? <p class="model-note">None{key && ' for that key'}.</p> : (
          <>
            <div class="scrolls model-rows" tabIndex={0}>{children(found.toSorted((a, b) => a.place - b.place))}</div>
            {found.length === mostRows && <p class="model-note">Only the first are shown.</p>}
          </>
        )}
      </Await>
    </Card>
  );
}

export function Learned({ model }: { model: Model }) {
  switch (model.algorithm) {
    case 'kmeans':
      return <Listing model={model} title="Centres" table="model_centres" order="key, cluster, feature">{Centres}</Listing>;
    case 'hoeffding_tree':
      return <Listing model={model} title="Tree" table="model_nodes" order="key, position">{Nodes}</Listing>;
    case 'linear':
      return <Listing model={model} title="Weights" table="model_weights" order="key, feature NULLS FIRST, category">{Weights}</Listing>;
    case 'anomaly':
      return <Listing model={model} title="Latest anomalies" table="model_anomalies" order="row_id DESC">{Anomalies}</Listing>;
    default:
      return <Listing model={model} title="Arms" table="model_arms" order="key, chance_best DESC, arm">{Arms}</Listing>;
  }
}
