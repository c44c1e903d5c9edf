import { Page } from '../ui/Page';

export function IncidentsPage() {
  return <Page title="Incidents">This page is not built yet.</Page>;
}
