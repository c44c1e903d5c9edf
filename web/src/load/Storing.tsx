import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { spellName } from '../query/schema';
import { href } from '../shell/route';
import { Button } from '../ui/Button';
import { formatBytes, plural } from '../ui/format';
import { Card } from '../ui/Page';
import { Empty, ErrorState } from '../ui/States';
import { describeFile } from './file';
import { upload } from './upload';

interface Props {
  file: File;
  stream: string;
  params: [string, string][];
  onBack: () => void;
}

/** Sends the file as one commit, for as long as it is rendered. It takes the focus from the button that it replaces. */
export function Storing(props: Props) {
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => frame.current?.focus(), []);
  return <div ref={frame} class="stack storing" tabIndex={-1} aria-live="polite"><Progress {...props} /></div>;
}

function Progress({ file, stream, params, onBack }: Props) {
  const [share, setShare] = useState(0);
  const [load, setLoad] = useState<'once' | 'again'>('once');
  const { data: receipt, error } = useLoad(useCallback((signal: AbortSignal) => upload({
    stream, body: file, compression: describeFile(file.name).compression, signal, onProgress: setShare,
    params: [...params, ['load', load], ['origin', `load ${file.name}`]],
  }), [file, stream, params, load]));

  const sending = !receipt && !error;
  useEffect(() => {
    const warn = (event: Event) => sending && event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [sending]);

  const back = <Button onClick={onBack}>Back</Button>;
  if (error) return <><ErrorState error={error} /><div>{back}</div></>;
  if (!receipt) {
    return (
      <Card>
        <Empty icon="upload" title={share < 1 ? `Loading into ${stream}` : 'Committing'} action={<Button disabled={share === 1} onClick={onBack}>Cancel</Button>}>
          <progress value={share} aria-label="Sent" />
          <p>{formatBytes(share * file.size)} of {formatBytes(file.size)}. Leaving this page cancels the load.</p>
        </Empty>
      </Card>
    );
  }
  if (receipt.skipped) {
    return (
      <Card>
        <Empty icon="info" title="This file is already loaded" action={<>{back}<Button onClick={() => setLoad('again')}>Load it again</Button></>}>
          Commit {receipt.commit} put the same content into {stream}, so nothing was stored.
        </Empty>
      </Card>
    );
  }
  const next = (
    <>
      <Button kind="primary" icon="query" href={href(['query'], { sql: `SELECT *\nFROM ${spellName(stream)}\nLIMIT 100` })}>Query it</Button>
      {receipt.rejected > 0 && <Button icon="reject" href={href(['rejects'], { stream })}>See the rejects</Button>}
      <Button icon="history" href={href(['history'], { stream })}>History</Button>
    </>
  );
  return (
    <Card>
      <Empty icon={receipt.rows > 0 ? 'check' : 'warning'} title={`${plural(receipt.rows, 'row')} loaded into ${stream}`} action={next}>
        {receipt.rejected > 0 && `${plural(receipt.rejected, 'row was', 'rows were')} rejected. `}
        {receipt.duplicates > 0 && `${plural(receipt.duplicates, 'duplicate was', 'duplicates were')} left out. `}
        {receipt.commit !== null && `This is commit ${receipt.commit}, which you can revert.`}
      </Empty>
    </Card>
  );
}
