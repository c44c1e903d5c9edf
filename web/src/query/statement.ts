import { subscribe } from '../api/channel';
import { outerWords } from '../api/clauses';
import { request } from '../api/client';
import { ApiError, asError } from '../api/error';
import { parseJSON, type Result } from '../api/value';

/** For a query with no LIMIT of its own. */
export const maxRows = 50_000;
const maxAnswerBytes = 64 << 20;

/** The text without its closing semicolons, if it looks like one SELECT. */
export function asQuery(text: string): string | undefined {
  const words = outerWords(text);
  while (words.at(-1)?.text === ';') words.pop();
  const isQuery = ['SELECT', 'FROM', 'WITH', 'VALUES', 'PIVOT', 'UNPIVOT', '('].includes(words[0]?.text ?? '');
  return isQuery && !words.some((word) => word.text === ';') ? text.slice(0, words.at(-1)?.end) : undefined;
}

/** Asks for one row more than is shown, which tells whether there are more. */
function limited(text: string): string {
  const query = asQuery(text);
  return query === undefined || outerWords(query).some((word) => ['LIMIT', 'FETCH'].includes(word.text)) ? text : `${query}\nLIMIT ${maxRows + 1}`;
}

export interface Answer extends Result {
  cut?: boolean;
  ms?: number;
}

const trimmed = (text: string, result: Result): Answer =>
  limited(text) !== text && result.rows.length > maxRows ? { ...result, rows: result.rows.slice(0, maxRows), cut: true } : result;

async function send(text: string, signal: AbortSignal): Promise<Result> {
  const response = await request('v1/sql', { method: 'POST', body: JSON.stringify({ sql: text }), signal });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let json = '';
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    if ((json += piece.value).length <= maxAnswerBytes) continue;
    await reader.cancel();
    throw new ApiError({ code: 'too_large', message: 'the result is too large to show', hint: 'lower its LIMIT, or select fewer columns' });
  }
  return parseJSON(json);
}

/** Runs any statements. Only the user's own press of Run may lead here. */
export async function execute(text: string, signal: AbortSignal): Promise<Answer> {
  const began = performance.now();
  const result = await send(limited(text), signal).catch((thrown: unknown) => {
    // The error should be about the user's text, and not about the LIMIT.
    if (limited(text) !== text && asError(thrown).code === 'syntax_error') return send(text, signal);
    throw thrown;
  });
  return { ...trimmed(text, result), ms: performance.now() - began };
}

/** Runs a link's SQL as a subscription, which the server refuses for anything but one SELECT. */
export function peek(text: string, signal: AbortSignal): Promise<Answer | undefined> {
  return new Promise((resolve) => {
    const stop = subscribe(limited(text), { snapshot: (result) => finish(trimmed(text, result)), change: () => undefined, error: () => finish() });
    function finish(answer?: Answer) {
      stop();
      resolve(answer);
    }
    signal.addEventListener('abort', () => finish());
  });
}

/** Saves all the rows, with formulas escaped by the server. As a subquery, text that ran once cannot change anything by running again. */
export async function exportCSV(query: string, name: string) {
  const response = await request('v1/sql', { method: 'POST', body: `FROM (\n${query}\n)`, headers: { Accept: 'text/csv' } });
  const link = document.createElement('a');
  // Excel takes a file without a byte-order mark for its local encoding.
  link.href = URL.createObjectURL(new Blob(['\uFEFF', await response.blob()], { type: 'text/csv' }));
  link.download = `${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Where an error's line and column are in the text, in UTF-16 units. */
export function offsetOf(text: string, { line, column }: ApiError): number | undefined {
  if (!line || !column) return undefined;
  const lines = text.split('\n');
  const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? '')].slice(0, column - 1).join('')];
  return before.join('\n').length;
}
