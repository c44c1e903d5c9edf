const whole = new Intl.NumberFormat('en-US');
const short = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

/** 12,345 */
export const formatCount = (n: number) => whole.format(n);

/** 12.3K */
export const formatCompact = (n: number) => short.format(n);

/** 1 row, 2 rows */
export const plural = (n: number, noun: string, nouns = `${noun}s`) => `${formatCount(n)} ${n === 1 ? noun : nouns}`;

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} days`;
}

/** 2026-03-04 15:06:00. The console shows every time in UTC, as the server does. */
export const formatTime = (time: string | number) => new Date(time).toISOString().slice(0, 19).replace('T', ' ');

/** Makes a sentence of one of the server's messages. */
export const sentence = (message: string) => message.charAt(0).toUpperCase() + message.slice(1) + (/[.?!]$/.test(message) ? '' : '.');
