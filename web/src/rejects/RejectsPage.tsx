import './rejects.css';
import { useState } from 'preact/hooks';
import { useLiveSelect } from '../api/hooks';
import { useDenial } from '../api/session';
import { quoteText } from '../api/value';
import { href, useRoute } from '../shell/route';
import { Button } from '../ui/Button';
import { formatCount } from '../ui/format';
import { Icon } from '../ui/Icon';
import { Card, Page } from '../ui/Page';
import { useSettled } from '../ui/settled';
import { Await, Empty } from '../ui/States';
import { RejectList } from './RejectList';
import { RetryDialog } from './RetryDialog';

interface Tally {
  stream: string;
  rejects: number;
  /** Those that were not stored, as opposed to those that a view failed on. */
  unread: number;
}

const tallies = 'SELECT stream, count(*) AS rejects, count(*) - count(view) AS unread FROM sys.rejects WHERE live GROUP BY stream ORDER BY stream';

export function RejectsPage() {
  const wanted = useRoute().params.get('stream')?.toLowerCase();
  const loaded = useLiveSelect<Tally>(tallies);
  const [retrying, setRetrying] = useState<string>();
  const chosen = loaded.data?.find(({ stream }) => stream.toLowerCase() === wanted) ?? loaded.data?.[0];
  return (
    <Page title="Rejects" lead="Rows that could not be read are kept, with the cause, until you retry them.">
      <Await loaded={loaded}>
        {(streams) => !chosen ? (
          <Card><Empty icon="check" title="No rejects">Every row so far has fitted its stream. One that does not will show here, with its text.</Empty></Card>
        ) : (
          <div class="rejects-layout">
            <nav class="card" aria-label="Streams with rejects">
              {streams.map(({ stream, rejects }) => (
                <a key={stream} href={href(['rejects'], { stream })} aria-current={stream === chosen.stream}>
                  <Icon name="stream" size={14} /><span class="clip grow">{stream}</span><span class="numeric">{formatCount(rejects)}</span>
                </a>
              ))}
            </nav>
            <StreamRejects key={chosen.stream} tally={chosen} onRetry={() => setRetrying(chosen.stream)} />
          </div>
        )}
      </Await>
      {retrying !== undefined && <RetryDialog stream={retrying} onClose={() => setRetrying(undefined)} />}
    </Page>
  );
}

function StreamRejects({ tally: { stream, unread }, onRetry }: { tally: Tally; onRetry: () => void }) {
  const [search, setSearch] = useState('');
  const actions = (
    <>
      <input type="search" aria-label="Search causes and rows" placeholder="Search causes and rows" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
      <Button icon="query" href={href(['query'], { sql: `SELECT *\nFROM sys.rejects\nWHERE live AND stream = ${quoteText(stream)}` })}>Open in Query</Button>
      <Button kind="primary" icon="refresh" denial={useDenial('admin')} disabled={unread === 0} onClick={onRetry}>Retry…</Button>
    </>
  );
  return <Card title={stream} actions={actions}><RejectList stream={stream} search={useSettled(search.trim(), 300)} /></Card>;
}
