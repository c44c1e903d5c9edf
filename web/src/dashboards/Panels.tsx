import { useState } from 'preact/hooks';
import { useDenial } from '../api/session';
import { href, navigate } from '../shell/route';
import type { MenuItem } from '../ui/Menu';
import { toast, toastError } from '../ui/toast';
import { PanelCard } from './PanelCard';
import { PanelDialog } from './PanelDialog';
import { locate, type Panel, type Seen } from './store';

interface Props {
  panels: Panel[];
  change: (edit: (latest: Panel[]) => Panel[]) => Promise<void>;
}

export function Panels({ panels, change }: Props) {
  const [editing, setEditing] = useState<Seen>();
  const denial = useDenial('write');
  const without = (latest: Panel[], seen: Seen) => latest.toSpliced(locate(latest, seen), 1);

  function move(from: number, to: number) {
    const panel = panels[from];
    if (panel && from !== to) change((latest) => without(latest, { panel, index: from }).toSpliced(to, 0, panel)).catch(toastError);
  }

  async function remove(seen: Seen) {
    await change((latest) => without(latest, seen));
    toast('The panel is removed', { label: 'Undo', run: () => change((latest) => latest.toSpliced(seen.index, 0, seen.panel)).catch(toastError) });
  }

  const itemsOf = (panel: Panel, index: number): MenuItem[] => [
    { label: 'Edit', icon: 'edit', denial, run: () => setEditing({ panel, index }) },
    { label: 'Open in Query', icon: 'query', run: () => navigate(href(['query'], { sql: panel.sql, view: panel.kind, live: '1' })) },
    { label: 'Move earlier', icon: 'left', denial, disabled: index === 0, run: () => move(index, index - 1) },
    { label: 'Move later', icon: 'right', denial, disabled: index === panels.length - 1, run: () => move(index, index + 1) },
    { label: 'Remove', icon: 'trash', denial, run: () => remove({ panel, index }).catch(toastError) },
  ];

  // A panel that moves keeps its key, and so its subscription.
  const keyOf = ({ sql }: Panel, index: number) => `${panels.slice(0, index).filter((other) => other.sql === sql).length} ${sql}`;
  return (
    <div class="panels">
      {panels.map((panel, index) => (
        <PanelCard key={keyOf(panel, index)} panel={panel} index={index} items={itemsOf(panel, index)} onDrop={denial ? undefined : (from) => move(from, index)} />
      ))}
      {editing && (
        <PanelDialog initial={editing.panel} save={(panel) => change((latest) => latest.with(locate(latest, editing), panel))} onClose={() => setEditing(undefined)} />
      )}
    </div>
  );
}
