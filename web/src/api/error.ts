export interface Fault {
  code: string;
  message: string;
  hint?: string;
  /** In the SQL, in characters, from 1. */
  line?: number;
  column?: number;
}

/** The server's error, or one with the code `unreachable` if there was no answer. */
export class ApiError extends Error {
  readonly code: string;
  readonly hint: string;
  readonly line?: number;
  readonly column?: number;

  constructor(fault: Fault) {
    super(fault.message);
    this.code = fault.code;
    this.hint = fault.hint ?? '';
    this.line = fault.line;
    this.column = fault.column;
  }

  /** Whether the same request may well succeed in a moment. */
  get passing(): boolean {
    return ['unreachable', 'unavailable', 'busy'].includes(this.code);
  }
}

export const unreachable = () =>
  new ApiError({ code: 'unreachable', message: 'the server does not answer', hint: 'check that freshet serve is running' });

export function asError(thrown: unknown): ApiError {
  return thrown instanceof ApiError ? thrown : new ApiError({ code: 'internal', message: thrown instanceof Error ? thrown.message : String(thrown) });
}

/** Reads a failed answer's body, which a proxy may have written. */
export function readError(status: number, body: string): ApiError {
  try {
    return new ApiError((JSON.parse(body) as { error: Fault }).error);
  } catch {
    return status >= 502 ? unreachable() : new ApiError({ code: 'internal', message: `the answer has the status ${status}, and is not Freshet's` });
  }
}
