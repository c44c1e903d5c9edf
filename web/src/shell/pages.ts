import type { ComponentType } from 'preact';
import { DashboardsPage } from '../dashboards/DashboardsPage';
import { HistoryPage } from '../history/HistoryPage';
import { IncidentsPage } from '../incidents/IncidentsPage';
import { LoadPage } from '../load/LoadPage';
import { ModelsPage } from '../models/ModelsPage';
import { OverviewPage } from '../overview/OverviewPage';
import { QueryPage } from '../query/QueryPage';
import { RejectsPage } from '../rejects/RejectsPage';
import type { IconName } from '../ui/Icon';

interface Destination {
  path: string;
  label: string;
  icon: IconName;
  /** Pressed after G. */
  key: string;
  Component: ComponentType;
}

export const pages: Destination[] = [
  { path: 'overview', label: 'Overview', icon: 'overview', key: 'o', Component: OverviewPage },
  { path: 'query', label: 'Query', icon: 'query', key: 'q', Component: QueryPage },
  { path: 'dashboards', label: 'Dashboards', icon: 'dashboard', key: 'd', Component: DashboardsPage },
  { path: 'history', label: 'History', icon: 'history', key: 'h', Component: HistoryPage },
  { path: 'incidents', label: 'Incidents', icon: 'bell', key: 'i', Component: IncidentsPage },
  { path: 'models', label: 'Models', icon: 'model', key: 'm', Component: ModelsPage },
  { path: 'rejects', label: 'Rejects', icon: 'reject', key: 'r', Component: RejectsPage },
  { path: 'load', label: 'Load', icon: 'upload', key: 'l', Component: LoadPage },
];
