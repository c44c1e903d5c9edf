import { request } from '../api/client';
import { ApiError, asError } from '../api/error';
import type { Kind } from '../chart/Drawing';

export interface Panel {
  title: string;
  kind: Kind;
  sql: string;
  /** In quarters of the page. */
  width?: number;
}

export interface Dashboard {
  name: string;
  version: string;
  panels: Panel[];
}

export interface Summary {
  name: string;
  updated_at: string;
  author: string;
  panels: number;
}

const attempts = 3;

export const widthOf = ({ width, kind }: Panel) => width ?? (kind === 'number' ? 1 : 2);

async function call<T>(path: string, init?: Omit<RequestInit, 'headers'>): Promise<T> {
  return (await request(`v1/dashboards${path}`, { cache: 'no-store', ...init })).json() as Promise<T>;
}

function pathOf(name: string): string {
  // A browser would take these for steps in the address.
  if (/^\.{0,2}$/.test(name)) throw new ApiError({ code: 'invalid', message: 'a dashboard needs a name' });
  return `/${encodeURIComponent(name)}`;
}

const put = (name: string, dashboard: Partial<Dashboard>) => call<Dashboard>(pathOf(name), { method: 'PUT', body: JSON.stringify(dashboard) });

export const listDashboards = async (signal: AbortSignal) => (await call<{ dashboards: Summary[] }>('', { signal })).dashboards;
export const readDashboard = async (name: string, signal?: AbortSignal) => call<Dashboard>(pathOf(name), { signal });
export const createDashboard = (name: string, panels: Panel[] = []) => put(name, { panels });
export const deleteDashboard = ({ name, version }: Dashboard) => call<Dashboard>(`${pathOf(name)}?version=${version}`, { method: 'DELETE' });

/** Applies a change to the latest version, so that what others did meanwhile is kept. */
export async function changeDashboard(name: string, change: (latest: Dashboard) => Partial<Dashboard>): Promise<Dashboard> {
  for (let attempt = 1; ; attempt++) {
    const latest = await readDashboard(name);
    const changed = { ...latest, ...change(latest) };
    try {
      return await put(name, changed);
    } catch (thrown) {
      if (attempt === attempts || asError(thrown).code !== 'conflict') throw thrown;
    }
  }
}

/** A panel as the user saw it. */
export interface Seen {
  panel: Panel;
  index: number;
}

/** Finds a panel in a later version, or refuses if somebody has changed it. */
export function locate(panels: Panel[], { panel, index }: Seen): number {
  const same = (other?: Panel) => JSON.stringify(other) === JSON.stringify(panel);
  const found = same(panels[index]) ? index : panels.findIndex(same);
  if (found >= 0) return found;
  throw new ApiError({ code: 'conflict', message: 'somebody else has changed or removed this panel', hint: 'nothing was saved: look at their version first' });
}
