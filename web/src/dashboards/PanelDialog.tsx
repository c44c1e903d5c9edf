import { useState } from 'preact/hooks';
import { useAction, useLive, useLoad } from '../api/hooks';
import { Drawing, kinds } from '../chart/Drawing';
import { Editor } from '../query/Editor';
import { listRelations } from '../query/schema';
import { offsetOf } from '../query/statement';
import { Button } from '../ui/Button';
import { Field, Segments } from '../ui/Controls';
import { Dialog } from '../ui/Dialog';
import { useSettled } from '../ui/settled';
import { Await, ErrorState } from '../ui/States';
import { widthOf, type Panel } from './store';

const widths = ['Quarter', 'Half', 'Wide', 'Full'].map((label, i) => ({ value: String(i + 1), label }));
const typingPauseMs = 700;

interface Props {
  initial?: Panel;
  save: (panel: Panel) => Promise<unknown>;
  onClose: () => void;
}

export function PanelDialog({ initial, save, onClose }: Props) {
  const [panel, setPanel] = useState<Panel>(initial ?? { title: '', kind: 'table', sql: '' });
  const previewed = useSettled(panel.sql, typingPauseMs);
  const relations = useLoad(listRelations).data ?? [];
  const preview = useLive(previewed.trim() ? previewed : undefined);
  const { busy, error, run } = useAction();
  const set = (part: Partial<Panel>) => setPanel((old) => ({ ...old, ...part }));
  const offset = preview.error && previewed === panel.sql ? offsetOf(previewed, preview.error) : undefined;
  return (
    <Dialog
      title={initial ? 'Edit the panel' : 'Add a panel'} wide onClose={onClose} onSubmit={async () => (await run(() => save(panel))) && onClose()}
      actions={<Button kind="primary" submit busy={busy} disabled={!panel.sql.trim()}>Save</Button>}
    >
      <Field label="Title"><input required maxLength={200} value={panel.title} onInput={(event) => set({ title: event.currentTarget.value })} /></Field>
      <div class="card composer">
        <Editor
          text={panel.sql} relations={relations} onChange={(sql) => set({ sql })} onRun={preview.reload}
          mark={offset === undefined ? undefined : { offset, message: preview.error?.message ?? '' }}
        />
      </div>
      <div class="row panel-choices">
        <Segments label="Show as" choices={kinds} value={panel.kind} onChange={(kind) => set({ kind })} />
        <Segments label="Width" choices={widths} value={String(widthOf(panel))} onChange={(width) => set({ width: Number(width) })} />
      </div>
      <div class="card panel-preview">
        {previewed.trim()
          ? <Await loaded={preview}>{(result) => <Drawing kind={panel.kind} result={result} />}</Await>
          : <p class="undrawn">The result of your SELECT shows here.</p>}
      </div>
      {error && <ErrorState error={error} />}
    </Dialog>
  );
}
