import { asError } from '../api/error';
import { Button } from './Button';
import { sentence } from './format';
import { Icon } from './Icon';
import { Store, useStore } from './store';

interface Toast {
  id: number;
  message: string;
  failed?: boolean;
  action?: { label: string; run: () => unknown };
}

const toasts = new Store<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.value.filter((shown) => shown.id !== id));

function show(content: Omit<Toast, 'id'>) {
  const id = ++lastId;
  toasts.set([...toasts.value.slice(-2), { id, ...content }]);
  setTimeout(() => dismiss(id), content.action || content.failed ? 10_000 : 4000);
}

export const toast = (message: string, action?: Toast['action']) => show({ message, action });

export function toastError(thrown: unknown) {
  const { message, hint } = asError(thrown);
  show({ message: [message, hint].filter(Boolean).map(sentence).join(' '), failed: true });
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, message, failed, action }) => (
        <div key={id} class={failed ? 'toast failed' : 'toast'}>
          <Icon name={failed ? 'warning' : 'check'} />
          <span>{message}</span>
          {action && <Button small onClick={() => { dismiss(id); action.run(); }}>{action.label}</Button>}
          <Button small kind="quiet" icon="close" label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
