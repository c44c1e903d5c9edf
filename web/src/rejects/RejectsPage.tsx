import { Page } from '../ui/Page';

export function RejectsPage() {
  return <Page title="Rejects">This page is not built yet.</Page>;
}
