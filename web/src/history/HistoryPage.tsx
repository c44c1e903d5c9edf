import './history.css';
import './preview.css';
import { useCallback, useMemo, useRef, useState } from 'preact/hooks';
import { usePoll } from '../api/poll';
import { href, navigate, useRoute } from '../shell/route';
import { Button } from '../ui/Button';
import { Card, Page } from '../ui/Page';
import { useSize } from '../ui/size';
import { Await, Empty, ErrorState } from '../ui/States';
import { Commits } from './Commits';
import { Done, type Outcome } from './Confirm';
import { loadLanes } from './lanes';
import { Preview } from './Preview';
import { Reverts } from './Reverts';
import { spellSpan, type Range } from './scale';
import { fields, statementOf, type Field, type Filter, type Selection } from './selection';
import { Timeline } from './Timeline';
import { Filters, Ranges, Tags } from './Toolbar';

const bucketPx = 7;

export function HistoryPage() {
  const { params } = useRoute();
  const by = fields.find((field) => field === params.get('by')) ?? 'stream';
  const filter = useMemo(() => Object.fromEntries(fields.map((field) => [field, params.get(field) ?? ''])) as Filter, [params]);
  const [range, setRange] = useState<Range>('latest');
  const [selection, setSelection] = useState<Selection>();
  const [outcome, setOutcome] = useState<Outcome>();
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const buckets = 20 * Math.max(2, Math.round((width - 150) / bucketPx / 20));
  const load = useCallback((signal: AbortSignal) => loadLanes({ range, by, filter, selection, buckets }, signal), [range, by, filter, selection, buckets]);
  const loaded = usePoll(width > 0 ? load : undefined);
  const { data } = loaded;

  function change(changed: Partial<Filter> & { by?: Field }) {
    if (!changed.by) setSelection(undefined);
    navigate(href(['history'], { by, ...filter, ...changed }), { replace: true });
  }

  function select(next: Selection | undefined) {
    setSelection(next);
    if (next) setOutcome(undefined);
  }

  function done(next: Outcome) {
    setOutcome(next);
    setSelection(undefined);
    loaded.reload();
  }

  function showAll() {
    setRange('all');
    change({ stream: '', tag: '', origin: '', author: '' });
  }

  return (
    <Page title="History" lead="Every write is a commit. Select some, see what reverting them would change, and undo it if you were wrong.">
      <div ref={frame} class="history">
        {data?.head === 0 ? <NoCommits /> : (
          <>
            <Filters data={data} by={by} filter={filter} onChange={change} />
            {data && loaded.error && <ErrorState error={loaded.error} onRetry={loaded.reload} />}
            <Card title="Timeline" actions={<Ranges data={data} range={range} onChange={setRange} />}>
              <Await loaded={loaded}>{(lanes) => (
                <>
                  {lanes.lanes.length === 0
                    ? <Empty icon="search" title="No commits here" action={<Button onClick={showAll}>Show all commits</Button>}>None in this time passes the filters.</Empty>
                    : <Timeline data={lanes} width={width - (width < 740 ? 100 : 160)} hasSelection={!!selection && selection.single !== 'revert'} onSelect={select} onRange={setRange} />}
                  <Tags data={lanes} filter={filter} selection={selection} onSelect={select} />
                  <footer class="timeline-foot">
                    <span>{spellSpan(lanes, lanes.step)} UTC</span>
                    <span id="timeline-keys">
                      Drag across the lanes or click a tag.
                      <span class="key-help"> <kbd>Shift</kbd> and the arrows select, <kbd>+</kbd> <kbd>-</kbd> zoom, <kbd>Esc</kbd> clears.</span>
                    </span>
                  </footer>
                </>
              )}</Await>
            </Card>
            {outcome && <Done outcome={outcome} onDone={done} onDismiss={() => setOutcome(undefined)} />}
            {selection && <Preview key={statementOf(selection)} selection={selection} onSelect={select} onRange={setRange} onDone={done} />}
            {data && (
              <div class="history-lists">
                <Commits data={data} selection={selection} version={outcome?.commit} onSelect={select} />
                <Reverts version={outcome?.commit} onSelect={select} />
              </div>
            )}
          </>
        )}
      </div>
    </Page>
  );
}

function NoCommits() {
  return (
    <Card>
      <Empty icon="history" title="Nothing has been written yet" action={<Button kind="primary" icon="upload" href={href(['load'])}>Load a file</Button>}>
        Each write will appear here as a commit that you can revert. Give writes a tag, such as a deploy's name, to find them at a glance.
        <pre>{`curl '${location.origin}/v1/streams/events?create=true&tag=deploy-1' -d '{"n":1}'`}</pre>
      </Empty>
    </Card>
  );
}
