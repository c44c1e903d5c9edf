import { useMemo, useState } from 'preact/hooks';
import { lineage, type Edge, type Kind, type Part } from './flow';
import { healthOf } from './labels';
import { layOut, nodePx, type Slot } from './layout';
import { Node } from './Node';

const [leastNodePx, mostNodePx, leastGapPx, mostGapPx] = [156, 220, 32, 90];

interface Props {
  parts: Part[];
  edges: Edge[];
  width: number;
  chosen?: string;
  onChoose: (id: string) => void;
}

export function Graph({ parts, edges, width, chosen, onChoose }: Props) {
  const [pointed, setPointed] = useState<string>();
  // Only a change of shape moves anything.
  const shape = JSON.stringify([parts.map(({ id, kind }) => ({ id, kind })), edges, Math.max(1, Math.floor(width / mostNodePx))]);
  const { boxes, routes, columns, height } = useMemo(() => layOut(...(JSON.parse(shape) as Parameters<typeof layOut>)), [shape]);
  const nodeWidth = Math.floor(Math.max(leastNodePx, Math.min(mostNodePx, width / (1.35 * columns - 0.35))));
  const gap = Math.floor(Math.max(leastGapPx, Math.min(mostGapPx, (width - columns * nodeWidth) / Math.max(1, columns - 1))));
  const left = ({ column }: Slot) => column * (nodeWidth + gap);
  const byId = new Map(parts.map((part) => [part.id, part]));
  const focus = [pointed, chosen].find((id) => id !== undefined && byId.has(id));
  const lit = focus === undefined ? undefined : lineage(edges, [focus]);

  function pathOf(slots: Slot[]): string {
    return slots.map((slot, i) => {
      const [x, previous] = [left(slot), slots[i - 1]];
      if (!previous) return `M${x + nodeWidth} ${slot.y}`;
      return `C${x - gap / 2} ${previous.y} ${x - gap / 2} ${slot.y} ${x} ${slot.y}${i < slots.length - 1 ? `h${nodeWidth}` : ''}`;
    }).join('');
  }

  return (
    <div class="scrolls graph-frame">
      <div class="graph" style={{ width: `${columns * (nodeWidth + gap) - gap}px`, height: `${height}px` }}>
        <svg aria-hidden="true">
          {routes.map(({ from, to, slots }) => {
            const ends = [byId.get(from), byId.get(to)] as Part[];
            const blocked = ends.find((end) => (end.kind === 'source' || end.kind === 'sink') && healthOf(end).tone !== 'good');
            const state = blocked ? `blocked ${healthOf(blocked).tone}` : ends.every(({ busy }) => busy) ? 'busy' : '';
            const path = pathOf(slots);
            return (
              <g key={`${from}\n${to}`} class={`edge ${state}${lit && !(lit.has(from) && lit.has(to)) ? ' dim' : ''}`}>
                <path d={path} />
                {state === 'busy' && <path class="drops" d={path} />}
              </g>
            );
          })}
        </svg>
        {[...boxes].sort(([, a], [, b]) => a.column - b.column || a.y - b.y).map(([id, box]) => (
          <div key={id} class={lit && !lit.has(id) ? 'box dim' : 'box'} style={{ left: `${left(box)}px`, top: `${box.y - nodePx / 2}px`, width: `${nodeWidth}px` }}>
            <Node part={byId.get(id) as Part} chosen={id === chosen} onChoose={() => onChoose(id)} onPoint={(on) => setPointed(on ? id : undefined)} />
          </div>
        ))}
      </div>
    </div>
  );
}

const headings: Record<Kind, string> = { source: 'Sources', stream: 'Streams', table: 'Tables', view: 'Views', model: 'Models', sink: 'Sinks', alert: 'Alerts' };

/** The same parts by their kinds, which suits a narrow screen. */
export function Groups({ parts, chosen, onChoose }: Omit<Props, 'edges' | 'width'>) {
  return (
    <div class="groups">
      {Object.entries(headings).filter(([kind]) => parts.some((part) => part.kind === kind)).map(([kind, heading]) => (
        <section key={kind}>
          <h3>{heading}</h3>
          {parts.filter((part) => part.kind === kind).map((part) => <Node key={part.id} part={part} chosen={part.id === chosen} onChoose={() => onChoose(part.id)} />)}
        </section>
      ))}
    </div>
  );
}
