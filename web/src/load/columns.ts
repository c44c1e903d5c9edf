import { quoteName, quoteText } from '../api/value';

export interface Inferred {
  name: string;
  type: string;
  /** The name in the file. */
  field: string;
}

/** What the user changed, by field, so that it outlasts a change of options. */
export type Edits = ReadonlyMap<string, { name?: string; type?: string }>;

export const commonTypes = ['TEXT', 'BIGINT', 'INTEGER', 'DOUBLE', 'DECIMAL(18,2)', 'DECIMAL(18,6)', 'BOOLEAN', 'TIMESTAMPTZ', 'TIMESTAMP', 'DATE', 'TIME', 'UUID', 'JSON', 'BLOB'];

const columnLine = /^ {2}(?:"((?:[^"]|"")*)"|(\S+)) (.+?)(?: NOT NULL)?(?: WITH \(field = '((?:[^']|'')*)'\))?,?$/gm;

/** Reads the CREATE STREAM that the server inferred, which has a line for each column. */
export function readDefinition(definition: string): Inferred[] {
  return [...definition.matchAll(columnLine)].map(([, quoted, bare, type = '', field]) => {
    const name = bare ?? quoted?.replaceAll('""', '"') ?? '';
    return { name, type, field: field?.replaceAll("''", "'") ?? name };
  });
}

export function spellColumns(columns: Inferred[], edits: Edits): string {
  return columns.map((column) => {
    const edit = edits.get(column.field);
    const name = edit?.name?.trim() || column.name;
    return `${quoteName(name)} ${edit?.type ?? column.type}${name === column.field ? '' : ` WITH (field = ${quoteText(column.field)})`}`;
  }).join(', ');
}
