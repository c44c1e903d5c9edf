import { select } from '../api/client';
import { quoteName, type Column } from '../api/value';

export interface Relation {
  name: string;
  kind: 'stream' | 'table' | 'view' | 'system';
}

const reserved = new Set(`all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check collate
  collation column concurrently constraint create cross default deferrable desc describe distinct do else end except false fetch for foreign freeze from full
  glob grant group having ilike in initially inner intersect into is isnull join lambda lateral leading left like limit natural not notnull null offset on
  only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning right select semi show similar some
  summarize symmetric table tablesample then to trailing true union unique unpack unpivot using variadic verbose when where window with`.split(/\s+/));

/** Quotes a name only if it must. */
export const spellName = (name: string) => (/^[a-z_]\w*$/i.test(name) && !reserved.has(name.toLowerCase()) ? name : quoteName(name));

export const spellRelation = ({ name, kind }: Relation) => (kind === 'system' ? name : spellName(name));

export const shortType = (type: string) => type.replace('TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ').replace('VARCHAR', 'TEXT');

export async function listRelations(signal: AbortSignal): Promise<Relation[]> {
  const [own, system] = await Promise.all([
    select<Relation>("SELECT name, kind FROM sys.streams UNION ALL SELECT name, 'view' FROM sys.views ORDER BY name", [], signal),
    select<{ name: string }>('SHOW SYSTEM TABLES', [], signal),
  ]);
  return [...own, ...system.map(({ name }): Relation => ({ name: `sys.${name}`, kind: 'system' }))];
}

const described = new WeakMap<Relation, Promise<Column[]>>();

/** Asks once for each listing of a relation. A broken view has no columns. */
export function columnsOf(relation: Relation): Promise<Column[]> {
  const source = relation.kind === 'system' ? relation.name : quoteName(relation.name);
  const columns = described.get(relation) ?? select<Column>(`DESCRIBE SELECT * FROM ${source}`).catch(() => {
    described.delete(relation);
    return [];
  });
  described.set(relation, columns);
  return columns;
}
