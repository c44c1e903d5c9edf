import './dashboards.css';
import { useState } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { useDenial } from '../api/session';
import { href, navigate, useRoute } from '../shell/route';
import { Ago } from '../ui/Ago';
import { Button } from '../ui/Button';
import { plural } from '../ui/format';
import { Icon } from '../ui/Icon';
import { Card, Page } from '../ui/Page';
import { Await, Empty } from '../ui/States';
import { Board } from './Board';
import { NameDialog } from './NameDialog';
import { createDashboard, listDashboards } from './store';

export function DashboardsPage() {
  const { item } = useRoute();
  return item ? <Board key={item} name={item} /> : <Shelf />;
}

async function create(name: string) {
  await createDashboard(name);
  navigate(href(['dashboards', name]));
}

function Shelf() {
  const dashboards = useLoad(listDashboards);
  const [naming, setNaming] = useState(false);
  const add = <Button kind="primary" icon="plus" denial={useDenial('write')} onClick={() => setNaming(true)}>New dashboard</Button>;
  return (
    <Page title="Dashboards" lead="Live queries, kept on the server for everyone." actions={!!dashboards.data?.length && add}>
      <Await loaded={dashboards}>
        {(list) => list.length === 0 ? (
          <Card><Empty icon="dashboard" title="No dashboards yet" action={add}>Make one here, or run a query and press Pin.</Empty></Card>
        ) : (
          <div class="shelf">
            {list.map(({ name, panels, updated_at, author }) => (
              <a key={name} class="card" href={href(['dashboards', name])}>
                <span class="empty-icon"><Icon name="dashboard" size={20} /></span>
                <div class="grow">
                  <h2 class="clip">{name}</h2>
                  <p class="clip muted">{plural(panels, 'panel')} · changed <Ago time={updated_at} />{author && ` by ${author}`}</p>
                </div>
              </a>
            ))}
          </div>
        )}
      </Await>
      {naming && <NameDialog title="New dashboard" verb="Create" save={create} onClose={() => setNaming(false)} />}
    </Page>
  );
}
