import { useLiveSelect } from '../api/hooks';
import { href } from '../shell/route';
import { Ago } from '../ui/Ago';
import { Await, Empty } from '../ui/States';
import { State } from './State';

const maxEntries = 200;

const incidents = 'SELECT id, state, text AS headline, alert AS detail, changed_at FROM sys.incidents';

export const feeds = [
  {
    value: 'open', label: 'Open', empty: 'All quiet', why: 'No incident is open. This page follows your alerts live.',
    query: `${incidents} WHERE state <> 'resolved' ORDER BY state <> 'firing', id DESC`,
  },
  {
    value: 'resolved', label: 'Resolved', empty: 'Nothing is resolved yet', why: 'An incident ends when its row leaves the result, or when you resolve it.',
    query: `${incidents} WHERE state = 'resolved' ORDER BY changed_at DESC, id DESC`,
  },
  {
    value: 'activity', label: 'Activity', empty: 'Nothing has happened yet', why: 'Every event and every change of an incident is listed here.',
    query: `SELECT id, state, concat_ws(': ', alert, nullif(key, '')) AS headline, concat_ws(': ', 'by ' || author, nullif(note, '')) AS detail, changed_at
      FROM sys.incident_events ORDER BY changed_at DESC, id DESC`,
  },
] as const;

interface Entry {
  id: number;
  state: string;
  headline: string;
  detail: string;
  changed_at: string;
}

export function Feed({ feed, selected }: { feed: (typeof feeds)[number]; selected?: number }) {
  return (
    <Await loaded={useLiveSelect<Entry>(`${feed.query} LIMIT ${maxEntries + 1}`)}>
      {(entries) => entries.length === 0 ? <Empty icon="check" title={feed.empty}>{feed.why}</Empty> : (
        <div class="feed">
          {entries.slice(0, maxEntries).map(({ id, state, headline, detail, changed_at }) => (
            <a key={feed.value === 'activity' ? `${id} ${state} ${changed_at}` : id} href={href(['incidents', String(id)])} aria-current={id === selected}>
              <span><State state={state} /></span>
              <div class="grow"><strong class="clip">{headline}</strong><span class="clip muted">#{id} · {detail}</span></div>
              <span class="muted"><Ago time={changed_at} /></span>
            </a>
          ))}
          {entries.length > maxEntries && <p class="padded muted">These are the first {maxEntries}. Query sys.incidents or sys.incident_events for the rest.</p>}
        </div>
      )}
    </Await>
  );
}
