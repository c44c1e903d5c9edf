import { useCallback, useEffect, useMemo, useState } from 'preact/hooks';
import { useStore } from '../ui/store';
import { select } from './client';
import { asError, type ApiError } from './error';
import { follow } from './follow';
import { reachable } from './session';
import { records, type Result, type Value } from './value';

/** Neither data nor error means that it is loading. After a passing error the last data stays. */
export interface Loaded<T> {
  data?: T;
  error?: ApiError;
  reload: () => void;
}

type Producer<T> = (show: (data: T) => void, fail: (error: ApiError) => void) => () => void;

/** Runs a producer for as long as it stays the same function, and never shows what another produced. */
function useProducer<T>(produce: Producer<T> | undefined): Loaded<T> {
  const [state, setState] = useState<{ from?: Producer<T>; data?: T; error?: ApiError }>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(
    () => produce?.(
      (data) => setState({ from: produce, data }),
      (error) => setState((old) => ({ from: produce, error, data: error.passing && old.from === produce ? old.data : undefined })),
    ),
    [produce, attempt],
  );
  const reload = useCallback(() => setAttempt((n) => n + 1), []);
  return state.from === produce ? { data: state.data, error: state.error, reload } : { reload };
}

/** Calls load, which must come from useCallback or a module, and again when a lost server returns. */
export function useLoad<T>(load: ((signal: AbortSignal) => Promise<T>) | undefined): Loaded<T> {
  const loaded = useProducer(useMemo<Producer<T> | undefined>(() => load && ((show, fail) => {
    const stopped = new AbortController();
    load(stopped.signal).then(
      (data) => stopped.signal.aborted || show(data),
      (thrown: unknown) => stopped.signal.aborted || fail(asError(thrown)),
    );
    return () => stopped.abort();
  }), [load]));
  const returned = useStore(reachable) && loaded.error?.code === 'unreachable';
  const { reload } = loaded;
  useEffect(() => {
    if (returned) reload();
  }, [returned, reload]);
  return loaded;
}

/** Runs a query once, and gives its rows as objects. */
export function useSelect<T>(query: string | undefined, params: (string | number | boolean | null)[] = []): Loaded<T[]> {
  const spelled = JSON.stringify(params);
  return useLoad(useMemo(
    () => query === undefined ? undefined : (signal: AbortSignal) => select<T>(query, JSON.parse(spelled) as Value[], signal),
    [query, spelled],
  ));
}

/** Follows a SELECT. It can have no parameters: use quoteText and quoteName. */
export function useLive(query: string | undefined): Loaded<Result> {
  return useProducer(useMemo<Producer<Result> | undefined>(
    () => query === undefined ? undefined : (show, fail) => follow(query, show, fail),
    [query],
  ));
}

/** Follows a SELECT, and gives its rows as objects. */
export function useLiveSelect<T>(query: string | undefined): Loaded<T[]> {
  const { data, ...rest } = useLive(query);
  return { ...rest, data: useMemo(() => data && records<T>(data), [data]) };
}

/** State for a button or a form: run gives whether the work succeeded. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<boolean> {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
      return true;
    } catch (thrown) {
      setState({ busy: false, error: asError(thrown) });
      return false;
    }
  }
  return { ...state, run };
}
