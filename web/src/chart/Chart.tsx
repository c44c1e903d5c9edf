import 'uplot/dist/uPlot.min.css';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { theme } from '../shell/theme';
import { formatTime } from '../ui/format';
import { useSize } from '../ui/size';
import { useStore } from '../ui/store';
import { figure } from './figure';
import { chartOptions } from './options';
import type { Plot } from './series';

function spellPlace({ scale, x, labels }: Plot, index: number): string {
  const at = x[index];
  if (at === undefined) return '';
  return scale === 'time' ? formatTime(at * 1000) : (labels[at] ?? String(at));
}

/** The legend gives the values under the pointer, or else the last ones. Pressing a name hides its series. */
export function Chart({ plot, bars }: { plot: Plot; bars: boolean }) {
  const frame = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot>(null);
  const latest = useRef(plot);
  latest.current = plot;
  const size = useSize(frame);
  const [pointed, setPointed] = useState<number>();
  const [hidden, setHidden] = useState<string[]>([]);
  const design = [useStore(theme), plot.scale, plot.series.length, bars].join();

  useLayoutEffect(() => {
    const made = new uPlot(chartOptions(() => latest.current, bars, setPointed), [[], ...latest.current.series.map(() => [])], frame.current!);
    chart.current = made;
    return () => made.destroy();
  }, [design, bars]);
  useLayoutEffect(() => chart.current?.setSize(size), [design, size]);
  useLayoutEffect(() => {
    plot.series.forEach(({ name }, i) => chart.current?.setSeries(i + 1, { show: !hidden.includes(name) }));
    chart.current?.setData([plot.x, ...plot.series.map(({ values }) => values)]);
  }, [design, plot, hidden]);

  const index = pointed ?? plot.x.length - 1;
  const toggle = (name: string) => setHidden(hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name]);
  return (
    <div class="chart">
      <div ref={frame} class="chart-frame" role="img" aria-label={`A chart of ${plot.series.map(({ name }) => name).join(', ')}`} />
      <div class="chart-legend">
        {plot.series.map(({ name, values }, i) => (
          <button key={name} type="button" aria-pressed={!hidden.includes(name)} onClick={() => toggle(name)}>
            <span class="dot" style={{ color: `var(--series-${i + 1})` }} />
            <span class="clip">{name}</span>
            <b>{figure(values[index])}</b>
          </button>
        ))}
        <span class="chart-legend-place clip">{[plot.caveat, spellPlace(plot, index)].filter(Boolean).join(' · ')}</span>
      </div>
    </div>
  );
}
