const token = /--.*|\/\*[^]*?\*\/|[eE]'(?:[^'\\]|\\[^]|'')*'|'[^']*'|"[^"]*"|(\$(?:[a-zA-Z_]\w*)?\$)[^]*?\1|[\p{L}\p{N}_]+|\S/gu;

export interface Word {
  /** In capitals. */
  text: string;
  end: number;
}

/** The tokens of SQL that are outside all parentheses and comments. Nothing that matters for safety may rest on this. */
export function outerWords(sql: string): Word[] {
  const words: Word[] = [];
  let depth = 0;
  for (const { 0: text, index } of sql.matchAll(token)) {
    if (text === ')') depth--;
    if (depth === 0 && !/^(--|\/\*)/.test(text)) words.push({ text: text.toUpperCase(), end: index + text.length });
    if (text === '(') depth++;
  }
  return words;
}

export const isOrdered = (sql: string) => outerWords(sql).some(({ text }) => text === 'ORDER');
