import type { ComponentChildren } from 'preact';
import type { ApiError } from '../api/error';
import type { Loaded } from '../api/hooks';
import { Button } from './Button';
import { sentence } from './format';
import { Icon, type IconName } from './Icon';

interface EmptyProps {
  icon: IconName;
  title: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

/** Says why there is nothing here, and what to do next. */
export function Empty({ icon, title, action, children }: EmptyProps) {
  return (
    <div class="empty">
      <span class="empty-icon"><Icon name={icon} size={22} /></span>
      <h2>{title}</h2>
      {children && <div class="empty-text">{children}</div>}
      {action && <div class="row">{action}</div>}
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: ApiError; onRetry?: () => void }) {
  return (
    <div class="notice bad" role="alert">
      <Icon name={error.code === 'forbidden' ? 'lock' : 'warning'} />
      <div>
        <strong>{sentence(error.message)}</strong>
        {error.hint && <p>{sentence(error.hint)}</p>}
      </div>
      {onRetry && <Button small onClick={onRetry}>Try again</Button>}
    </div>
  );
}

export function Notice({ tone = 'accent', children }: { tone?: 'accent' | 'good' | 'warn'; children: ComponentChildren }) {
  const icon = ({ accent: 'info', good: 'check', warn: 'warning' } as const)[tone];
  return <div class={`notice ${tone}`} role="status"><Icon name={icon} /><div>{children}</div></div>;
}

export function Loading() {
  return <div class="loading" role="progressbar" aria-label="Loading"><span class="spinner" /></div>;
}

/** Shows what a hook has loaded, or else its error or a spinner. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (data: T) => ComponentChildren }) {
  if (loaded.data !== undefined) return <>{children(loaded.data)}</>;
  return loaded.error ? <ErrorState error={loaded.error} onRetry={loaded.reload} /> : <Loading />;
}
