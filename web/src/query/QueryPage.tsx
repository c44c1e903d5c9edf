import { Page } from '../ui/Page';

export function QueryPage() {
  return <Page title="Query">This page is not built yet.</Page>;
}
