import { useCallback, useEffect, useState } from 'preact/hooks';
import { asError, type ApiError } from './error';
import type { Loaded } from './hooks';

/** A poll rests this many times as long as it took, so that an open page costs a large database only a small share of its time. */
const restFactor = 8;

/**
 * Calls load, which must come from useCallback or a module, again and again while the page is in sight.
 * The last data stays through errors, and until another load has given its own.
 */
export function usePoll<T>(load: ((signal: AbortSignal) => Promise<T>) | undefined, everyMs = 2000): Loaded<T> {
  const [state, setState] = useState<{ data?: T; error?: ApiError }>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const stopped = new AbortController();
    let timer: ReturnType<typeof setTimeout>;
    async function poll(first: boolean) {
      const started = performance.now();
      try {
        const data = first || !document.hidden ? await load?.(stopped.signal) : undefined;
        if (data !== undefined && !stopped.signal.aborted) setState({ data });
      } catch (thrown) {
        if (!stopped.signal.aborted) setState(({ data }) => ({ data, error: asError(thrown) }));
      }
      const rest = Math.min(30_000, Math.max(everyMs, restFactor * (performance.now() - started)));
      if (!stopped.signal.aborted) timer = setTimeout(() => void poll(false), rest);
    }
    if (load) void poll(true);
    return () => {
      stopped.abort();
      clearTimeout(timer);
    };
  }, [load, everyMs, attempt]);
  return { ...state, reload: useCallback(() => setAttempt((n) => n + 1), []) };
}
