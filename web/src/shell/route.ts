import { Store, useStore } from '../ui/store';

/** The address #/dashboards/sales?x=1 has the page `dashboards`, the item `sales` and one parameter. */
export interface Route {
  page: string;
  item: string;
  params: URLSearchParams;
}

function read(): Route {
  const [, page = '', item = '', query = ''] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this takes a stray percent sign.
  const decoded = new URLSearchParams(`item=${item.replace(/[+&]/g, encodeURIComponent)}`).get('item') ?? '';
  return { page, item: decoded, params: new URLSearchParams(query) };
}

const route = new Store(read());
addEventListener('hashchange', () => route.set(read()));

export const useRoute = () => useStore(route);

/** Spells an address, leaving out empty parameters: href(['query'], { sql }). */
export function href(path: string[], params: Record<string, string | undefined> = {}): string {
  const query = new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []))).toString();
  return `#/${path.map(encodeURIComponent).join('/')}${query && `?${query}`}`;
}

/** With replace, the Back button skips the address that was left. */
export function navigate(address: string, { replace = false } = {}) {
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  route.set(read());
}
