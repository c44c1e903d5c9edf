import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from './Button';

interface Props {
  title: string;
  wide?: boolean;
  onClose: () => void;
  /** Called by Enter in a field, and by a Button with `submit`. */
  onSubmit?: () => unknown;
  /** The buttons beside Cancel. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, wide, onClose, onSubmit, actions, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back, which removal would not.
    return () => element?.close();
  }, []);
  function submit(event: Event) {
    event.preventDefault();
    onSubmit?.();
  }
  return (
    <dialog ref={dialog} class={wide ? 'dialog wide' : 'dialog'} aria-labelledby={id} onCancel={(event) => event.target === dialog.current && onClose()}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        <div class="dialog-body">{children}</div>
        <footer><Button onClick={onClose}>{actions ? 'Cancel' : 'Close'}</Button>{actions}</footer>
      </form>
    </dialog>
  );
}
