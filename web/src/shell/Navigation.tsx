import { useLiveSelect } from '../api/hooks';
import { signOut, type Identity } from '../api/session';
import { Button } from '../ui/Button';
import { Segments } from '../ui/Controls';
import { formatCompact } from '../ui/format';
import { Icon } from '../ui/Icon';
import { useStore } from '../ui/store';
import logo from './logo.svg';
import { pages } from './pages';
import { href } from './route';
import { prefer, preference } from './theme';

const themes = [
  { value: 'system', label: 'Follow the system', icon: 'screen' },
  { value: 'light', label: 'Light', icon: 'sun' },
  { value: 'dark', label: 'Dark', icon: 'moon' },
] as const;

export function Navigation({ who, current }: { who: Identity; current: string }) {
  const firing = useLiveSelect<{ n: number }>("SELECT count(*) AS n FROM sys.incidents WHERE state = 'firing'").data?.[0]?.n ?? 0;
  return (
    <header class="sidebar">
      <a class="brand" href={href(['overview'])}><img src={logo} alt="" width={26} height={26} />Freshet</a>
      <nav aria-label="Pages">
        {pages.map(({ path, label, icon }) => (
          <a key={path} href={href([path])} aria-current={path === current ? 'page' : undefined}>
            <Icon name={icon} size={17} />
            <span>{label}</span>
            {path === 'incidents' && firing > 0 && <b title={`${firing} firing`}>{formatCompact(firing)}</b>}
          </a>
        ))}
      </nav>
      <div class="account">
        <div class="who">
          <strong class="clip">{who.open ? location.host : who.name}</strong>
          <span>{who.open ? 'No token needed' : `Role: ${who.role}`}</span>
        </div>
        {!who.open && <Button kind="quiet" icon="exit" label="Sign out" onClick={signOut} />}
      </div>
      <Segments label="Theme" iconsOnly choices={themes} value={useStore(preference)} onChange={prefer} />
    </header>
  );
}
