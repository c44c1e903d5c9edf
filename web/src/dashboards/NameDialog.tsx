import { useState } from 'preact/hooks';
import { useAction } from '../api/hooks';
import { Button } from '../ui/Button';
import { Field } from '../ui/Controls';
import { Dialog } from '../ui/Dialog';
import { ErrorState } from '../ui/States';

interface Props {
  title: string;
  verb: string;
  initial?: string;
  save: (name: string) => Promise<unknown>;
  onClose: () => void;
}

export function NameDialog({ title, verb, initial = '', save, onClose }: Props) {
  const [name, setName] = useState(initial);
  const { busy, error, run } = useAction();
  return (
    <Dialog
      title={title} onClose={onClose} onSubmit={async () => (await run(() => save(name.trim()))) && onClose()}
      actions={<Button kind="primary" submit busy={busy} disabled={!name.trim()}>{verb}</Button>}
    >
      <Field label="Name"><input required maxLength={100} value={name} onInput={(event) => setName(event.currentTarget.value)} /></Field>
      {error && <ErrorState error={error} />}
    </Dialog>
  );
}
