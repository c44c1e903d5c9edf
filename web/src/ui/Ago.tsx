import { formatDuration, formatTime } from './format';
import { Store, useStore } from './store';

const clock = new Store(Date.now());
setInterval(() => clock.set(Date.now()), 1000);

/** The time in milliseconds, renewed each second. */
export const useNow = () => useStore(clock);

/** "3 min ago", with the exact time as its tooltip. */
export function Ago({ time }: { time: string }) {
  const ms = useNow() - Date.parse(time);
  return <time dateTime={time} title={`${formatTime(time)} UTC`}>{ms < 10_000 ? 'just now' : `${formatDuration(ms)} ago`}</time>;
}
