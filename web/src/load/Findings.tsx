import { Badge } from '../ui/Badge';
import { formatBytes, formatCount, plural } from '../ui/format';
import { Card } from '../ui/Page';
import { ResultTable } from '../ui/ResultTable';
import { trialBytes } from './file';
import type { Trial } from './trial';

/** What a trial would store and what it would reject. */
export function Findings({ trial: { receipt, partial } }: { trial: Trial }) {
  const { columns = [], rows = [] } = receipt.sample ?? {};
  const hasExtra = rows.some((row) => row.at(-1) !== null);
  const counts = (
    <>
      {partial && <span class="muted">In the first {formatBytes(trialBytes)}, whose last record may be cut:</span>}
      <Badge tone={receipt.rows > 0 ? 'good' : 'neutral'}>{plural(receipt.rows, 'good row')}</Badge>
      {receipt.rejected > 0 && <Badge tone="bad">{formatCount(receipt.rejected)} rejected</Badge>}
    </>
  );
  return (
    <>
      <Card title="Preview" actions={counts}>
        {rows.length > 0
          ? <ResultTable label="First rows" columns={hasExtra ? columns : columns.slice(0, -1)} rows={rows} />
          : <p class="padded muted">No row would be stored. Check the format's options.</p>}
        {hasExtra && <p class="padded muted">Fields that match no column are kept in _extra.</p>}
      </Card>
      {receipt.rejected > 0 && (
        <Card title="Rows that do not fit" actions={<span class="muted">They are kept, and can be retried</span>}>
          <div class="scrolls misfits" tabIndex={0}>
            <table class="list">
              <thead><tr><th class="numeric">Line</th><th>Cause</th></tr></thead>
              <tbody>{receipt.errors.map(({ line, cause }, i) => <tr key={i}><td class="numeric muted">{line}</td><td>{cause}</td></tr>)}</tbody>
            </table>
          </div>
        </Card>
      )}
    </>
  );
}
