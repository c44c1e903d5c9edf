import { Page } from '../ui/Page';

export function LoadPage() {
  return <Page title="Load">This page is not built yet.</Page>;
}
