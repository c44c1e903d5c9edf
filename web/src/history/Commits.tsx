import { useCallback, useState } from 'preact/hooks';
import { select, sql } from '../api/client';
import { useLoad } from '../api/hooks';
import { usePoll } from '../api/poll';
import { quoteName, type Result } from '../api/value';
import { Badge } from '../ui/Badge';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { formatCount, formatTime, plural } from '../ui/format';
import { Card } from '../ui/Page';
import { ResultTable } from '../ui/ResultTable';
import { Await } from '../ui/States';
import { colourOf, type Lanes } from './lanes';
import { conditionOf, one, type Selection } from './selection';

const pageRows = 12;
const shownRows = 500;

interface Commit {
  commit: number;
  committed_at: string;
  kind: 'write' | 'delete';
  stream: string;
  rows: number;
  rejected: number;
  origin: string | null;
  tag: string | null;
  author: string | null;
  live: boolean;
}

interface Props {
  data: Lanes;
  selection?: Selection;
  /** Changes with each revert that the page makes. */
  version?: number;
  onSelect: (selection: Selection) => void;
}

/** The commits in sight. The newest bars say how far back a page can reach, which spares the server sorting the rest. */
function inSight({ cells, terms }: Lanes, before: number): string {
  const writes = cells.filter(({ lane, first }) => lane >= 0 && first < before).sort((a, b) => b.last - a.last);
  let [first, certain] = [before, 0];
  for (const cell of writes) {
    if (certain > pageRows) break;
    first = Math.min(first, cell.first);
    certain += cell.last < before ? cell.commits : 0;
  }
  return conditionOf({ first, last: writes[0]?.last ?? 0, terms });
}

export function Commits({ data: latest, selection, version, onSelect }: Props) {
  // The rows stand still under the pointer and the focus, so that a click lands on the one that was aimed at.
  const [held, hold] = useState<Lanes>();
  const data = held?.terms.join() === latest.terms.join() ? held : latest;
  const selected = selection && !selection.single ? conditionOf(selection) : undefined;
  const scope = selected ?? data.terms.join();
  const [paging, setPaging] = useState({ scope, ends: [] as number[] });
  const ends = paging.scope === scope ? paging.ends : [];
  const before = ends.at(-1) ?? data.head + 1;
  const where = selected ? `${selected}${ends.length > 0 ? ` AND commit < ${before}` : ''}` : `${inSight(data, before)} AND commit < ${before}`;
  const load = useCallback(
    (signal: AbortSignal) => select<Commit>(`FROM sys.commits WHERE ${where} AND kind <> 'revert' ORDER BY commit DESC LIMIT $1`, [pageRows + 1], signal),
    // eslint-disable-next-line hooks/exhaustive-deps -- a revert changes which commits are live
    [where, version],
  );
  const loaded = usePoll(load, 5000);
  const [opened, setOpened] = useState<Commit>();
  const last = loaded.data?.[pageRows] && loaded.data[pageRows - 1];
  const authors = data.facets.some(({ field, value }) => field === 'author' && value !== null);
  const actions = (
    <>
      <Button small icon="left" disabled={ends.length === 0} onClick={() => setPaging({ scope, ends: ends.slice(0, -1) })}>Newer</Button>
      <Button small icon="right" disabled={!last} onClick={() => last && setPaging({ scope, ends: [...ends, last.commit] })}>Older</Button>
    </>
  );
  return (
    <Card title={selected ? 'Selected commits' : 'Commits'} actions={actions}>
      <Await loaded={loaded}>{(commits) => commits.length === 0 ? <p class="padded muted">There are none here.</p> : (
        <div class="scrolls" onMouseEnter={() => hold(data)} onMouseLeave={() => hold(undefined)} onFocusIn={() => hold(data)} onFocusOut={() => hold(undefined)}>
          <table class="list commits">
            <thead>
              <tr><th>Commit</th><th>Time (UTC)</th><th>Stream</th><th class="numeric">Rows</th><th>Tag</th><th>Origin</th>{authors && <th>Author</th>}</tr>
            </thead>
            <tbody>
              {commits.slice(0, pageRows).map((commit) => (
                <tr key={commit.commit} class={commit.live ? '' : 'reverted'}>
                  <td>
                    <button type="button" class="commit" aria-label={`Open commit ${commit.commit}`} onClick={() => setOpened(commit)}>{commit.commit}</button>
                    {!commit.live && <Badge>reverted</Badge>}
                    {commit.kind === 'delete' && <Badge tone="warn">delete</Badge>}
                    {commit.rejected > 0 && <Badge tone="warn">{formatCount(commit.rejected)} rejected</Badge>}
                  </td>
                  <td>{formatTime(commit.committed_at)}</td>
                  <td class="clip">{commit.stream}</td>
                  <td class="numeric">{formatCount(commit.rows)}</td>
                  <td class="clip">
                    {commit.tag && <span class="swatch" style={{ color: colourOf(data.tags.findIndex(({ value }) => value === commit.tag)) }} />}{commit.tag}
                  </td>
                  <td class="clip">{commit.origin}</td>
                  {authors && <td class="clip">{commit.author}</td>}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}</Await>
      {opened && <Rows commit={opened} onClose={() => setOpened(undefined)} onSelect={onSelect} />}
    </Card>
  );
}

async function loadRows({ commit, kind, stream }: Commit, signal: AbortSignal): Promise<Result> {
  const at = (version: number) => `${quoteName(stream)} AT (VERSION => ${version})`;
  const rows = kind === 'write' ? `${at(commit)} WHERE _commit = ${commit}` : `${at(commit - 1)} WHERE _id NOT IN (SELECT _id FROM ${at(commit)})`;
  return sql(`SELECT * FROM ${rows} ORDER BY _id LIMIT ${shownRows}`, [], signal);
}

function Rows({ commit, onClose, onSelect }: { commit: Commit; onClose: () => void; onSelect: Props['onSelect'] }) {
  const loaded = useLoad(useCallback((signal: AbortSignal) => loadRows(commit, signal), [commit]));
  const { kind, rows, stream, tag, origin, author, live } = commit;
  function preview() {
    onClose();
    onSelect(live ? one(commit.commit, 'commit') : { first: commit.commit, last: commit.commit, terms: [] });
  }
  return (
    <Dialog title={`Commit ${commit.commit}`} wide onClose={onClose} actions={<Button icon="undo" onClick={preview}>{live ? 'Preview its revert' : 'Find its revert'}</Button>}>
      <p class="muted">
        {[`${kind === 'write' ? 'Wrote' : 'Deleted'} ${plural(rows, 'row')} ${kind === 'write' ? 'to' : 'from'} ${stream}`, `${formatTime(commit.committed_at)} UTC`,
          tag && `tag ${tag}`, origin && `from ${origin}`, author && `by ${author}`, !live && 'reverted', rows > shownRows && `the first ${shownRows} are shown`,
        ].filter(Boolean).join(' · ')}
      </p>
      <Await loaded={loaded}>{(result) => <div class="card commit-rows"><ResultTable label="Rows of the commit" columns={result.columns} rows={result.rows} /></div>}</Await>
    </Dialog>
  );
}
