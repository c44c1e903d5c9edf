import { useState } from 'preact/hooks';
import { select } from '../api/client';
import { useAction } from '../api/hooks';
import { quoteText } from '../api/value';
import { chosenOptions, FormatOptions, type Options } from '../load/FormatOptions';
import { spellName } from '../query/schema';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { plural } from '../ui/format';
import { ErrorState, Notice } from '../ui/States';
import { toast, toastError } from '../ui/toast';

export function RetryDialog({ stream, onClose }: { stream: string; onClose: () => void }) {
  const [options, setOptions] = useState<Options>({});
  const [fruitless, setFruitless] = useState<string>();
  const { busy, error, run } = useAction();
  const settings = chosenOptions(options).map(([name, value]) => `${name} = ${quoteText(value)}`).join(', ');
  const statement = `RETRY REJECTS FROM ${spellName(stream)}${settings && ` WITH (${settings})`}`;

  async function retry() {
    const [stored] = await select<{ commit: number | null; rows: number }>(statement);
    if (!stored?.commit) return setFruitless(statement);
    const undo = () => select(`REVERT COMMIT ${stored.commit}`).catch(toastError);
    toast(`${plural(stored.rows, 'row')} stored in ${stream}`, { label: 'Undo', run: undo });
    onClose();
  }

  return (
    <Dialog title={`Retry the rejects of ${stream}`} wide onClose={onClose} onSubmit={() => run(retry)} actions={<Button kind="primary" submit busy={busy}>Retry</Button>}>
      <p class="muted">
        Each reject is read again under today's columns, with its own input's options unless you set others. Those that now fit are stored in one
        commit, which you can revert.
      </p>
      <FormatOptions options={options} onChange={setOptions} />
      <pre>{statement}</pre>
      {fruitless === statement && <Notice tone="warn">No reject fits yet. Set an option here, or first widen a column with ALTER STREAM.</Notice>}
      {error && <ErrorState error={error} />}
    </Dialog>
  );
}
