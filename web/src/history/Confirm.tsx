import { useEffect, useRef } from 'preact/hooks';
import { select } from '../api/client';
import { useAction } from '../api/hooks';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { plural } from '../ui/format';
import { Icon } from '../ui/Icon';
import { ErrorState } from '../ui/States';
import { Counts } from './Difference';
import { sizeOf, type Plan } from './impact';

/** A revert that this page has made. */
export interface Outcome {
  commit: number;
  rows: number;
  undid: boolean;
}

async function revert(statement: string, undid: boolean): Promise<Outcome> {
  const [answer] = await select<Omit<Outcome, 'undid'>>(statement);
  return { ...(answer as Omit<Outcome, 'undid'>), undid };
}

interface Props {
  plan: Plan;
  undoing: boolean;
  onClose: () => void;
  onStale: () => void;
  onDone: (outcome: Outcome) => void;
}

export function Confirm({ plan: { impacts, statement }, undoing, onClose, onStale, onDone }: Props) {
  const { run, busy, error } = useAction();
  const commits = plural(impacts.reduce((total, impact) => total + (impact.commits ?? 0), 0), 'commit');
  const action = error?.code === 'conflict'
    ? <Button kind="primary" icon="refresh" onClick={onStale}>Preview again</Button>
    : <Button kind={undoing ? 'primary' : 'danger'} submit busy={busy}>{undoing ? 'Undo the revert' : `Revert ${commits}`}</Button>;
  return (
    <Dialog
      title={undoing ? 'Undo this revert?' : `Revert ${commits}?`} actions={action} onClose={onClose}
      onSubmit={() => run(async () => onDone(await revert(statement, undoing)))}
    >
      <p class="muted">Every view, dashboard, alert and sink follows at once. Nothing is erased, so you can undo this too.</p>
      <ul class="confirmed">
        {impacts.filter((impact) => impact.error ?? sizeOf(impact) > 0).map((impact) => (
          <li key={impact.name}><Icon name={impact.kind} /><span class="clip grow">{impact.name}</span><Counts impact={impact} inWords /></li>
        ))}
      </ul>
      <pre>{statement}</pre>
      {error && <ErrorState error={error} />}
    </Dialog>
  );
}

export function Done({ outcome: { commit, rows, undid }, onDone, onDismiss }: { outcome: Outcome; onDone: Props['onDone']; onDismiss: () => void }) {
  const { run, busy, error } = useAction();
  const notice = useRef<HTMLDivElement>(null);
  // The button that had the focus has gone with the preview.
  useEffect(() => notice.current?.focus(), [commit]);
  return (
    <>
      <div ref={notice} class="notice good outcome" role="status" tabIndex={-1}>
        <Icon name="check" />
        <div><strong>{undid ? 'Undone' : 'Reverted'}.</strong> Commit {commit} changed {plural(rows, 'row')}, and every view shows it.</div>
        <Button small icon="undo" busy={busy} onClick={() => run(async () => onDone(await revert(`REVERT COMMIT ${commit}`, !undid)))}>
          {undid ? 'Revert again' : 'Undo'}
        </Button>
        <Button small kind="quiet" icon="close" label="Dismiss" onClick={onDismiss} />
      </div>
      {error && <ErrorState error={error} />}
    </>
  );
}
