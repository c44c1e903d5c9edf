package alert

import (
	"context"
	"maps"
	"time"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
)

// SystemTables returns sys.alerts, sys.incidents and sys.incident_events.
func (m *Manager) SystemTables() []query.SystemTable {
	text, number, moment, object := schema.Of(schema.Text), schema.Of(schema.BigInt), schema.Of(schema.TimestampTZ), schema.Of(schema.JSON)
	incidentColumns := func(more ...schema.Column) []schema.Column {
		return append([]schema.Column{
			{Name: "id", Type: number}, {Name: "alert", Type: text}, {Name: "key", Type: text}, {Name: "state", Type: text},
			{Name: "row", Type: object}, {Name: "opened_at", Type: moment},
		}, more...)
	}
	return []query.SystemTable{
		{Name: "alerts", List: m.listAlerts, Columns: []schema.Column{
			{Name: "name", Type: text}, {Name: "mode", Type: text}, {Name: "state", Type: text}, {Name: "evaluated_at", Type: moment},
			{Name: "error", Type: text}, {Name: "open_incidents", Type: number}, {Name: "undelivered", Type: number},
			{Name: "delivery_error", Type: text},
		}},
		{Name: "incidents", List: m.listIncidents, Columns: incidentColumns(
			schema.Column{Name: "changed_at", Type: moment}, schema.Column{Name: "text", Type: text},
		)},
		{Name: "incident_events", List: m.listTransitions, Columns: incidentColumns(
			schema.Column{Name: "changed_at", Type: moment}, schema.Column{Name: "author", Type: text}, schema.Column{Name: "note", Type: text},
		)},
	}
}

// Health is what only the node that runs an alert knows of it.
type Health struct {
	Evaluated     time.Time `json:"evaluated,omitzero"`
	DeliveryError string    `json:"delivery_error,omitempty"`
}

// Report returns the health of the alerts that run on this node, by id. The others find it under "alert".
func (m *Manager) Report() map[string]Health {
	report := map[string]Health{}
	for _, a := range m.list() {
		var h Health
		if subscription := a.subscription.Load(); subscription != nil {
			h.Evaluated = subscription.Evaluated()
		}
		if err := a.deliveryError.Load(); err != nil {
			h.DeliveryError = (*err).Error()
		}
		if a.running.Load() || m.node == nil {
			report[a.id] = h
		}
	}
	return report
}

func (m *Manager) listAlerts(ctx context.Context, rows *batch.Batch) error {
	health := map[string]Health{}
	for _, report := range append(cluster.Reports[map[string]Health](m.node, "alert"), m.Report()) {
		maps.Copy(health, report)
	}
	for _, a := range m.list() {
		if err := a.refresh(ctx); err != nil {
			return err
		}
		a.describe(rows.Row(), health[a.id])
	}
	return nil
}

func (a *alert) describe(row batch.Row, health Health) {
	a.mu.Lock()
	defer a.mu.Unlock()
	mode, state, open := "incident", healthy, int64(0)
	if a.definition.Events {
		mode = "event"
	}
	for _, i := range a.incidents {
		if i.active() {
			state, open = firing, open+1
		} else if i.state() == pending {
			if open++; state == healthy {
				state = pending
			}
		}
	}
	if a.progress.Failure.ID != 0 {
		state = failed
	}
	if row = row.Text(a.definition.Name).Text(mode).Text(state); health.Evaluated.IsZero() {
		row = row.Null()
	} else {
		row = row.Int(health.Evaluated.UnixMicro())
	}
	row.Text(a.progress.Failure.Cause).Int(open).Int(a.progress.Notices - a.delivered.Load()).Text(health.DeliveryError)
}

func (m *Manager) listIncidents(ctx context.Context, rows *batch.Batch) error {
	return m.eachIncident(ctx, func(alert string, i *incident) {
		if !i.Event {
			rows.Row().Int(i.ID).Text(alert).Text(i.Key).Text(i.state()).Text(string(i.Row)).Int(i.opened().UnixMicro()).
				Int(i.latest().At.UnixMicro()).Text(i.Text)
		}
	})
}

func (m *Manager) listTransitions(ctx context.Context, rows *batch.Batch) error {
	return m.eachIncident(ctx, func(alert string, i *incident) {
		for _, t := range i.Transitions {
			rows.Row().Int(i.ID).Text(alert).Text(i.Key).Text(t.State).Text(string(t.Row)).Int(i.opened().UnixMicro()).
				Int(t.At.UnixMicro()).Text(t.Author).Text(t.Note)
		}
	})
}

// eachIncident passes on each alert's history, then its open incidents. One that is resolved meanwhile comes once, as it was.
func (m *Manager) eachIncident(ctx context.Context, use func(alert string, i *incident)) error {
	for _, a := range m.list() {
		if err := a.refresh(ctx); err != nil {
			return err
		}
		var open []incident
		a.mu.Lock()
		name, history := a.definition.Name, a.records(kindHistory).Through(a.numbered(a.progress.Finished))
		for _, i := range a.incidentsByID() {
			if i.state() != resolved {
				open = append(open, *i)
			}
		}
		a.mu.Unlock()
		if err := each(ctx, m.catalog, history, func(_ string, i *incident) { use(name, i) }); err != nil {
			return err
		}
		for _, i := range open {
			use(name, &i)
		}
	}
	return nil
}
