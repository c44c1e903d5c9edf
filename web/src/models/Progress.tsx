import { useState } from 'preact/hooks';
import { useLive } from '../api/hooks';
import { quoteName, quoteText } from '../api/value';
import { Drawing } from '../chart/Drawing';
import { Segments } from '../ui/Controls';
import { Card } from '../ui/Page';
import { Await } from '../ui/States';
import { capital, type Model } from './model';

const axes = [{ value: 'rows', label: 'By rows' }, { value: 'committed_at', label: 'By time' }];

function measuresOf({ accuracy, baseline, metric }: Model): [title: string, columns: string] {
  if (baseline !== null) return ['Accuracy', '100 * avg(accuracy) AS "right, %", 100 * avg(baseline) AS "repeating the last label, %"'];
  if (accuracy !== null) return ['Variance explained', '100 * avg(accuracy) AS "explained, %"'];
  return [capital(metric ?? ''), `avg(value) AS ${quoteName(metric ?? 'value')}`];
}

/** Each point is a run of rows, which were judged before they were learned. */
export function Progress({ model }: { model: Model }) {
  const [axis, setAxis] = useState('rows');
  const [title, columns] = measuresOf(model);
  const history = useLive(`SELECT ${quoteName(axis)}, ${columns} FROM sys.model_history WHERE model = ${quoteText(model.name)} GROUP BY ALL`);
  return (
    <Card title={`${title} over time`} actions={<Segments label="Axis" choices={axes} value={axis} onChange={setAxis} />}>
      <div class="model-chart"><Await loaded={history}>{(result) => <Drawing kind="line" result={result} />}</Await></div>
    </Card>
  );
}
