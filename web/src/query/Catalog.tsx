import { useCallback, useState } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { Button } from '../ui/Button';
import { Icon } from '../ui/Icon';
import { columnsOf, shortType, type Relation } from './schema';

const sections = [['stream', 'Streams'], ['table', 'Tables'], ['view', 'Views'], ['system', 'System']] as const;

interface Props {
  relations: Relation[];
  onPick: (relation: Relation) => void;
}

export function Catalog({ relations, onPick }: Props) {
  const [filter, setFilter] = useState('');
  const matching = relations.filter(({ name }) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  return (
    <aside class="card catalog" aria-label="Streams and views">
      <input type="search" placeholder="Find a stream or view" aria-label="Find a stream or view" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} />
      <div class="scrolls">
        {sections.map(([kind, title]) => {
          const own = matching.filter((relation) => relation.kind === kind);
          return own.length > 0 && (
            <section key={kind}>
              <h3>{title}</h3>
              {own.map((relation) => <Entry key={relation.name} relation={relation} onPick={() => onPick(relation)} />)}
            </section>
          );
        })}
        {filter && matching.length === 0 && <p class="muted padded">No name has that in it.</p>}
      </div>
    </aside>
  );
}

function Entry({ relation, onPick }: { relation: Relation; onPick: () => void }) {
  const [open, setOpen] = useState(false);
  const load = useCallback(() => columnsOf(relation), [relation]);
  const columns = useLoad(open ? load : undefined).data;
  return (
    <>
      <div class="catalog-entry">
        <button type="button" aria-expanded={open} title={relation.name} onClick={() => setOpen(!open)}>
          <Icon name={relation.kind === 'system' ? 'info' : relation.kind} size={14} />
          <span class="clip">{relation.name}</span>
        </button>
        <Button small kind="quiet" icon="play" label={`Show rows of ${relation.name}`} onClick={onPick} />
      </div>
      {columns && (
        <ul>
          {columns.map(({ name, type }) => <li key={name}><span class="clip" title={name}>{name}</span><span class="clip">{shortType(type).toLowerCase()}</span></li>)}
        </ul>
      )}
    </>
  );
}
