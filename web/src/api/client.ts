import { readError, unreachable } from './error';
import { authorization, identity, reachable, signOut, type Identity } from './session';
import { parseJSON, records, toJSON, type Result, type Value } from './value';

interface Request extends RequestInit {
  headers?: Record<string, string>;
}

/** Sends a request with the token, and throws an ApiError unless it succeeds. The path has no leading slash. */
export async function request(path: string, init: Request = {}): Promise<Response> {
  const response = await fetch(path, { ...init, headers: { ...authorization(), ...init.headers } }).catch((thrown: unknown) => {
    if (init.signal?.aborted) throw thrown;
    reachable.set(false);
    throw unreachable();
  });
  const error = response.ok ? undefined : readError(response.status, await response.text());
  reachable.set(error?.code !== 'unreachable');
  if (response.status === 401) signOut();
  if (error) throw error;
  return response;
}

/** Runs statements, with $1, $2... taken from params. */
export async function sql(statements: string, params: Value[] = [], signal?: AbortSignal): Promise<Result> {
  const response = await request('v1/sql', { method: 'POST', body: toJSON({ sql: statements, params }), signal });
  return parseJSON(await response.text());
}

/** Runs a query, and gives its rows as objects. */
export async function select<T>(query: string, params: Value[] = [], signal?: AbortSignal): Promise<T[]> {
  return records(await sql(query, params, signal));
}

export async function whoami(token?: string): Promise<Identity> {
  const response = await request('v1/whoami', { headers: authorization(token) });
  return (await response.json()) as Identity;
}

export async function identify() {
  identity.set(await whoami());
}
