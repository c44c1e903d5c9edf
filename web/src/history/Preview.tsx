import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { useLoad, useSelect } from '../api/hooks';
import { useDenial } from '../api/session';
import { Button } from '../ui/Button';
import { formatCount, plural } from '../ui/format';
import { Icon } from '../ui/Icon';
import { Await, Empty } from '../ui/States';
import { Confirm, type Outcome } from './Confirm';
import { Counts, Difference } from './Difference';
import { loadPlan, loadSummary, sizeOf, type Plan, type Summary } from './impact';
import { spellSpan, zoomed, type Span } from './scale';
import { one, type Selection } from './selection';

interface Props {
  selection: Selection;
  onSelect: (selection: Selection | undefined) => void;
  onRange: (span: Span) => void;
  onDone: (outcome: Outcome) => void;
}

export function Preview({ selection, onSelect, onRange, onDone }: Props) {
  const plan = useLoad(useCallback((signal: AbortSignal) => loadPlan(selection, signal), [selection]));
  const summary = useLoad(useCallback((signal: AbortSignal) => loadSummary(selection, signal), [selection]));
  // It holds the plan that was on the screen, whatever is loaded later.
  const [confirming, setConfirming] = useState<Plan>();
  const denial = useDenial('admin');
  const panel = useRef<HTMLElement>(null);
  const undoing = selection.single === 'revert';
  const facts = summary.data;

  useEffect(() => {
    // One that was chosen from a list is far from it. Otherwise the timeline keeps the focus.
    if (selection.single) panel.current?.focus();
    else panel.current?.firstElementChild?.scrollIntoView({ block: 'nearest' });
  }, [selection]);

  function previewAgain() {
    setConfirming(undefined);
    plan.reload();
    summary.reload();
  }

  return (
    <section ref={panel} class="card preview" aria-label="Preview" tabIndex={-1}>
      <header class="card-head">
        <div class="grow">
          <h2>{undoing ? `If you undo revert ${selection.first}` : `If you revert ${facts?.live ? plural(facts.live, 'commit') : 'these commits'}`}</h2>
          <small class="muted">{facts ? describe(facts) : '\u00a0'}</small>
        </div>
        <div class="row">
          {facts && !undoing && <Button kind="quiet" icon="search" onClick={() => onRange(zoomed({ from: facts.from, to: facts.to + 1 }, 1.5))}>Zoom to them</Button>}
          <Button onClick={() => onSelect(undefined)}>Clear</Button>
          <Button kind={undoing ? 'primary' : 'danger'} icon="undo" denial={denial} disabled={!plan.data?.impacts.length} onClick={() => setConfirming(plan.data)}>
            {undoing ? 'Undo…' : 'Revert…'}
          </Button>
        </div>
      </header>
      {denial && <p class="denial"><Icon name="lock" size={14} />You can preview, but not revert. {denial}.</p>}
      <Await loaded={plan}>{(data) => (
        data.impacts.length > 0 ? <Impacts key={data.statement} plan={data} undoing={undoing} onStale={previewAgain} /> : <Nothing facts={facts} onSelect={onSelect} />
      )}</Await>
      {confirming && <Confirm plan={confirming} undoing={undoing} onClose={() => setConfirming(undefined)} onStale={previewAgain} onDone={onDone} />}
    </section>
  );
}

function describe({ commits, live, first, last, from, to, authors }: Summary): string {
  return [
    first === last ? `Commit ${first}` : `Between commits ${first} and ${last}`,
    `${spellSpan({ from, to })} UTC`,
    authors?.length && `by ${authors.join(', ')}`,
    commits > live && `${formatCount(commits - live)} already reverted`,
  ].filter(Boolean).join(' · ');
}

function Impacts({ plan, undoing, onStale }: { plan: Plan; undoing: boolean; onStale: () => void }) {
  const { impacts } = plan;
  const changedViews = impacts.filter((impact) => impact.kind === 'view' && sizeOf(impact) > 0);
  const [name, setName] = useState((changedViews.find(({ key }) => key?.length) ?? changedViews[0] ?? impacts[0])?.name);
  const shown = impacts.find((impact) => impact.name === name);
  const calm = (impact: (typeof impacts)[number]) => Number(impact.kind === 'view' && !impact.error && sizeOf(impact) === 0);
  return (
    <>
      <div class="impacts">
        <div class="impact-list" role="group" aria-label="What would change">
          {impacts.toSorted((a, b) => calm(a) - calm(b)).map((impact) => (
            <button key={impact.name} type="button" aria-pressed={impact === shown} onClick={() => setName(impact.name)}>
              <Icon name={impact.kind} /><span class="clip grow" title={impact.name}>{impact.name}</span><Counts impact={impact} />
            </button>
          ))}
        </div>
        {shown && <Difference key={shown.name} statement={plan.statement} impact={shown} undoing={undoing} onStale={onStale} />}
      </div>
      <footer class="statement"><h3>SQL</h3><code>{plan.statement}</code></footer>
    </>
  );
}

function Nothing({ facts, onSelect }: { facts?: Summary; onSelect: Props['onSelect'] }) {
  const reverted = facts && facts.live < facts.commits;
  const { data: reverts } = useSelect<{ commit: number }>(
    reverted
      ? `SELECT commit FROM sys.reverts JOIN sys.commits USING (commit)
         WHERE live AND first_commit <= $2 AND last_commit >= $1 ORDER BY commit DESC LIMIT 3`
      : undefined,
    [facts?.first ?? 0, facts?.last ?? 0],
  );
  return (
    <Empty
      icon="check" title="There is nothing to revert"
      action={reverts?.map(({ commit }) => <Button key={commit} icon="undo" onClick={() => onSelect(one(commit, 'revert'))}>Preview undoing revert {commit}</Button>)}
    >
      {reverted ? 'These commits are reverted already. Undo the revert to bring their rows back.' : 'These commits wrote no rows, or their streams have been dropped.'}
    </Empty>
  );
}
