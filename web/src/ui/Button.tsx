import type { ComponentChildren } from 'preact';
import { Icon, type IconName } from './Icon';
import { toastError } from './toast';

interface Props {
  kind?: 'plain' | 'primary' | 'danger' | 'quiet';
  small?: boolean;
  icon?: IconName;
  /** The tooltip, and the name of a button that has only an icon. */
  label?: string;
  /** Makes it a link. */
  href?: string;
  submit?: boolean;
  busy?: boolean;
  disabled?: boolean;
  /** From useDenial: disables the button, which still takes the focus and a press so that it can say why. */
  denial?: string;
  onClick?: () => unknown;
  children?: ComponentChildren;
}

export function Button({ kind = 'plain', small, icon, label, href, submit, busy, disabled, denial, onClick, children }: Props) {
  const shared = {
    class: `button ${kind}${small ? ' small' : ''}${children ? '' : ' square'}`,
    title: denial ?? label,
    'aria-label': children ? undefined : label,
    onClick: () => void (denial ? toastError(denial) : onClick?.()),
  };
  const content = <>{busy ? <span class="spinner" /> : icon && <Icon name={icon} />}{children}</>;
  if (href) return <a {...shared} href={href}>{content}</a>;
  if (denial) return <button {...shared} type="button" aria-disabled="true">{content}</button>;
  return <button {...shared} type={submit ? 'submit' : 'button'} disabled={disabled || busy}>{content}</button>;
}
