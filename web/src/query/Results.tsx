import { useState } from 'preact/hooks';
import { useDenial } from '../api/session';
import { Drawing, kinds, type Kind } from '../chart/Drawing';
import { PinDialog } from '../dashboards/PinDialog';
import { Badge } from '../ui/Badge';
import { Button } from '../ui/Button';
import { Segments } from '../ui/Controls';
import { formatCount, formatDuration, plural } from '../ui/format';
import { Empty, ErrorState, Loading } from '../ui/States';
import { toastError } from '../ui/toast';
import type { Outcome, Run } from './run';
import { asQuery, exportCSV, type Answer } from './statement';

interface Props {
  run: Run;
  outcome: Outcome;
  kind: Kind;
  onKind: (kind: Kind) => void;
}

function summary({ rows, cut, ms, commit }: Answer): string {
  const count = cut ? `The first ${formatCount(rows.length)} rows` : plural(rows.length, 'row');
  return [count, ms !== undefined && formatDuration(ms), `commit ${commit}`].filter(Boolean).join(' · ');
}

export function Results({ run, outcome: { running, answer, error }, kind, onKind }: Props) {
  const [pinning, setPinning] = useState(false);
  const [exporting, setExporting] = useState(false);
  const denial = useDenial('write');
  const query = asQuery(run.sql);
  if (running) return <Loading />;
  if (!answer && error) return <ErrorState error={error} />;
  if (!answer) {
    return <Empty icon="lock" title="Nothing has run yet">This SQL came from a link, and only a valid SELECT runs by itself. Read it, then press Run.</Empty>;
  }
  if (answer.columns.length === 0) return <Empty icon="check" title="Done">That took {formatDuration(answer.ms ?? 0)}.</Empty>;

  async function save(query: string) {
    setExporting(true);
    await exportCSV(query, 'result').catch(toastError);
    setExporting(false);
  }

  return (
    <>
      <header class="card-head">
        {query && <Segments label="Show as" choices={kinds} value={kind} onChange={onKind} />}
        <div class="row grow summary">
          {run.mode === 'live' && (error ? <Badge tone="warn" dot>Reconnecting</Badge> : <span class="live"><Badge tone="good" dot>Live</Badge></span>)}
          <span>{summary(answer)}</span>
        </div>
        {query && (
          <div class="row">
            <Button small icon="download" label="Save every row as CSV" busy={exporting} onClick={() => save(query)}>CSV</Button>
            <Button small icon="pin" label="Pin to a dashboard" denial={denial} onClick={() => setPinning(true)}>Pin</Button>
          </div>
        )}
      </header>
      <div class={`drawing as-${kind}`}><Drawing key={run.sql} kind={query ? kind : 'table'} result={answer} /></div>
      {pinning && query && <PinDialog sql={query} kind={kind} onClose={() => setPinning(false)} />}
    </>
  );
}
