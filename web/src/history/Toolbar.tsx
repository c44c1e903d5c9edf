import { Button } from '../ui/Button';
import { Segments } from '../ui/Controls';
import { formatCompact, formatCount } from '../ui/format';
import { colourOf, type Lanes } from './lanes';
import { day, hour, minute, panned, zoomed, type Range } from './scale';
import { among, fields, termsOf, type Field, type Filter, type Selection } from './selection';

const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

interface FiltersProps {
  data?: Lanes;
  by: Field;
  filter: Filter;
  onChange: (change: Partial<Filter> & { by?: Field }) => void;
}

export function Filters({ data, by, filter, onChange }: FiltersProps) {
  const choices = (field: Field) => data?.facets.flatMap((facet) => (facet.field === field && facet.value !== null ? [facet.value] : [])) ?? [];
  const known = fields.filter((field) => field !== 'author' || by === field || filter.author || choices(field).length > 0);
  return (
    <div class="row history-filters">
      <small class="muted">Lanes by</small>
      <Segments label="Lanes" choices={known.map((value) => ({ value, label: capital(value) }))} value={by} onChange={(field) => onChange({ by: field })} />
      <span class="grow" />
      {known.filter((field) => field !== 'tag').map((field) => (
        <select key={field} aria-label={`Filter by ${field}`} value={filter[field]} onChange={(event) => onChange({ [field]: event.currentTarget.value })}>
          <option value="">Every {field}</option>
          {[...new Set([filter[field], ...choices(field)])].filter(Boolean).sort().map((value) => <option key={value} value={value}>{value}</option>)}
        </select>
      ))}
      <input type="search" aria-label="Find a tag" placeholder="Find a tag" value={filter.tag} onInput={(event) => onChange({ tag: event.currentTarget.value })} />
    </div>
  );
}

const presets: Record<string, Range> = { '5 min': 5 * minute, '1 h': hour, '7 days': 7 * day, Latest: 'latest', All: 'all' };

export function Ranges({ data, range, onChange }: { data?: Lanes; range: Range; onChange: (range: Range) => void }) {
  const span = typeof range === 'object' ? range : data;
  return (
    <>
      <Segments
        label="Time range" choices={Object.keys(presets).map((label) => ({ value: label, label }))}
        value={Object.keys(presets).find((label) => presets[label] === range) ?? ''} onChange={(label) => onChange(presets[label] ?? 'latest')}
      />
      <span class="zoom">
        <Button small kind="quiet" icon="left" label="Earlier" onClick={() => span && onChange(panned(span, -0.5))} />
        <Button small kind="quiet" icon="minus" label="Zoom out" onClick={() => span && onChange(zoomed(span, 2))} />
        <Button small kind="quiet" icon="plus" label="Zoom in" onClick={() => span && onChange(zoomed(span, 0.5))} />
        <Button small kind="quiet" icon="right" label="Later" onClick={() => span && onChange(panned(span, 0.5))} />
      </span>
    </>
  );
}

interface TagsProps {
  data: Lanes;
  filter: Filter;
  selection?: Selection;
  onSelect: (selection: Selection | undefined) => void;
}

/** The legend. A tag selects all its commits, in sight or not, since half of a bad deploy is no use to revert. */
export function Tags({ data, filter, selection, onSelect }: TagsProps) {
  const all = data.facets.filter(({ field }) => field === 'tag');
  const unlisted = (all[0]?.values ?? 0) - data.tags.length - all.filter(({ value }) => value === null).length;
  const hiddenLanes = (data.lanes[0]?.values ?? 0) - data.lanes.length;
  return (
    <div class="row chips" role="group" aria-label="Tags">
      {data.tags.map(({ value, rows, live }, i) => {
        const terms = [among('tag', [value]), ...termsOf({ ...filter, tag: '' })];
        const pressed = selection?.first === 1 && selection.terms.join() === terms.join();
        return (
          <button
            key={value} type="button" class={live > 0 ? 'chip' : 'chip reverted'} aria-pressed={pressed} title="Select every commit with this tag"
            onClick={() => onSelect(pressed ? undefined : { first: 1, last: data.head, terms })}
          >
            <span class="swatch" style={{ color: colourOf(i) }} /><span class="clip">{value}</span>
            <small>{live > 0 ? formatCompact(rows) : 'reverted'}</small>
          </button>
        );
      })}
      {unlisted > 0 && <small class="muted">and {formatCount(unlisted)} more: find one by its name</small>}
      {hiddenLanes > 0 && <small class="muted">{formatCount(hiddenLanes)} more lanes are left out: filter to see them</small>}
      <span class="grow" />
      {data.cells.some(({ live, lane }) => !live && lane >= 0) && <small class="muted"><span class="swatch hatched" />reverted</small>}
      {data.cells.some(({ lane }) => lane < 0) && <small class="muted"><span class="swatch diamond" />a revert</small>}
    </div>
  );
}
