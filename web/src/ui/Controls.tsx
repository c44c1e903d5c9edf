import type { ComponentChildren } from 'preact';
import { Icon, type IconName } from './Icon';

export function Field({ label, help, children }: { label: string; help?: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <label><span>{label}</span>{children}</label>
      {help && <small>{help}</small>}
    </div>
  );
}

export function Switch({ label, on, onChange }: { label: string; on: boolean; onChange: (on: boolean) => void }) {
  return <button type="button" class="switch" role="switch" aria-checked={on} onClick={() => onChange(!on)}><span />{label}</button>;
}

export interface Choice<T> {
  value: T;
  label: string;
  icon?: IconName;
}

interface SegmentsProps<T> {
  label: string;
  choices: readonly Choice<T>[];
  value: T;
  onChange: (value: T) => void;
  iconsOnly?: boolean;
}

/** One of a few choices, side by side. */
export function Segments<T extends string>({ label, choices, value, onChange, iconsOnly }: SegmentsProps<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {choices.map((choice) => (
        <button
          key={choice.value} type="button" aria-pressed={choice.value === value} aria-label={choice.label}
          title={iconsOnly ? choice.label : undefined} onClick={() => onChange(choice.value)}
        >
          {choice.icon && <Icon name={choice.icon} size={15} />}
          {!iconsOnly && <span>{choice.label}</span>}
        </button>
      ))}
    </div>
  );
}
