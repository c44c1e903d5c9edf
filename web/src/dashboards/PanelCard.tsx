import { useState } from 'preact/hooks';
import { useLive } from '../api/hooks';
import { Drawing } from '../chart/Drawing';
import { Badge } from '../ui/Badge';
import { Menu, type MenuItem } from '../ui/Menu';
import { Await } from '../ui/States';
import { widthOf, type Panel } from './store';

const dragType = 'application/x-freshet-panel';

interface Props {
  panel: Panel;
  index: number;
  items: MenuItem[];
  /** Given the index of the panel that was dropped on this one. Without it, panels stay put. */
  onDrop?: (from: number) => void;
}

export function PanelCard({ panel, index, items, onDrop }: Props) {
  const live = useLive(panel.sql);
  const [target, setTarget] = useState(false);
  const title = panel.title || 'Untitled';

  function hover(event: DragEvent) {
    if (!event.dataTransfer?.types.includes(dragType)) return;
    event.preventDefault();
    setTarget(true);
  }

  function drop(event: DragEvent) {
    event.preventDefault();
    setTarget(false);
    onDrop?.(Number(event.dataTransfer?.getData(dragType)));
  }

  return (
    <section
      class={`card panel as-${panel.kind} width-${widthOf(panel)}${target ? ' target' : ''}`} aria-label={title}
      onDragOver={hover} onDragLeave={() => setTarget(false)} onDrop={drop}
    >
      <header>
        <h2 class="clip grow" title={title} draggable={!!onDrop} onDragStart={(event) => event.dataTransfer?.setData(dragType, String(index))}>{title}</h2>
        {live.data && live.error && <Badge tone="warn">Stale</Badge>}
        <Menu label={`Actions for ${title}`} items={items} />
      </header>
      <div class="panel-body"><Await loaded={live}>{(result) => <Drawing kind={panel.kind} result={result} />}</Await></div>
    </section>
  );
}
