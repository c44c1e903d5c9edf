import { quoteText } from '../api/value';

export const fields = ['stream', 'tag', 'origin', 'author'] as const;
export type Field = (typeof fields)[number];

/** The tag is searched for, and the others must be equal. An empty one lets every commit through. */
export type Filter = Record<Field, string>;

/** Commits that exist already: no later one can join it. */
export interface Selection {
  first: number;
  last: number;
  /** Conditions on sys.commits. */
  terms: string[];
  /** Names its one commit by number, as a revert must be named to be undone. */
  single?: 'commit' | 'revert';
}

export const labelOf = (field: Field, value: string | null) => value ?? `no ${field}`;

export function among(field: Field, values: (string | null)[]): string {
  const texts = values.filter((value) => value !== null).map(quoteText);
  const tests = texts.length === 0 ? [] : [texts.length === 1 ? `${field} = ${texts.join()}` : `${field} IN (${texts.join(', ')})`];
  if (values.includes(null)) tests.push(`${field} IS NULL`);
  return tests.length > 1 ? `(${tests.join(' OR ')})` : tests[0] ?? 'false';
}

export function termsOf(filter: Filter): string[] {
  return fields.filter((field) => filter[field]).map((field) =>
    field === 'tag' ? `contains(lower(tag), lower(${quoteText(filter.tag)}))` : among(field, [filter[field]]));
}

export const one = (commit: number, single: 'commit' | 'revert'): Selection => ({ first: commit, last: commit, terms: [], single });

export function conditionOf({ first, last, terms }: Selection): string {
  return [...new Set(terms), first > 1 ? `commit BETWEEN ${first} AND ${last}` : `commit <= ${last}`].join(' AND ');
}

export function statementOf(selection: Selection): string {
  if (selection.single) return `REVERT COMMIT ${selection.first}`;
  return selection.terms.length > 0 ? `REVERT COMMITS WHERE ${conditionOf(selection)}` : `REVERT COMMITS ${selection.first} TO ${selection.last}`;
}
