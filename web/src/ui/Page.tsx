import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';

interface Props {
  title: string;
  /** A line under the title. */
  lead?: ComponentChildren;
  actions?: ComponentChildren;
  /** Takes just the window's height, for a page whose parts scroll by themselves. */
  fill?: boolean;
  children: ComponentChildren;
}

export function Page({ title, lead, actions, fill, children }: Props) {
  useEffect(() => {
    document.title = `${title} · Freshet`;
  }, [title]);
  return (
    <div class={fill ? 'page fill' : 'page'}>
      <header class="page-head">
        <div><h1>{title}</h1>{lead && <p>{lead}</p>}</div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Card({ title, actions, children }: { title?: string; actions?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      {title && <header class="card-head"><h2>{title}</h2>{actions && <div class="row">{actions}</div>}</header>}
      {children}
    </section>
  );
}
