import { Store, useStore } from '../ui/store';

export type Role = 'read' | 'write' | 'admin';

export interface Identity {
  name: string;
  role: Role;
  /** The server has no tokens. */
  open: boolean;
}

/** Undefined until the server has been asked, and null while it wants a token. */
export const identity = new Store<Identity | null | undefined>(undefined);
export const reachable = new Store(true);

const tokenKey = 'freshet.token';

export function authorization(token = sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey)): Record<string, string> {
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export function keepToken(token: string, beyondThisTab: boolean) {
  signOut();
  (beyondThisTab ? localStorage : sessionStorage).setItem(tokenKey, token);
}

export function signOut() {
  sessionStorage.removeItem(tokenKey);
  localStorage.removeItem(tokenKey);
  identity.set(null);
}

const roles: Role[] = ['read', 'write', 'admin'];

/** Why the user may not do what needs a role, or undefined if they may. It only spares them a refusal: the server decides. */
export function useDenial(needed: Role): string | undefined {
  const role = useStore(identity)?.role ?? 'read';
  return roles.indexOf(role) < roles.indexOf(needed) ? `This needs the ${needed} role, and your token has ${role}` : undefined;
}
