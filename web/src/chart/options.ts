import uPlot from 'uplot';
import { formatCompact } from '../ui/format';
import { figure } from './figure';
import type { Plot } from './series';

const [minute, hour, day] = [60, 3600, 86_400];

/** For each distance between ticks: their format, then a second line for when the year, month or day changes. */
const timeTicks = [
  [365 * day, '{YYYY}', null, null, null, null, null, null, 1],
  [28 * day, '{MMM}', '\n{YYYY}', null, null, null, null, null, 1],
  [day, '{MMM} {D}', '\n{YYYY}', null, null, null, null, null, 1],
  [hour, '{HH}:{mm}', '\n{MMM} {D}', null, '\n{MMM} {D}', null, null, null, 1],
  [minute, '{HH}:{mm}', null, null, null, null, null, null, 1],
  [1, '{HH}:{mm}:{ss}', null, null, null, null, null, null, 1],
  [0.001, '{mm}:{ss}.{fff}', null, null, null, null, null, null, 1],
];

/** Short, unless that would make two ticks read alike. */
function spellTicks(ticks: number[]): string[] {
  const short = ticks.map(formatCompact);
  return new Set(short).size === ticks.length ? short : ticks.map(figure);
}

/** Reads the theme's colours, since a canvas cannot use CSS variables. `plot` gives the latest data. */
export function chartOptions(plot: () => Plot, bars: boolean, onPoint: (index: number | undefined) => void): uPlot.Options {
  const style = getComputedStyle(document.documentElement);
  const token = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = { stroke: token('faint'), font: `11px ${token('sans')}`, ticks: { show: false } };
  const { scale, series } = plot();
  const xTicks: uPlot.Axis = {
    time: { values: timeTicks },
    number: { values: (_: uPlot, ticks: number[]) => ticks.map(String) },
    label: { incrs: [1, 2, 5, 10, 50, 100, 1000, 10_000], values: (_: uPlot, ticks: number[]) => ticks.map((i) => plot().labels[i]?.slice(0, 12) ?? '') },
  }[scale];

  function fade(colour: string): uPlot.Series.Fill {
    return ({ ctx, bbox }) => {
      const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
      gradient.addColorStop(0, `${colour}38`);
      gradient.addColorStop(1, `${colour}00`);
      return gradient;
    };
  }

  function xRange(_: uPlot, min: number, max: number): uPlot.Range.MinMax {
    const margin = min === max ? (scale === 'time' ? minute : 1) : bars ? (max - min) / (plot().x.length - 1) / 2 : 0;
    return [min - margin, max + margin];
  }

  return {
    width: 0,
    height: 0,
    padding: [10, 22, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), 'Etc/UTC'),
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 7 } },
    scales: {
      x: { time: scale === 'time', range: xRange },
      y: { range: { min: { pad: 0.1, soft: 0, mode: bars ? 1 : 3 }, max: { pad: 0.1, soft: 0, mode: bars ? 1 : 3 } } },
    },
    axes: [
      { ...axis, ...xTicks, grid: { show: false }, space: 80, size: 36, gap: 6, lineGap: 1.2 },
      {
        ...axis, grid: { stroke: token('border'), width: 1 }, space: 36, values: (_, ticks) => spellTicks(ticks),
        size: (_, ticks: string[] | null) => 22 + 7 * Math.max(3, ...(ticks ?? []).map((tick) => tick.length)),
      },
    ],
    series: [{}, ...series.map((_, i): uPlot.Series => {
      const colour = token(`series-${i + 1}`);
      if (bars) return { fill: colour, width: 0, paths: uPlot.paths.bars!({ size: [0.72, 48], radius: 0.12 }), points: { show: false } };
      return { stroke: colour, width: 2, fill: series.length === 1 ? fade(colour) : undefined, points: { show: () => plot().x.length < 3, fill: colour } };
    })],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  };
}
