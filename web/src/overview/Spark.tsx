/** A small chart of rates, which fills the box that its style gives it. */
export function Spark({ rates }: { rates: number[] }) {
  const most = Math.max(...rates) || 1;
  const line = rates.map((rate, i) => `${i},${(100 - (90 * rate) / most).toFixed(1)}`).join(' ');
  return (
    <svg class="spark" viewBox={`0 0 ${rates.length - 1} 100`} preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`0,100 ${line} ${rates.length - 1},100`} />
      <polyline points={line} />
    </svg>
  );
}
