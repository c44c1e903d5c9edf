import { useState } from 'preact/hooks';
import { useAction, useLoad } from '../api/hooks';
import type { Kind } from '../chart/Drawing';
import { href, navigate } from '../shell/route';
import { Button } from '../ui/Button';
import { Field } from '../ui/Controls';
import { Dialog } from '../ui/Dialog';
import { Await, ErrorState } from '../ui/States';
import { toast } from '../ui/toast';
import { changeDashboard, createDashboard, listDashboards } from './store';

export function PinDialog({ sql, kind, onClose }: { sql: string; kind: Kind; onClose: () => void }) {
  const dashboards = useLoad(listDashboards);
  const [title, setTitle] = useState('');
  const [chosen, setChosen] = useState<string>();
  const [newName, setNewName] = useState('');
  const { busy, error, run } = useAction();
  const existing = chosen ?? dashboards.data?.toSorted((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at))[0]?.name ?? '';

  async function pin() {
    const panel = { title: title.trim(), kind, sql };
    const { name } = await (existing ? changeDashboard(existing, ({ panels }) => ({ panels: [...panels, panel] })) : createDashboard(newName.trim(), [panel]));
    toast(`Pinned to ${name}`, { label: 'Open', run: () => navigate(href(['dashboards', name])) });
    onClose();
  }

  return (
    <Dialog
      title="Pin to a dashboard" onClose={onClose} onSubmit={() => run(pin)}
      actions={<Button kind="primary" submit busy={busy} disabled={!dashboards.data}>Pin</Button>}
    >
      <Field label="Title"><input required maxLength={200} value={title} onInput={(event) => setTitle(event.currentTarget.value)} /></Field>
      <Await loaded={dashboards}>
        {(list) => (
          <>
            {list.length > 0 && (
              <Field label="Dashboard">
                <select value={existing} onChange={(event) => setChosen(event.currentTarget.value)}>
                  {list.map(({ name }) => <option key={name} value={name}>{name}</option>)}
                  <option value="">A new one…</option>
                </select>
              </Field>
            )}
            {!existing && (
              <Field label="Name of the new dashboard">
                <input required maxLength={100} value={newName} onInput={(event) => setNewName(event.currentTarget.value)} />
              </Field>
            )}
          </>
        )}
      </Await>
      {error && <ErrorState error={error} />}
    </Dialog>
  );
}
