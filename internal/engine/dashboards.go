package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/dashboard"
)

// Dashboards lists the console's dashboards by name.
func (e *Engine) Dashboards(ctx context.Context) (list []dashboard.Summary, err error) {
	err = e.call(ctx, access.Read, func(ctx context.Context) error {
		list, err = e.dashboards.List(ctx)
		return err
	})
	return list, err
}

// Dashboard reads one dashboard.
func (e *Engine) Dashboard(ctx context.Context, name string) (found *dashboard.Dashboard, err error) {
	err = e.call(ctx, access.Read, func(ctx context.Context) error {
		found, err = e.dashboards.Get(ctx, name)
		return err
	})
	return found, err
}

// PutDashboard creates, replaces or renames a dashboard, and returns it as stored.
func (e *Engine) PutDashboard(ctx context.Context, name string, sent dashboard.Dashboard) (stored *dashboard.Dashboard, err error) {
	err = e.call(ctx, access.Write, func(ctx context.Context) error {
		sent.Author = access.CallerOf(ctx).Name
		return e.shelving.Do(ctx, func(ctx context.Context) error {
			stored, err = e.dashboards.Put(ctx, name, sent)
			return err
		})
	})
	return stored, err
}

// DeleteDashboard removes a dashboard, and returns it. An empty version matches any.
func (e *Engine) DeleteDashboard(ctx context.Context, name, version string) (removed *dashboard.Dashboard, err error) {
	err = e.call(ctx, access.Write, func(ctx context.Context) error {
		return e.shelving.Do(ctx, func(ctx context.Context) error {
			removed, err = e.dashboards.Delete(ctx, name, version)
			return err
		})
	})
	return removed, err
}
