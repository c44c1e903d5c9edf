import { Page } from '../ui/Page';

export function OverviewPage() {
  return <Page title="Overview">This page is not built yet.</Page>;
}
