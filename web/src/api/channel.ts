// A browser has six connections to a host for all its tabs. So a tab's subscriptions share one, which a hidden tab gives up.
import { request } from './client';
import { ApiError, asError, type Fault } from './error';
import { readEvents, type ServerEvent } from './events';
import { parseJSON, type Column, type Result, type Row } from './value';

export interface Change {
  columns?: Column[];
  added: Row[];
  removed: Row[];
  commit: number;
}

export interface Subscriber {
  /** Comes first, and again after each reconnection. */
  snapshot(result: Result): void;
  change(change: Change): void;
  /** Ends the subscription, unless the error is a passing one. */
  error(error: ApiError): void;
}

interface Subscription {
  sql: string;
  subscriber: Subscriber;
}

const retryMs = 2000;
/** The server sends a heartbeat every 15 seconds. */
const silenceMs = 45_000;

export const tooLarge = () =>
  new ApiError({ code: 'too_large', message: 'the result is too large to follow here', hint: 'aggregate it, or add ORDER BY and LIMIT' });

const subscriptions = new Set<Subscription>();
let connection: AbortController | undefined;
let timer: number | undefined;

/** Follows a query. The server takes nothing but one SELECT here, so SQL from a link or a panel is safe. */
export function subscribe(sql: string, subscriber: Subscriber): () => void {
  const subscription = { sql, subscriber };
  subscriptions.add(subscription);
  reconnectIn(10);
  return () => {
    if (subscriptions.delete(subscription)) reconnectIn(10);
  };
}

function reconnectIn(ms: number) {
  clearTimeout(timer);
  timer = window.setTimeout(() => void connect(), ms);
}

document.addEventListener('visibilitychange', () => reconnectIn(0));

async function connect() {
  connection?.abort();
  if (subscriptions.size === 0 || document.hidden) return;
  const own = (connection = new AbortController());
  const sent = [...subscriptions];
  const watchdog = () => window.setTimeout(() => own.signal.aborted || reconnectIn(0), silenceMs);
  let silence = watchdog();
  try {
    const body = JSON.stringify({ queries: sent.map(({ sql }) => sql) });
    const response = await request('v1/subscribe', { method: 'POST', body, signal: own.signal });
    for await (const event of readEvents(response.body!)) {
      clearTimeout(silence);
      silence = watchdog();
      const subscription = sent[event.query];
      if (subscription && subscriptions.has(subscription) && !own.signal.aborted) deliver(subscription, event);
    }
  } catch (thrown) {
    // Anything else is a broken connection, and the next attempt tells whether the server is gone.
    if (thrown instanceof ApiError && !own.signal.aborted) sent.forEach((subscription) => fail(subscription, thrown));
  }
  clearTimeout(silence);
  if (own.signal.aborted) return;
  own.abort();
  reconnectIn(retryMs);
}

function deliver(subscription: Subscription, { kind, data, commit }: ServerEvent) {
  try {
    if (data === undefined) throw tooLarge();
    if (kind === 'error') throw new ApiError(parseJSON<{ error: Fault }>(data).error);
    if (kind === 'snapshot') subscription.subscriber.snapshot({ ...parseJSON<Result>(data), commit });
    if (kind === 'change') subscription.subscriber.change({ ...parseJSON<Change>(data), commit });
  } catch (thrown) {
    fail(subscription, asError(thrown));
    if (kind !== 'error' || asError(thrown).passing) reconnectIn(retryMs);
  }
}

function fail(subscription: Subscription, error: ApiError) {
  if (!subscriptions.has(subscription)) return;
  if (!error.passing) subscriptions.delete(subscription);
  subscription.subscriber.error(error);
}
