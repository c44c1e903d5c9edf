import './overview.css';
import './graph.css';
import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { usePoll } from '../api/poll';
import { href, navigate, useRoute } from '../shell/route';
import { Button } from '../ui/Button';
import { Segments } from '../ui/Controls';
import { Dialog } from '../ui/Dialog';
import { Card, Page } from '../ui/Page';
import { useSize } from '../ui/size';
import { Await, Empty, ErrorState } from '../ui/States';
import { Details } from './Details';
import { FirstRun } from './FirstRun';
import { lineage, loadFlow, type Flow } from './flow';
import { Graph, Groups } from './Graph';
import { Tiles, Troubles } from './Summary';

/** The panel of details is as wide as in overview.css, with its gap. */
const [graphFromPx, panelFromPx, panelPx, paddingPx] = [600, 1000, 336, 42];

const forms = [{ value: 'graph', label: 'Graph' }, { value: 'list', label: 'List' }] as const;

export function OverviewPage() {
  const recent = useRef<Flow[]>([]);
  const loaded = usePoll(useCallback(async (signal: AbortSignal) => {
    const flow = await loadFlow(recent.current[0], signal);
    // Sinks deliver in batches, so their rates are taken over several polls.
    recent.current = [...recent.current.slice(-9), flow];
    return flow;
  }, []), 1500);
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  return (
    <Page title="Overview" lead="How rows flow from sources through streams and views to sinks and alerts.">
      <div ref={frame} class="overview">
        {loaded.data && loaded.error && <ErrorState error={loaded.error} onRetry={loaded.reload} />}
        <Await loaded={loaded}>{(flow) => (flow.parts.length === 0 ? <FirstRun /> : <Pipeline flow={flow} width={width} onChange={loaded.reload} />)}</Await>
      </div>
    </Page>
  );
}

function Pipeline({ flow, width, onChange }: { flow: Flow; width: number; onChange: () => void }) {
  const { item } = useRoute();
  const [search, setSearch] = useState('');
  const [preferred, setForm] = useState<'graph' | 'list'>();
  const form = preferred ?? (width < graphFromPx ? 'list' : 'graph');
  const chosen = flow.parts.find(({ id }) => id === item);
  const choose = (id: string) => navigate(href(id === item ? ['overview'] : ['overview', id]), { replace: true });
  const beside = chosen && width >= panelFromPx;
  const card = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    card.current?.querySelector('.node[aria-pressed=true]')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    card.current?.querySelector('aside')?.focus({ preventScroll: true });
  }, [item]);

  const found = flow.parts.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
  const related = lineage(flow.edges, found.map(({ id }) => id));
  const parts = flow.parts.filter(({ id }) => related.has(id));
  const edges = flow.edges.filter(({ from, to }) => related.has(from) && related.has(to));

  const actions = (
    <>
      <input type="search" aria-label="Find by name" placeholder="Find by name" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
      <Segments label="Form" choices={forms} value={form} onChange={setForm} />
    </>
  );
  const details = chosen && <Details key={chosen.id} part={chosen} flow={flow} onChoose={choose} onChange={onChange} />;

  function close() {
    card.current?.querySelector<HTMLElement>('.node[aria-pressed=true]')?.focus();
    choose(item);
  }

  return (
    <>
      <Tiles flow={flow} />
      <Troubles parts={flow.parts} onChoose={choose} />
      <div ref={card} class={beside ? 'pipeline with-details' : 'pipeline'} onKeyDown={(event) => event.key === 'Escape' && beside && close()}>
        <Card title="Pipeline" actions={actions}>
          {parts.length === 0 && <Empty icon="search" title="Nothing has that name" action={<Button onClick={() => setSearch('')}>Show everything</Button>} />}
          {parts.length > 0 && (form === 'graph'
            ? <Graph parts={parts} edges={edges} width={width - paddingPx - (beside ? panelPx : 0)} chosen={chosen?.id} onChoose={choose} />
            : <Groups parts={found} chosen={chosen?.id} onChoose={choose} />)}
        </Card>
        {beside && (
          <aside class="card" aria-label="Details" tabIndex={-1}>
            <header class="card-head">
              <h2 class="clip grow">{chosen.name} <span class="muted">{chosen.kind}</span></h2>
              <Button small kind="quiet" icon="close" label="Close the details" onClick={close} />
            </header>
            <div class="padded">{details}</div>
          </aside>
        )}
      </div>
      {chosen && !beside && <Dialog title={chosen.name} onClose={close}>{details}</Dialog>}
    </>
  );
}
