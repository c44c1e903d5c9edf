import type { Tone } from '../ui/Badge';
import { formatBytes, formatCompact } from '../ui/format';
import type { Part } from './flow';

export function healthOf({ state, error }: Part): { tone: Tone; label: string } {
  if (state === 'paused' || state === 'stopped' || state === 'pending') return { tone: 'warn', label: state };
  if (state === 'retrying' || state === 'failed' || state === 'firing') return { tone: 'bad', label: state };
  if (error) return { tone: 'bad', label: 'error' };
  return state === 'building' || state === 'learning' ? { tone: 'accent', label: state } : { tone: 'good', label: state ?? 'ok' };
}

export const formatRate = (rate: number) => formatCompact(rate < 10 ? Math.ceil(rate * 10) / 10 : Math.round(rate));
export const counted = (n: number, noun: string) => `${formatCompact(n)} ${noun}${n === 1 ? '' : 's'}`;

const lagUnits: Record<string, string> = { kafka: 'message', postgres: 'row', mysql: 'row' };

export function spellLag({ kind, connector, lag }: Part): string {
  if (lag === null) return 'lag unknown';
  if (lag === 0) return 'no lag';
  const unit = kind === 'sink' ? 'commit' : lagUnits[connector ?? ''];
  return `lag ${unit ? counted(lag, unit) : formatBytes(lag)}`;
}
