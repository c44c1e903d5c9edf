import type { Completion, CompletionContext, CompletionResult, CompletionSource } from '@codemirror/autocomplete';
import { SQLDialect } from '@codemirror/lang-sql';
import { syntaxTree } from '@codemirror/language';
import { columnsOf, shortType, spellName, spellRelation, type Relation } from './schema';

const keywords = `select from where group by all having order limit offset as on using join left right full inner cross asof natural union except intersect
  distinct with and or not in is null true false like ilike between case when then else end cast over partition rows range preceding following
  unbounded current filter qualify window asc desc nulls exists values interval exclude replace pivot unpivot at version rollup cube
  create drop alter stream streams table tables materialized view views alert alerts model models source sources sink sinks token tokens if cascade primary key add
  column rename to set reset insert into update delete revert commit commits preview explain purge retry rejects undrop acknowledge resolve
  show describe verify compact pause resume`;
const types = 'boolean tinyint smallint integer int bigint hugeint ubigint float double decimal text varchar blob uuid date time timestamp timestamptz json';
const functions = `predict choose count count_if sum avg min max arg_min arg_max first last median quantile_cont approx_quantile approx_count_distinct stddev list
  string_agg time_bucket date_trunc date_diff now strftime epoch round abs floor ceil greatest least coalesce nullif lower upper length contains
  starts_with regexp_matches regexp_extract split_part json_extract_string unnest row_number rank lag lead`;

const words = (list: string) => list.split(/\s+/);

export const dialect = SQLDialect.define({
  keywords: words(keywords).join(' '), types, builtin: words(functions).join(' '), doubleDollarQuotedStrings: true,
});

const vocabulary: Completion[] = [
  ...words(keywords).map((word) => ({ label: word.toUpperCase(), boost: -1 })),
  ...words(types).map((word) => ({ label: word.toUpperCase(), detail: 'type', boost: -2 })),
  ...words(functions).map((label) => ({ label, detail: 'function' })),
];

const streamColumns: Completion[] = ['_id', '_commit', '_time', '_extra'].map((label) => ({ label, detail: 'of every stream' }));

async function columnOptions(relations: Relation[]): Promise<Completion[]> {
  const columns = (await Promise.all(relations.slice(0, 20).map(columnsOf))).flat();
  const own = columns.map(({ name, type }) => ({ label: name, apply: spellName(name), detail: shortType(type).toLowerCase(), boost: 2 }));
  return relations.some(({ kind }) => kind === 'stream') ? [...own, ...streamColumns] : own;
}

/** Offers relations after FROM and its like, and elsewhere also keywords and the columns of the relations that the text names. */
export function completions(relations: () => Relation[]): CompletionSource {
  return async (context: CompletionContext): Promise<CompletionResult | null> => {
    const word = context.matchBefore(/[\p{L}\p{N}_.]*/u)!;
    const inText = /String|Comment|QuotedIdentifier/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name);
    if (inText || /^\d/.test(word.text) || (word.text === '' && !context.explicit)) return null;
    const text = context.state.doc.toString().toLowerCase();
    const names = relations().map((relation) => ({ label: relation.name, apply: spellRelation(relation), detail: relation.kind, boost: relation.kind === 'system' ? 0 : 1 }));
    if (/\b(from|join|into|describe|update|purge)\s+$/.test(text.slice(Math.max(0, word.from - 40), word.from)) || /^sys\./i.test(word.text)) {
      return { from: word.from, options: names };
    }
    const tokens = new Set(text.match(/"(?:[^"]|"")*"|sys\.\w+|[\p{L}\p{N}_]+/gu)?.map((token) => token.replace(/^"|"$/g, '').replaceAll('""', '"')));
    const mentioned = relations().filter(({ name }) => tokens.has(name.toLowerCase()));
    const dot = word.text.lastIndexOf('.');
    if (dot < 0) return { from: word.from, options: [...(await columnOptions(mentioned)), ...names, ...vocabulary] };
    const named = mentioned.filter(({ name }) => name.toLowerCase() === word.text.slice(0, dot).toLowerCase());
    return { from: word.from + dot + 1, options: await columnOptions(named.length > 0 ? named : mentioned) };
  };
}
