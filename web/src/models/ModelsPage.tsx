import './models.css';
import { useLiveSelect } from '../api/hooks';
import { href, useRoute } from '../shell/route';
import { Button } from '../ui/Button';
import { formatCompact } from '../ui/format';
import { Card, Page } from '../ui/Page';
import { Await, Empty } from '../ui/States';
import { Learned } from './Learned';
import { percent, spellAlgorithm, type Model } from './model';
import { Progress } from './Progress';
import { Standing } from './Standing';

const example = `CREATE MODEL segments FROM visits
  WITH (algorithm = 'kmeans', k = 4, features = 'pages,spend')`;

export function ModelsPage() {
  const wanted = useRoute().item.toLowerCase();
  const loaded = useLiveSelect<Model>('SELECT * FROM sys.models');
  const models = loaded.data?.toSorted((a, b) => a.name.localeCompare(b.name)) ?? [];
  const chosen = models.find(({ name }) => name.toLowerCase() === wanted) ?? models[0];
  return (
    <Page title="Models" lead="What has been learned from your streams, and how well it predicts.">
      <Await loaded={loaded}>
        {() => !chosen ? (
          <Card>
            <Empty icon="model" title="No models yet" action={<Button icon="query" href={href(['query'], { sql: example })}>Open this in Query</Button>}>
              A model learns from each row of a stream. It can find segments, predict, spot anomalies or choose the variant that wins.
              <pre>{example}</pre>
            </Empty>
          </Card>
        ) : (
          <div class="models-layout">
            <nav class="card" aria-label="Models">
              {models.map(({ name, algorithm, accuracy, rows, state }) => (
                <a key={name} href={href(['models', name])} aria-current={name === chosen.name}>
                  <strong class="clip">{name}</strong>
                  <span class="numeric">{state !== 'ready' ? state : accuracy === null ? '' : percent(accuracy)}</span>
                  <small class="clip">{spellAlgorithm(algorithm)} · {formatCompact(rows ?? 0)} rows</small>
                </a>
              ))}
            </nav>
            <div key={chosen.name} class="model-detail">
              <Standing model={chosen} />
              {chosen.state === 'ready' && !!chosen.rows && <><Progress model={chosen} /><Learned model={chosen} /></>}
            </div>
          </div>
        )}
      </Await>
    </Page>
  );
}
