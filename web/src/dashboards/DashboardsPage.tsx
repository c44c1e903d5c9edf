import { Page } from '../ui/Page';

export function DashboardsPage() {
  return <Page title="Dashboards">This page is not built yet.</Page>;
}
