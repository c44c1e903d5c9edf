import { useMemo } from 'preact/hooks';
import { formatCompact, formatCount, plural } from '../ui/format';
import { axisPx, lanePx, useBrush } from './brush';
import { cellsIn, selectionOf, type Area } from './area';
import { colourOf, type Cell, type Lanes } from './lanes';
import { spellSpan, ticksOf, type Span } from './scale';
import { labelOf, type Selection } from './selection';

interface Props {
  data: Lanes;
  /** Of the plot, near enough to space its labels. */
  width: number;
  hasSelection: boolean;
  onSelect: (selection: Selection | undefined) => void;
  onRange: (span: Span) => void;
}

const percent = (share: number) => `${100 * share}%`;
const sum = (cells: Cell[], field: 'rows' | 'commits' | 'deletes') => cells.reduce((total, cell) => total + cell[field], 0);

function boxOf(data: Lanes, { lanes, buckets }: Area) {
  const height = lanePx(data.lanes.length);
  return {
    x: percent(buckets[0] / data.buckets), width: percent((buckets[1] - buckets[0] + 1) / data.buckets),
    y: axisPx + lanes[0] * height, height: (lanes[1] - lanes[0] + 1) * height,
  };
}

export function Timeline({ data: latest, width, hasSelection, onSelect, onRange }: Props) {
  const { data, area, brushing, events } = useBrush(latest, { onSelect, onRange });
  const height = lanePx(data.lanes.length);
  const drawing = useMemo(() => <Drawing data={data} width={width} />, [data, width]);
  return (
    <div class="timeline">
      <div class="lane-names" style={{ paddingTop: `${axisPx}px` }}>
        {data.lanes.map(({ value, rows }, lane) => (
          <button
            key={value} type="button" style={{ height: `${height}px` }} class={height < 40 ? 'low' : ''}
            title={`Select the commits in sight: ${labelOf(data.by, value)}`}
            onClick={() => onSelect(selectionOf(data, { lanes: [lane, lane], buckets: [0, data.buckets] }))}
          >
            <span class={value === null ? 'clip muted' : 'clip'}>{labelOf(data.by, value)}</span>
            <small>{formatCompact(rows)} {rows === 1 ? 'row' : 'rows'}</small>
          </button>
        ))}
      </div>
      <div
        class={hasSelection && !brushing ? 'plot selecting' : 'plot'} tabIndex={0} role="application" aria-label="Timeline"
        aria-describedby="timeline-keys" {...events}
      >
        <svg height={axisPx + data.lanes.length * height} aria-hidden="true">
          {drawing}
          {area && <rect class={brushing ? 'brush' : 'cursor'} {...boxOf(data, area)} />}
        </svg>
        <div aria-live="polite">{area && <Readout data={data} area={area} />}</div>
      </div>
    </div>
  );
}

function Drawing({ data, width }: { data: Lanes; width: number }) {
  const height = lanePx(data.lanes.length);
  const stacked = new Map<string, number>();
  const tallest: number[] = [];
  const blocks = data.cells.filter(({ lane }) => lane >= 0).map((cell) => {
    const place = `${cell.lane} ${cell.bucket}`;
    const below = stacked.get(place) ?? 0;
    stacked.set(place, below + cell.rows);
    tallest[cell.lane] = Math.max(tallest[cell.lane] ?? 1, below + cell.rows);
    return { cell, below };
  });
  const selected = blocks.map(({ cell }) => cell).filter((cell) => cell.selected);
  const extent = (of: 'lane' | 'bucket'): [number, number] => [Math.min(...selected.map((c) => c[of])), Math.max(...selected.map((c) => c[of]))];
  return (
    <>
      <pattern id="reverted" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="1.5" height="4" /></pattern>
      {ticksOf(data, Math.max(2, width / (data.step < 1e5 ? 150 : width < 500 ? 70 : 110))).map(({ time, label }) => {
        const share = (time - data.from) / (data.to - data.from);
        return (
          <g key={time} class="tick">
            <line x1={percent(share)} x2={percent(share)} y1="6" y2="100%" />
            {(1 - share) * width > label.length * 10 && <text x={percent(share)} dx="5" y="16">{label}</text>}
          </g>
        );
      })}
      {data.lanes.map((_, lane) => <rect key={lane} class="floor" y={axisPx + (lane + 1) * height - 1} width="100%" height="1" />)}
      {selected.length > 0 && <rect class="brush" {...boxOf(data, { lanes: extent('lane'), buckets: extent('bucket') })} />}
      {blocks.map(({ cell, below }, i) => {
        const scale = (height - 10) / (tallest[cell.lane] ?? 1);
        const tall = Math.max(3, cell.rows * scale);
        return (
          <rect
            key={i} class={`block${cell.live ? '' : ' reverted'}${cell.selected ? ' selected' : ''}`} style={{ color: colourOf(cell.tag) }} rx="1"
            x={percent((cell.bucket + 0.12) / data.buckets)} width={percent(0.76 / data.buckets)}
            y={axisPx + (cell.lane + 1) * height - 1 - below * scale - tall} height={tall}
          />
        );
      })}
      {data.cells.filter(({ lane }) => lane < 0).map(({ bucket, live }, i) => (
        <svg key={i} class={live ? 'revert-mark' : 'revert-mark undone'} x={percent((bucket + 0.5) / data.buckets)} y={axisPx - 7}>
          <line y2={7 + data.lanes.length * height} /><path d="M0-5l5 5-5 5-5-5z" />
        </svg>
      ))}
    </>
  );
}

function Readout({ data, area }: { data: Lanes; area: Area }) {
  const cells = cellsIn(data, area);
  const [from, to] = [area.buckets[0], area.buckets[1] + 1];
  const counts = {
    reverted: sum(cells.filter(({ live }) => !live), 'commits'),
    deleting: sum(cells, 'deletes'),
  };
  const reverts = sum(cellsIn(data, { ...area, lanes: [-1, -1] }), 'commits');
  const tags = data.tags.flatMap(({ value }, i) => (cells.some(({ tag }) => tag === i) ? [{ value, i }] : []));
  const lane = area.lanes[0] === area.lanes[1] ? data.lanes[area.lanes[0]] : undefined;
  const side = from + to > data.buckets ? { right: percent(Math.min(0.5, 1 - from / data.buckets)) } : { left: percent(Math.min(0.5, to / data.buckets)) };
  return (
    <div class="readout" style={{ ...side, top: `${Math.min(boxOf(data, area).y, axisPx + (data.lanes.length - 1) * lanePx(data.lanes.length) - 24)}px` }}>
      <small>{spellSpan({ from: data.from + from * data.step, to: data.from + to * data.step }, data.step)}</small>
      <strong class="clip">
        {lane && `${labelOf(data.by, lane.value)}: `}
        {cells.length === 0 ? 'no commits' : `${plural(sum(cells, 'commits'), 'commit')}, ${plural(sum(cells, 'rows'), 'row')}`}
      </strong>
      <span class="row">
        {tags.slice(0, 3).map(({ value, i }) => <span key={i} class="clip"><span class="swatch" style={{ color: colourOf(i) }} />{value}</span>)}
        {Object.entries(counts).map(([what, count]) => count > 0 && <span key={what}>{formatCount(count)} {what}</span>)}
        {reverts > 0 && <span>◆ {plural(reverts, 'revert')}</span>}
      </span>
    </div>
  );
}
