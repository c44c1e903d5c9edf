import { Page } from '../ui/Page';

export function HistoryPage() {
  return <Page title="History">This page is not built yet.</Page>;
}
