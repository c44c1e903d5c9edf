export interface ServerEvent {
  /** The query's place in the request. */
  query: number;
  commit: number;
  kind: string;
  /** Undefined if it is too large to keep. */
  data?: string;
}

const maxEventCharacters = 32 << 20;

function readEvent(block: string): Required<ServerEvent> {
  const fields = new Map(block.split('\n').map((line) => [line.slice(0, line.indexOf(':')), line.slice(line.indexOf(':') + 2)]));
  return { query: Number(fields.get('query')), commit: Number(fields.get('id')), kind: fields.get('event') ?? '', data: fields.get('data') ?? '' };
}

/** Gives the events of POST /v1/subscribe, and its heartbeats with no kind. It ends after one that is too large. */
export async function* readEvents(body: ReadableStream<BufferSource>): AsyncGenerator<ServerEvent> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let block = '';
  let afterNewline = false;
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    // Only the new piece is searched, or a large snapshot would take quadratic time.
    for (const [i, part] of piece.value.split('\n').entries()) {
      if (i > 0 && afterNewline) {
        yield readEvent(block);
        block = '';
      } else if (i > 0) {
        block += '\n';
      }
      afterNewline = part === '' && (i > 0 || afterNewline);
      block += part;
    }
    if (block.length > maxEventCharacters) {
      yield { ...readEvent(block.slice(0, 100)), data: undefined };
      return;
    }
  }
}
