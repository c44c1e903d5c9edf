const formats = new Map([
  ['csv', 'csv'], ['tsv', 'csv'], ['txt', 'csv'], ['json', 'json'], ['jsonl', 'json'], ['ndjson', 'json'],
  ['parquet', 'parquet'], ['avro', 'avro'], ['logfmt', 'logfmt'],
]);

/** As much as the server infers from. */
export const trialBytes = 8 << 20;

/** What a file's name says of it, by the rules of freshet load. */
export function describeFile(fileName: string) {
  const [, stem = '', extension = '', packing] = /^([^]*?)(?:\.(?!(?:gz|zst)$)([a-z]+))?(?:\.(gz|zst))?$/.exec(fileName.toLowerCase()) ?? [];
  return {
    format: formats.get(extension) ?? '',
    compression: packing && (packing === 'gz' ? 'gzip' : 'zstd'),
    stream: stem.replace(/[^\p{L}\p{N}]+/gu, '_').replace(/^_|_$/g, '').replace(/^(?=\d|$)/, 'data_').slice(0, 60),
  };
}

/** The first lines of a large text file, so that each trial need not send it all. Other files cannot be cut. */
export async function trialPart(file: File, format: string | undefined): Promise<Blob> {
  if (file.size <= 2 * trialBytes || describeFile(file.name).compression || format === 'parquet' || format === 'avro') return file;
  const head = new Uint8Array(await file.slice(0, trialBytes + 1).arrayBuffer());
  const end = head.lastIndexOf(0x0a, trialBytes - 1) + 1;
  if (end < trialBytes / 2) return file;
  // In UTF-16LE a zero completes the line feed.
  return file.slice(0, end % 2 === 1 && head[end] === 0 ? end + 1 : end);
}
