const ring = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18';

/** Strokes on a grid of 24. */
const paths = {
  overview: 'M3 4h6v5H3zM3 15h6v5H3zM16 9.5h5v5h-5zM9 6.5c5 0 2 5.5 7 5.5M9 17.5c5 0 2-5.5 7-5.5',
  query: 'M5 7l5 5-5 5M13 18h7',
  dashboard: 'M4 4h7v9H4zM15 4h5v4h-5zM15 12h5v8h-5zM4 17h7v3H4z',
  history: 'M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4.5l3 1.5',
  bell: 'M4.5 17h15L18 14v-4a6 6 0 0 0-12 0v4zM10 20.5h4',
  reject: `${ring}M5.7 5.7l12.6 12.6`,
  upload: 'M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5',
  download: 'M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5',
  play: 'M7 5l12 7-12 7z',
  pause: 'M8 5v14M16 5v14',
  stop: 'M6 6h12v12H6z',
  undo: 'M8 4L4 8.5 8 13M4 8.5h10a5.5 5.5 0 0 1 0 11h-4',
  refresh: 'M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5',
  check: 'M5 12.5l4.5 4.5L19 7',
  close: 'M6 6l12 12M18 6L6 18',
  plus: 'M12 5v14M5 12h14',
  minus: 'M5 12h14',
  more: 'M5 11.5v1M12 11.5v1M19 11.5v1',
  edit: 'M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  link: 'M9.5 14.5l5-5M11 7l1.5-1.5a4.2 4.2 0 0 1 6 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 0 1-6-6L7 11',
  pin: 'M8 4h8M9.5 4v6L6 15h12l-3.5-5V4M12 15v6',
  search: 'M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5L20 20',
  left: 'M14.5 6l-6 6 6 6',
  right: 'M9.5 6l6 6-6 6',
  up: 'M6 14.5l6-6 6 6',
  down: 'M6 9.5l6 6 6-6',
  warning: 'M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1',
  info: `${ring}M12 11v5.5M12 7.7v.1`,
  lock: 'M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3',
  exit: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
  sun: 'M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2.5V4M12 20v1.5M2.5 12H4M20 12h1.5M5.3 5.3l1 1M17.7 17.7l1 1M5.3 18.7l1-1M17.7 6.3l1-1',
  moon: 'M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5',
  screen: 'M3 5h18v11H3zM8 20h8M12 16v4',
  stream: 'M3 7c6-5 12 5 18 0M3 12c6-5 12 5 18 0M3 17c6-5 12 5 18 0',
  table: 'M4 5h16v14H4zM4 10h16M10 10v9',
  view: 'M12 4l9 5-9 5-9-5zM3 14.5l9 5 9-5',
  model: 'M6 4.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M6 15.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M17.5 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6M8 7.5l6.8 3.2M8 16.5l6.8-3.2',
  source: 'M3 12h11M10 8l4 4-4 4M14 4h6v16h-6',
  sink: 'M10 4H4v16h6M10 12h11M17 8l4 4-4 4',
  tag: 'M4 4h8l8.5 8.5-8 8L4 12zM8.5 8.4v.1',
  file: 'M6 3h8l5 5v13H6zM14 3v5h5',
  line: 'M3 17l5.5-6.5 5 4L21 6',
  bar: 'M4 6h16M4 12h11M4 18h6',
  number: 'M10 4L8 20M16 4l-2 16M5 9h15M4 15h15',
};

export type IconName = keyof typeof paths;

export function Icon({ name, size = 16 }: { name: IconName; size?: number }) {
  return <svg class={`icon icon-${name}`} width={size} height={size} viewBox="0 0 24 24" aria-hidden="true"><path d={paths[name]} /></svg>;
}
