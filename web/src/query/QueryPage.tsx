import './query.css';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { kinds, type Kind } from '../chart/Drawing';
import { href, navigate, useRoute } from '../shell/route';
import { Button } from '../ui/Button';
import { Switch } from '../ui/Controls';
import { Page } from '../ui/Page';
import { Empty } from '../ui/States';
import { Catalog } from './Catalog';
import { Editor } from './Editor';
import { Results } from './Results';
import { useOutcome, type Run } from './run';
import { listRelations, spellRelation, type Relation } from './schema';
import { Share } from './Share';
import { asQuery, offsetOf } from './statement';

const address = (sql: string, kind: Kind, live: boolean) => href(['query'], { sql, view: kind === 'table' ? '' : kind, live: live ? '1' : '' });

/** Outlives the page, but is stored nowhere, since a statement may hold a password. */
let draft = '';

export function QueryPage() {
  const { params } = useRoute();
  const [text, setText] = useState(draft);
  const [kind, setKind] = useState<Kind>('table');
  const [live, setLive] = useState(false);
  const [run, setRun] = useState<Run>();
  const [selection, setSelection] = useState({ from: 0, to: 0 });
  const { data: relations, reload: relist } = useLoad(listRelations);
  const outcome = useOutcome(run);
  const ownAddress = useRef('');
  draft = text;

  useLayoutEffect(() => {
    const sql = params.get('sql')?.replace(/\r\n?/g, '\n');
    if (!sql || location.hash === ownAddress.current) return;
    ownAddress.current = '';
    const live = params.has('live') && !!asQuery(sql);
    setText(sql);
    setKind(kinds.find(({ value }) => value === params.get('view'))?.value ?? 'table');
    setLive(live);
    setRun({ sql, from: 0, mode: live ? 'live' : 'linked' });
  }, [params]);

  const mayHaveDefined = run?.mode === 'pressed' && !outcome.running && !asQuery(run.sql);
  useEffect(() => {
    if (mayHaveDefined) relist();
  }, [mayHaveDefined, relist]);

  /** Queries go into the browser's history, so that Back finds them. Other statements stay out of it. */
  function remember(sql: string, kind: Kind, live: boolean) {
    ownAddress.current = asQuery(sql) ? address(sql, kind, live) : href(['query']);
    navigate(ownAddress.current, { replace: sql === params.get('sql') || !params.has('sql') });
  }

  function start(sql: string, from: number, shownAs = kind) {
    if (!sql.trim() || (outcome.running && run?.mode === 'pressed' && run.sql === sql)) return;
    setRun({ sql, from, mode: live && asQuery(sql) ? 'live' : 'pressed' });
    setKind(shownAs);
    remember(sql, shownAs, live);
  }

  function switchLive(on: boolean) {
    setLive(on);
    const { sql, from } = run ?? { sql: text, from: 0 };
    if (!asQuery(sql)) return;
    setRun({ sql, from, mode: on ? 'live' : 'linked' });
    remember(sql, kind, on);
  }

  function showRows(relation: Relation) {
    const sql = `SELECT *\nFROM ${spellRelation(relation)}\n${relation.kind === 'stream' ? 'ORDER BY _id DESC\n' : ''}LIMIT 100`;
    setText(sql);
    start(sql, 0, 'table');
  }

  const selected = text.slice(selection.from, selection.to).trim() !== '';
  const press = () => (selected ? start(text.slice(selection.from, selection.to), selection.from) : start(text, 0));
  const offset = run && outcome.error && text.startsWith(run.sql, run.from) ? offsetOf(run.sql, outcome.error) : undefined;
  const mark = run && outcome.error && offset !== undefined ? { offset: run.from + offset, message: outcome.error.message } : undefined;
  return (
    <Page title="Query" fill actions={<Share address={address(text, kind, live)} disabled={!text.trim()} />}>
      <div class="workbench">
        <section class="card composer">
          <Editor text={text} relations={relations ?? []} mark={mark} autoFocus={!params.has('sql')} onChange={setText} onSelect={setSelection} onRun={press} />
          <footer class="row">
            <Button kind="primary" icon="play" disabled={!text.trim()} onClick={press}>{selected ? 'Run selection' : 'Run'}</Button>
            <Switch label="Live" on={live} onChange={switchLive} />
            {outcome.running && <span class="late"><Button kind="quiet" icon="stop" onClick={() => setRun(undefined)}>Stop</Button></span>}
            <span class="keys"><kbd>{navigator.platform.startsWith('Mac') ? '⌘' : 'Ctrl'}</kbd> <kbd>Enter</kbd> to run</span>
          </footer>
        </section>
        <section class="card results" aria-label="Results">
          {run
            ? <Results run={run} outcome={outcome} kind={kind} onKind={(chosen) => { setKind(chosen); remember(run.sql, chosen, live); }} />
            : relations && <Suggestions relations={relations.filter((relation) => relation.kind !== 'system')} onPick={showRows} />}
        </section>
        <Catalog relations={relations ?? []} onPick={showRows} />
      </div>
    </Page>
  );
}

function Suggestions({ relations, onPick }: { relations: Relation[]; onPick: (relation: Relation) => void }) {
  if (relations.length === 0) {
    return (
      <Empty icon="stream" title="There is no data yet" action={<Button icon="upload" href={href(['load'])}>Load a file</Button>}>
        Start from a file, or declare a stream:
        <pre>CREATE STREAM readings (sensor TEXT, value DOUBLE)</pre>
      </Empty>
    );
  }
  const picks = relations.slice(0, 4).map((relation) => <Button key={relation.name} small onClick={() => onPick(relation)}>{relation.name.slice(0, 40)}</Button>);
  return <Empty icon="query" title="Ask anything" action={picks}>Switch on Live, and the result follows every write. Or start with a look at:</Empty>;
}
