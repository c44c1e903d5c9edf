import { useState } from 'preact/hooks';
import { useSelect } from '../api/hooks';
import { useDenial } from '../api/session';
import { Button } from '../ui/Button';
import { Field, Segments } from '../ui/Controls';
import { Card } from '../ui/Page';
import { ErrorState, Loading, Notice } from '../ui/States';
import { ColumnEditor } from './ColumnEditor';
import { describeFile } from './file';
import { Findings } from './Findings';
import { FormatOptions } from './FormatOptions';
import { Storing } from './Storing';
import { useTrial, type Plan } from './trial';

const targets = [{ value: 'new', label: 'A new stream' }, { value: 'existing', label: 'An existing one' }];

export function Setup({ file }: { file: File }) {
  const denial = useDenial('admin');
  const named = describeFile(file.name);
  const [plan, setPlan] = useState<Plan>({ file, options: { format: named.format }, stream: denial ? '' : named.stream, create: !denial, edits: new Map() });
  const [storing, setStoring] = useState<[string, string][]>();
  const streams = useSelect<{ name: string }>('SELECT name FROM sys.streams ORDER BY name').data ?? [];
  const stream = plan.create ? plan.stream.trim() : plan.stream;
  const { data: trial, error, reload, shown, taken } = useTrial({ ...plan, stream });
  const set = (part: Partial<Plan>) => setPlan({ ...plan, ...part });
  const appendTo = (name: string) => set({ create: false, stream: streams.find((other) => other.name.toLowerCase() === name.toLowerCase())?.name ?? '' });

  if (storing) return <Storing file={file} stream={stream} params={storing} onBack={() => setStoring(undefined)} />;
  return (
    <div class="load-setup">
      <div class="stack">
        <Card title="Load into">
          <div class="stack padded">
            <Segments
              label="Load into" choices={targets} value={plan.create ? 'new' : 'existing'}
              onChange={(target) => (target === 'new' ? set({ create: true, stream: named.stream }) : appendTo(stream))}
            />
            {plan.create ? (
              <Field label="Stream"><input value={plan.stream} spellcheck={false} onInput={(event) => set({ stream: event.currentTarget.value })} /></Field>
            ) : (
              <Field label="Stream or table">
                <select value={plan.stream} onChange={(event) => set({ stream: event.currentTarget.value })}>
                  <option value="">Choose…</option>
                  {streams.map(({ name }) => <option key={name} value={name}>{name}</option>)}
                </select>
              </Field>
            )}
            {taken && <Notice tone="warn">{stream} exists. Choose another name, or append to it.</Notice>}
            {plan.create && denial && <Notice tone="warn">{denial}. You can append to an existing stream.</Notice>}
            <Button
              kind="primary" icon="upload" denial={plan.create && !taken ? denial : undefined} disabled={!trial?.receipt.rows}
              onClick={() => setStoring(trial?.params)}
            >
              {plan.create && !taken ? 'Create and load' : 'Append'}
            </Button>
          </div>
        </Card>
        <Card title="How to read it"><div class="padded"><FormatOptions options={plan.options} onChange={(options) => set({ options })} /></div></Card>
      </div>
      <div class="stack">
        {plan.create && shown.inferred.length > 0 && (
          <Card title="Columns"><ColumnEditor columns={shown.inferred} edits={plan.edits} onChange={(edits) => set({ edits })} /></Card>
        )}
        {!stream ? <Notice>Say where the rows go, to see how they would be read.</Notice>
          : error ? <ErrorState error={error} onRetry={error.code === 'interrupted' ? reload : undefined} />
          : shown.trial ? <div class="stack findings" aria-busy={!trial}><Findings trial={shown.trial} /></div>
          : <Loading />}
      </div>
    </div>
  );
}
