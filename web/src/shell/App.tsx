import './shell.css';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { identify, whoami } from '../api/client';
import { asError } from '../api/error';
import { useLoad } from '../api/hooks';
import { identity, reachable } from '../api/session';
import { Button } from '../ui/Button';
import { Page } from '../ui/Page';
import { Await, Empty, ErrorState } from '../ui/States';
import { useStore } from '../ui/store';
import { Toasts } from '../ui/toast';
import { Navigation } from './Navigation';
import { pages } from './pages';
import { href, useRoute } from './route';
import { Shortcuts } from './Shortcuts';
import { SignIn } from './SignIn';

const probeMs = 2000;

export function App() {
  const who = useStore(identity);
  const connected = useStore(reachable);
  const start = useLoad(identify);
  const main = useRef<HTMLElement>(null);
  const page = useRoute().page || 'overview';

  useEffect(() => {
    if (connected) return;
    const timer = setInterval(() => void whoami().catch(() => undefined), probeMs);
    return () => clearInterval(timer);
  }, [connected]);

  if (who === undefined) return <main class="gate"><Await loaded={start}>{() => null}</Await></main>;
  if (who === null) return <SignIn />;
  return (
    <div class="shell">
      <button type="button" class="skip button" onClick={() => main.current?.focus()}>Skip to the page</button>
      <Navigation who={who} current={page} />
      <div class="content">
        {!connected && <div class="offline" role="alert"><span class="spinner" />The server does not answer, so what you see may be out of date. Reconnecting…</div>}
        <main ref={main} key={page} tabIndex={-1}><Content page={page} /></main>
      </div>
      <Shortcuts />
      <Toasts />
    </div>
  );
}

function Content({ page }: { page: string }) {
  const [crash, retry] = useErrorBoundary(reportError) as [unknown, () => void];
  const Component = pages.find(({ path }) => path === page)?.Component;
  if (crash) return <Page title="This page has failed"><ErrorState error={asError(crash)} onRetry={retry} /></Page>;
  if (Component) return <Component />;
  return (
    <Page title="Not found">
      <Empty icon="search" title="There is no such page" action={<Button href={href(['overview'])}>Go to the overview</Button>} />
    </Page>
  );
}
