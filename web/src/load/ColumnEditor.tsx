import { commonTypes, type Edits, type Inferred } from './columns';

interface Props {
  columns: Inferred[];
  edits: Edits;
  onChange: (edits: Edits) => void;
}

export function ColumnEditor({ columns, edits, onChange }: Props) {
  return (
    <div class="column-editor">
      {columns.map(({ name, type, field }) => {
        const edit = edits.get(field);
        const set = (part: { name?: string; type?: string }) => onChange(new Map(edits).set(field, { ...edit, ...part }));
        return (
          <div key={field}>
            <input aria-label={`Name of ${field}`} value={edit?.name ?? name} placeholder={name} spellcheck={false} onInput={(event) => set({ name: event.currentTarget.value })} />
            <select aria-label={`Type of ${field}`} value={edit?.type ?? type} onChange={(event) => set({ type: event.currentTarget.value })}>
              {[...new Set([...commonTypes, type, edit?.type ?? type])].map((choice) => <option key={choice}>{choice}</option>)}
            </select>
          </div>
        );
      })}
    </div>
  );
}
