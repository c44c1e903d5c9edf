/** A row of sys.models. Its counts are null if it has failed. */
export interface Model {
  name: string;
  algorithm: string;
  stream: string;
  rows: number | null;
  skipped: number | null;
  accuracy: number | null;
  baseline: number | null;
  metric: string | null;
  value: number | null;
  keys: number | null;
  at_limit: boolean | null;
  lag: number | null;
  state: string;
  usage: string | null;
  error: string | null;
}

const names: Record<string, string> = { kmeans: 'k-means', hoeffding_tree: 'Hoeffding tree', linear: 'Linear model', anomaly: 'Anomaly detector', bandit: 'Bandit' };

export const spellAlgorithm = (algorithm: string) => names[algorithm] ?? algorithm;

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export const capital = (words: string) => words.charAt(0).toUpperCase() + words.slice(1);
