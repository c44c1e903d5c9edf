import { useEffect, useState } from 'preact/hooks';
import { asError, type ApiError } from '../api/error';
import { useLive } from '../api/hooks';
import { asQuery, execute, peek, type Answer } from './statement';

/** One press of Run, or one opened link. */
export interface Run {
  sql: string;
  /** Where the SQL begins in the editor. */
  from: number;
  mode: 'pressed' | 'linked' | 'live';
}

export interface Outcome {
  running: boolean;
  answer?: Answer;
  error?: ApiError;
}

/** Sends each run exactly once: unlike a load, it is never repeated after a lost connection. */
export function useOutcome(run: Run | undefined): Outcome {
  const live = useLive(run?.mode === 'live' ? run.sql : undefined);
  const [last, setLast] = useState<{ run: Run; answer?: Answer; error?: ApiError }>();
  const { reload } = live;
  useEffect(() => {
    if (!run) return;
    if (run.mode === 'live') return reload();
    const stopped = new AbortController();
    const answer = run.mode === 'pressed' ? execute(run.sql, stopped.signal) : asQuery(run.sql) ? peek(run.sql, stopped.signal) : Promise.resolve(undefined);
    answer.then(
      (answer) => stopped.signal.aborted || setLast({ run, answer }),
      (thrown: unknown) => stopped.signal.aborted || setLast({ run, error: asError(thrown) }),
    );
    return () => stopped.abort();
  }, [run, reload]);
  if (run?.mode === 'live') return { running: !live.data && !live.error, answer: live.data, error: live.error };
  return run && last?.run === run ? { running: false, ...last } : { running: !!run };
}
