import { Store } from '../ui/store';

export type Preference = 'system' | 'light' | 'dark';

const key = 'freshet.theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

export const preference = new Store((localStorage.getItem(key) ?? 'system') as Preference);
/** The theme in force, for what is drawn on a canvas. */
export const theme = new Store('light');

function apply() {
  const system = systemIsDark.matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = preference.value === 'system' ? system : preference.value;
  theme.set(document.documentElement.dataset.theme);
}

export function prefer(choice: Preference) {
  localStorage.setItem(key, choice);
  preference.set(choice);
  apply();
}

systemIsDark.addEventListener('change', apply);
apply();
