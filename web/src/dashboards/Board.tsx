import { useCallback, useEffect, useState } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { reachable, useDenial } from '../api/session';
import { Share } from '../query/Share';
import { href, navigate } from '../shell/route';
import { Badge } from '../ui/Badge';
import { Button } from '../ui/Button';
import { Menu } from '../ui/Menu';
import { Card, Page } from '../ui/Page';
import { Await, Empty } from '../ui/States';
import { useStore } from '../ui/store';
import { toast, toastError } from '../ui/toast';
import { NameDialog } from './NameDialog';
import { PanelDialog } from './PanelDialog';
import { Panels } from './Panels';
import { changeDashboard, createDashboard, deleteDashboard, readDashboard, type Dashboard, type Panel } from './store';

/** How soon an open dashboard shows what others have changed in its layout. */
const rereadMs = 15_000;

async function remove(dashboard: Dashboard) {
  const { name, panels } = await deleteDashboard(dashboard);
  navigate(href(['dashboards']));
  toast(`${name} is deleted`, { label: 'Undo', run: () => createDashboard(name, panels).then(() => navigate(href(['dashboards', name])), toastError) });
}

export function Board({ name }: { name: string }) {
  const loaded = useLoad(useCallback((signal: AbortSignal) => readDashboard(name, signal), [name]));
  const { data: dashboard, error, reload } = loaded;
  const [dialog, setDialog] = useState<'add' | 'rename'>();
  const denial = useDenial('write');
  const connected = useStore(reachable);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), rereadMs);
    return () => clearInterval(timer);
  }, [reload]);

  async function change(edit: (latest: Panel[]) => Panel[]) {
    await changeDashboard(name, ({ panels }) => ({ panels: edit(panels) })).finally(reload);
  }

  async function rename(to: string) {
    await changeDashboard(name, () => ({ name: to }));
    navigate(href(['dashboards', to]), { replace: true });
  }

  if (error?.code === 'not_found') {
    return (
      <Page title={name}>
        <Card>
          <Empty icon="dashboard" title="There is no such dashboard" action={<Button href={href(['dashboards'])}>See all dashboards</Button>}>
            It may have been renamed or deleted.
          </Empty>
        </Card>
      </Page>
    );
  }

  const add = <Button icon="plus" denial={denial} onClick={() => setDialog('add')}>Add a panel</Button>;
  const actions = dashboard && (
    <>
      {connected && dashboard.panels.length > 0 && <span class="live"><Badge tone="good" dot>Live</Badge></span>}
      <Share address={href(['dashboards', name])} />
      {dashboard.panels.length > 0 && add}
      <Menu
        label="Actions for the dashboard"
        items={[
          { label: 'Rename', icon: 'edit', denial, run: () => setDialog('rename') },
          { label: 'Delete', icon: 'trash', denial, run: () => remove(dashboard).catch(toastError).finally(reload) },
        ]}
      />
    </>
  );
  return (
    <Page title={name} actions={actions}>
      <Await loaded={loaded}>
        {({ panels }) => panels.length > 0 ? <Panels panels={panels} change={change} /> : (
          <Card><Empty icon="line" title="No panels yet" action={add}>A panel is a SELECT that stays live. You can also pin one from the Query page.</Empty></Card>
        )}
      </Await>
      {dialog === 'add' && <PanelDialog save={(panel) => change((latest) => [...latest, panel])} onClose={() => setDialog(undefined)} />}
      {dialog === 'rename' && <NameDialog title="Rename the dashboard" verb="Rename" initial={name} save={rename} onClose={() => setDialog(undefined)} />}
    </Page>
  );
}
