import { useCallback, useState } from 'preact/hooks';
import { select } from '../api/client';
import { usePoll } from '../api/poll';
import { Ago } from '../ui/Ago';
import { Badge } from '../ui/Badge';
import { Button } from '../ui/Button';
import { plural } from '../ui/format';
import { Card } from '../ui/Page';
import { Await } from '../ui/States';
import { one, type Selection } from './selection';

const [firstShown, mostShown] = [6, 1536];

interface Revert {
  commit: number;
  committed_at: string;
  stream: string | null;
  rows: number;
  author: string | null;
  live: boolean;
  commits: number;
  first_commit: number;
  last_commit: number;
  /** What it names is itself a revert. */
  undoes: boolean;
}

const query = `SELECT commit, committed_at, stream, "rows", author, live, commits, first_commit, last_commit,
    first_commit IN (SELECT commit FROM sys.reverts) AS undoes
  FROM (FROM sys.reverts ORDER BY commit DESC LIMIT $1) JOIN sys.commits USING (commit) ORDER BY commit DESC`;

function describe({ undoes, commits, first_commit: first }: Revert): string {
  if (undoes) return `Undid revert ${first}`;
  return commits === 1 ? `Reverted commit ${first}` : `Reverted ${plural(commits, 'commit')}`;
}

export function Reverts({ version, onSelect }: { version?: number; onSelect: (selection: Selection) => void }) {
  const [limit, setLimit] = useState(firstShown);
  // eslint-disable-next-line hooks/exhaustive-deps -- the page's own reverts are listed at once
  const loaded = usePoll(useCallback((signal: AbortSignal) => select<Revert>(query, [limit + 1], signal), [limit, version]), 4000);
  const more = (loaded.data?.length ?? 0) > limit && limit < mostShown;
  return (
    <Card title="Reverts" actions={more && <Button small onClick={() => setLimit(4 * limit)}>Show more</Button>}>
      <Await loaded={loaded}>{(reverts) => reverts.length === 0 ? <p class="padded muted">None yet. Each revert is listed here, and can be undone.</p> : (
        <ul class="reverts">
          {reverts.slice(0, limit).map((revert) => (
            <li key={revert.commit}>
              <div class="grow">
                <strong>{describe(revert)}</strong>
                {revert.commits > 1 && <span class="muted"> {revert.first_commit}–{revert.last_commit}</span>}
                <small>
                  Commit {revert.commit} · {plural(revert.rows, 'row')}{revert.stream && ` of ${revert.stream}`}{revert.author && ` · by ${revert.author}`}
                  {' · '}<Ago time={revert.committed_at} />
                </small>
              </div>
              {revert.live ? <Button small icon="undo" onClick={() => onSelect(one(revert.commit, 'revert'))}>Preview undo</Button> : <Badge>undone</Badge>}
            </li>
          ))}
        </ul>
      )}</Await>
    </Card>
  );
}
