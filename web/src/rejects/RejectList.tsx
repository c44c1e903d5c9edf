import { useLiveSelect } from '../api/hooks';
import { quoteText } from '../api/value';
import { Badge } from '../ui/Badge';
import { formatCount } from '../ui/format';
import { Await, Empty } from '../ui/States';

const maxRejects = 100;
const maxCharacters = 2000;

interface Reject {
  commit: number;
  view: string | null;
  line: number | null;
  origin: string | null;
  cause: string;
  raw: string | null;
  cut: boolean | null;
}

export function RejectList({ stream, search }: { stream: string; search: string }) {
  const holds = (column: string) => `contains(lower(${column}), lower(${quoteText(search)}))`;
  const query = `SELECT commit, view, line, origin, cause, left(raw, ${maxCharacters}) AS raw, length(raw) > ${maxCharacters} AS cut FROM sys.rejects
    WHERE live AND stream = ${quoteText(stream)}${search && ` AND (${holds('cause')} OR ${holds('raw')})`}
    ORDER BY commit DESC, line LIMIT ${maxRejects + 1}`;
  return (
    <Await loaded={useLiveSelect<Reject>(query)}>
      {(rejects) => rejects.length === 0 ? <Empty icon="search" title="No reject matches" /> : (
        <ul class="rejects">
          {rejects.slice(0, maxRejects).map(({ commit, view, line, origin, cause, raw, cut }, i) => (
            <li key={i}>
              <div>
                <p>{cause}</p>
                {view && <Badge tone="warn">Stored, but left out of {view}</Badge>}
                <span class="muted">{[origin, `commit ${commit}`, line && `line ${formatCount(line)}`].filter(Boolean).join(' · ')}</span>
              </div>
              {raw && <pre>{raw}{cut && '…'}</pre>}
            </li>
          ))}
          {rejects.length > maxRejects && <li class="muted">These are the latest {maxRejects}. Search, or open them all in Query.</li>}
        </ul>
      )}
    </Await>
  );
}
