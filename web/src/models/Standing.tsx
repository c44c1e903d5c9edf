import { quoteName } from '../api/value';
import { figure } from '../chart/figure';
import { href } from '../shell/route';
import { Badge } from '../ui/Badge';
import { Button } from '../ui/Button';
import { formatCount, plural, sentence } from '../ui/format';
import { Card } from '../ui/Page';
import { Notice } from '../ui/States';
import { capital, percent, spellAlgorithm, type Model } from './model';

function figuresOf({ rows, skipped, accuracy, baseline, metric, value, keys }: Model): [string, string | false][] {
  return [
    [baseline === null ? 'Variance explained' : 'Accuracy', accuracy !== null && percent(accuracy)],
    ['Repeating the last label', baseline !== null && percent(baseline)],
    [capital(metric ?? ''), baseline === null && value !== null && figure(value)],
    ['Rows learned', rows !== null && formatCount(rows)],
    ['Rows skipped', skipped !== null && formatCount(skipped)],
    ['Keys', keys !== null && keys > 1 && formatCount(keys)],
  ];
}

/** What a model is, and how it has done in all. */
export function Standing({ model }: { model: Model }) {
  const { name, algorithm, stream, state, usage, error, lag, rows, at_limit } = model;
  const actions = (
    <>
      <Badge tone={state === 'ready' ? 'good' : state === 'failed' ? 'bad' : 'accent'} dot>{state}</Badge>
      {usage && <Button small icon="query" href={href(['query'], { sql: `SELECT *, ${usage} AS answer\nFROM ${quoteName(stream)} LIMIT 100` })}>Try it</Button>}
    </>
  );
  return (
    <Card title={name} actions={actions}>
      <p class="model-usage"><span class="muted">{spellAlgorithm(algorithm)}, learning from {stream}</span><code>{usage}</code></p>
      <dl class="model-figures">{figuresOf(model).map(([label, value]) => value && <div key={label}><dt>{label}</dt><dd>{value}</dd></div>)}</dl>
      {error && <Notice tone="warn">{sentence(error)}</Notice>}
      {state === 'learning' && <Notice>It has {plural(lag ?? 0, 'row')} still to learn. Queries that use it wait for that.</Notice>}
      {state === 'ready' && rows === 0 && <Notice>It has learned no row yet. It skips those that lack a key, a label or a number that it needs.</Notice>}
      {at_limit && <Notice tone="warn">It has met a limit on keys, classes, categories or memory, and leaves out what would pass it.</Notice>}
    </Card>
  );
}
