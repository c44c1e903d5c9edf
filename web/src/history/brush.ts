import { useState } from 'preact/hooks';
import { areaOf, selectionOf, type Spot } from './area';
import type { Lanes } from './lanes';
import { panned, zoomed, type Span } from './scale';
import type { Selection } from './selection';

export const axisPx = 30;
export const lanePx = (lanes: number) => (lanes > 8 ? 30 : lanes > 4 ? 42 : 58);

const clamp = (n: number, least: number, most: number) => Math.max(least, Math.min(most, n));

interface Handlers {
  onSelect: (selection: Selection | undefined) => void;
  onRange: (span: Span) => void;
}

/** Turns the pointer and the keys into selections. While one is being made, the timeline stays as it was when that began. */
export function useBrush(latest: Lanes, { onSelect, onRange }: Handlers) {
  const [held, setHeld] = useState<{ anchor: Spot; data: Lanes }>();
  // The keys go on from where the pointer was, even once it has left.
  const [pointed, setPointed] = useState({ spot: { lane: 0, bucket: Infinity }, shown: false });
  const setCursor = (spot: Spot) => setPointed({ spot, shown: true });
  const showCursor = (shown: boolean) => setPointed(({ spot }) => ({ spot, shown }));
  const data = held?.data ?? latest;
  const within = ({ lane, bucket }: Spot): Spot => ({ lane: clamp(lane, -1, data.lanes.length - 1), bucket: clamp(bucket, 0, data.buckets - 1) });
  const cursor = within(pointed.spot);
  const area = pointed.shown ? areaOf(data, held?.anchor ?? cursor, cursor) : undefined;

  function share(event: MouseEvent): number {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    return (event.clientX - left) / width;
  }

  function spotOf(event: PointerEvent): Spot {
    const y = event.clientY - (event.currentTarget as Element).getBoundingClientRect().top - axisPx;
    return within({ lane: Math.floor(y / lanePx(data.lanes.length)), bucket: Math.floor(share(event) * data.buckets) });
  }

  function finish(at: Spot) {
    onSelect(selectionOf(data, areaOf(data, held?.anchor ?? at, at)));
    setHeld(undefined);
  }

  function leave() {
    setHeld(undefined);
    showCursor(false);
  }

  function onKeyDown(event: KeyboardEvent) {
    const move = (lanes: number, buckets: number) => () => {
      setHeld(event.shiftKey ? held ?? { anchor: cursor, data } : undefined);
      setCursor(within({ lane: cursor.lane + lanes, bucket: cursor.bucket + buckets }));
    };
    const about = (cursor.bucket + 0.5) / data.buckets;
    const actions: Record<string, () => void> = {
      ArrowLeft: move(0, -1), ArrowRight: move(0, 1), ArrowUp: move(-1, 0), ArrowDown: move(1, 0),
      Home: move(0, -data.buckets), End: move(0, data.buckets),
      Enter: () => finish(cursor), ' ': () => finish(cursor),
      Escape: () => (held ? setHeld(undefined) : onSelect(undefined)),
      '+': () => onRange(zoomed(data, 0.5, about)), '=': () => onRange(zoomed(data, 0.5, about)), '-': () => onRange(zoomed(data, 2, about)),
      PageUp: () => onRange(panned(data, -0.5)), PageDown: () => onRange(panned(data, 0.5)),
    };
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
    if (action) event.preventDefault();
    action?.();
  }

  const events = {
    onKeyDown,
    onKeyUp: (event: KeyboardEvent) => event.key === 'Shift' && held && finish(cursor),
    onFocus: () => showCursor(true),
    onBlur: leave,
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      setHeld({ anchor: spotOf(event), data });
      setCursor(spotOf(event));
    },
    onPointerMove: (event: PointerEvent) => setCursor(spotOf(event)),
    onPointerUp: (event: PointerEvent) => held && finish(spotOf(event)),
    onPointerCancel: leave,
    onPointerLeave: () => held ?? showCursor(false),
    onWheel(event: WheelEvent) {
      // A pinch on a trackpad comes as the wheel with Ctrl.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      onRange(zoomed(data, event.deltaY > 0 ? 1.25 : 0.8, share(event)));
    },
  };
  return { data, area, brushing: held !== undefined, events };
}
