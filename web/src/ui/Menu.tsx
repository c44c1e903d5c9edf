import { useId, useRef } from 'preact/hooks';
import { Icon, type IconName } from './Icon';

export interface MenuItem {
  label: string;
  icon: IconName;
  disabled?: boolean;
  denial?: string;
  run: () => unknown;
}

export function Menu({ label, items }: { label: string; items: MenuItem[] }) {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);
  const reason = items.find(({ denial }) => denial)?.denial;

  function place(button: HTMLElement) {
    const { top, bottom, right } = button.getBoundingClientRect();
    const left = `${Math.max(8, right - 190)}px`;
    list.current!.style.inset = bottom < innerHeight - 280 ? `${bottom + 4}px auto auto ${left}` : `auto auto ${innerHeight - top + 4}px ${left}`;
  }

  function move(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const enabled = [...list.current!.querySelectorAll<HTMLElement>('button:enabled')];
    enabled.at((enabled.indexOf(event.target as HTMLElement) + step) % enabled.length)?.focus();
  }

  return (
    <div onKeyDown={move}>
      <button type="button" class="button quiet small square" aria-label={label} aria-haspopup="menu" popoverTarget={id} onClick={(event) => place(event.currentTarget)}>
        <Icon name="more" />
      </button>
      <div ref={list} id={id} class="menu" popover="auto" role="menu" aria-label={label}>
        {items.map(({ label, icon, disabled, denial, run }) => (
          <button key={label} type="button" role="menuitem" disabled={disabled || !!denial} onClick={() => { list.current?.hidePopover(); run(); }}>
            <Icon name={icon} />{label}
          </button>
        ))}
        {reason && <p>{reason}.</p>}
      </div>
    </div>
  );
}
