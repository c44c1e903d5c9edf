package httpapi

import (
	"net/http"

	"github.com/freshetdb/freshet/internal/dashboard"
)

const dashboardShape = `send {"panels":[{"title":"Orders","kind":"number","sql":"SELECT count(*) FROM orders"}]}, in 256 KiB at most`

func (a *api) dashboards(x *exchange) error {
	list, err := a.engine.Dashboards(x.r.Context())
	if err != nil {
		return err
	}
	return x.replyObject(map[string][]dashboard.Summary{"dashboards": list})
}

func (a *api) dashboard(x *exchange) error {
	found, err := a.applyToDashboard(x, x.r.PathValue("name"))
	if err != nil {
		return err
	}
	return x.replyObject(found)
}

func (a *api) applyToDashboard(x *exchange, name string) (*dashboard.Dashboard, error) {
	switch x.r.Method {
	case http.MethodPut:
		var sent dashboard.Dashboard
		if err := x.readObject(&sent, dashboard.MaxBytes, dashboardShape); err != nil {
			return nil, err
		}
		return a.engine.PutDashboard(x.r.Context(), name, sent)
	case http.MethodDelete:
		var version string
		err := eachParameter(x.r.URL.RawQuery, []string{"version"}, func(_, value string) error {
			version = value
			return nil
		})
		if err != nil {
			return nil, err
		}
		return a.engine.DeleteDashboard(x.r.Context(), name, version)
	default:
		return a.engine.Dashboard(x.r.Context(), name)
	}
}
