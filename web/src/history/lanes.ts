import { select, sql } from '../api/client';
import { records } from '../api/value';
import { day, during, second, stepFor, type Range, type Span } from './scale';
import { among, conditionOf, fields, termsOf, type Field, type Filter, type Selection } from './selection';

const mostLanes = 16;
const mostTags = 14;
const mostChoices = 100;

/** The commits in sight that have one value of a field. */
export interface Facet {
  field: Field;
  value: string | null;
  commits: number;
  live: number;
  rows: number;
  first: number;
  last: number;
  /** How many values the field has. */
  values: number;
}

/** Commits that are drawn as one block. */
export interface Cell {
  /** Reverts are in lane -1. */
  lane: number;
  bucket: number;
  /** An index of Lanes.tags, or -1. */
  tag: number;
  live: boolean;
  selected: boolean;
  commits: number;
  rows: number;
  deletes: number;
  first: number;
  last: number;
}

/** What the timeline draws. Its size follows the screen's, however many commits there are. */
export interface Lanes extends Span {
  head: number;
  by: Field;
  /** The filter's conditions. */
  terms: string[];
  step: number;
  buckets: number;
  facets: Facet[];
  lanes: Facet[];
  tags: Facet[];
  cells: Cell[];
}

export interface Wanted {
  range: Range;
  by: Field;
  filter: Filter;
  selection?: Selection;
  buckets: number;
}

interface Extent {
  first: number | null;
  last: number | null;
  now: number;
}

function spanOf(range: Range, { first, last, now }: Extent): Span {
  if (typeof range === 'object') return range;
  if (typeof range === 'number') return { from: now - range, to: now };
  const to = (last ?? now) + 1;
  const from = Math.max(first ?? now, range === 'all' ? -Infinity : to - day);
  return { from: Math.min(from, to - second / 100), to };
}

const totals = 'count(*) AS commits, sum("rows") AS "rows", min(commit) AS first, max(commit) AS last';

function facetsQuery(where: string): string {
  return `SELECT *, count(*) OVER (PARTITION BY field) AS "values" FROM (
      SELECT CASE ${fields.map((field) => `WHEN grouping(${field}) = 0 THEN '${field}'`).join(' ')} END AS field,
        coalesce(${fields.join(', ')}) AS value, count(*) FILTER (live) AS live, ${totals}
      FROM sys.commits WHERE ${where} GROUP BY GROUPING SETS (${fields.join(', ')}))
    QUALIFY row_number() OVER (PARTITION BY field ORDER BY if(field = 'tag', last, "rows") DESC, value) <= ${mostChoices}
    ORDER BY if(field = 'tag', last, "rows") DESC, value`;
}

function indexIn(field: Field, facets: Facet[]): string {
  return `CASE WHEN false THEN 0 ${facets.map(({ value }, i) => `WHEN ${among(field, [value])} THEN ${i}`).join(' ')} ELSE -1 END`;
}

export async function loadLanes({ range, by, filter, selection, buckets: most }: Wanted, signal: AbortSignal): Promise<Lanes> {
  const terms = termsOf(filter);
  const extent = await sql(
    `SELECT epoch_us(min(committed_at)) AS first, epoch_us(max(committed_at)) AS last, epoch_us(now()) AS now FROM sys.commits
     WHERE ${typeof range === 'string' ? ['true', ...terms].join(' AND ') : 'commit = 0'}`, [], signal);
  const asked = spanOf(range, records<Extent>(extent)[0] as Extent);
  // Buckets lie on multiples of their length, so bars keep their heights as time goes by.
  const step = stepFor(asked, most);
  const span = { from: Math.floor(asked.from / step) * step, to: Math.ceil(asked.to / step) * step };
  const inSight = `${during(span)} AND commit <= ${extent.commit}`;
  const writes = ["kind <> 'revert'", ...terms].join(' AND ');

  const facets = await select<Facet>(facetsQuery(`${inSight} AND ${writes}`), [], signal);
  const top = (field: Field, count: number) => facets.filter((facet) => facet.field === field).slice(0, count);
  const byAge = (a: Facet, b: Facet) => a.first - b.first;
  const byName = (a: Facet, b: Facet) => (a.value ?? '\uffff').localeCompare(b.value ?? '\uffff');
  const lanes = top(by, mostLanes).sort(by === 'tag' ? byAge : byName);
  const tags = top('tag', mostChoices).filter(({ value }) => value !== null).slice(0, mostTags).sort(byAge);

  const cells = await select<Cell>(
    `SELECT if(kind = 'revert', -1, ${indexIn(by, lanes)}) AS lane, (epoch_us(committed_at) - ${span.from}) // ${step} AS bucket,
       ${indexIn('tag', tags)} AS tag, live, coalesce(${selection ? conditionOf(selection) : 'false'}, false) AS selected,
       count(*) FILTER (kind = 'delete') AS deletes, ${totals}
     FROM sys.commits WHERE ${inSight} AND (kind = 'revert' OR ${writes} AND ${among(by, lanes.map(({ value }) => value))})
     GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 4 DESC, 3, 5`, [], signal);
  return { ...span, head: extent.commit, by, terms, step, buckets: (span.to - span.from) / step, facets, lanes, tags, cells };
}

export const colourOf = (tag: number) => `var(--series-${tag < 0 ? 8 : (tag % 7) + 1})`;
