import { ApiError, readError } from '../api/error';
import { authorization, signOut } from '../api/session';
import { parseJSON, type Column, type Row } from '../api/value';

export interface Receipt {
  commit: number | null;
  rows: number;
  duplicates: number;
  rejected: number;
  errors: { line: number; column?: string; cause: string }[];
  skipped?: boolean;
  definition?: string;
  sample?: { columns: Column[]; rows: Row[] };
}

export interface Upload {
  stream: string;
  body: Blob;
  compression?: string;
  params: [string, string][];
  signal: AbortSignal;
  onProgress?: (share: number) => void;
}

const broken = () => new ApiError({
  code: 'interrupted',
  message: 'the upload did not finish',
  hint: 'the server may be down, or the file may have changed since you chose it. Trying again is safe, as a file is stored only once',
});

/** Writes a file, through XMLHttpRequest since fetch does not report progress. A file with no good row has a receipt too. */
export function upload({ stream, body, compression, params, signal, onProgress }: Upload): Promise<Receipt> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open('POST', `v1/streams/${encodeURIComponent(stream)}?${new URLSearchParams([...params, ['unlimited', 'true']]).toString()}`);
    const headers = { ...authorization(), 'Content-Type': 'application/octet-stream', 'Content-Encoding': compression ?? 'identity' };
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onerror = request.onabort = () => reject(broken());
    request.onload = () => {
      if (request.status === 401) signOut();
      const answer = request.getResponseHeader('Content-Type') === 'application/json' ? parseJSON<Partial<Receipt>>(request.responseText) : {};
      if (answer.errors) resolve(answer as Receipt);
      else reject(readError(request.status, request.responseText));
    };
    signal.addEventListener('abort', () => request.abort());
    request.send(body);
  });
}
