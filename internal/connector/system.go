package connector

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
)

// Health is what only the node that runs a connector knows of it.
type Health struct {
	Lag   *int64 `json:"lag,omitempty"`
	Cause string `json:"cause,omitempty"`
}

// Report returns the health of the connectors that run on this node, by ID. The others find it under the role's name.
func (m *Manager) Report() map[string]Health {
	report := map[string]Health{}
	for _, j := range m.list() {
		if d := j.definition.Load(); j.running.Load() || m.Node == nil {
			var h Health
			if lag := j.status.lag.Load(); lag != nil {
				h.Lag = new((*lag)())
			}
			if err := j.status.trouble.Load(); err != nil {
				h.Cause = explain(d.Scrub(*err))
			}
			report[d.ID] = h
		}
	}
	return report
}

// health adds what other nodes have reported. Each that runs a connector knows its whole lag.
func (m *Manager) health() map[string]Health {
	all := m.Report()
	for _, report := range cluster.Reports[map[string]Health](m.Node, string(m.Role)) {
		for id, h := range report {
			all[id] = Health{cmp.Or(all[id].Lag, h.Lag), cmp.Or(all[id].Cause, h.Cause)}
		}
	}
	return all
}

// Lags returns those that are known, by name.
func (m *Manager) Lags() map[string]int64 {
	lags, health := map[string]int64{}, m.health()
	for _, j := range m.list() {
		if d := j.definition.Load(); health[d.ID].Lag != nil {
			lags[d.Name] = *health[d.ID].Lag
		}
	}
	return lags
}

// SystemTable returns sys.sources or sys.sinks.
func (m *Manager) SystemTable() query.SystemTable {
	text, number := schema.Of(schema.Text), schema.Of(schema.BigInt)
	return query.SystemTable{Name: string(m.Role) + "s", List: m.describe, Columns: []schema.Column{
		{Name: "name", Type: text}, {Name: "connector", Type: text}, {Name: "state", Type: text},
		{Name: "rows", Type: number}, {Name: "lag", Type: number}, {Name: "error", Type: text},
	}}
}

func (m *Manager) describe(ctx context.Context, rows *batch.Batch) (err error) {
	health := m.health()
	for _, j := range m.list() {
		d, count := j.definition.Load(), j.status.Rows.Load()
		if m.Node != nil {
			if count, err = d.StoredRows(ctx, m.Catalog); err != nil {
				return err
			}
		}
		state, cause := m.stateOf(d, health[d.ID].Cause)
		row := rows.Row().Text(d.Name).Text(d.Connector()).Text(state).Int(count)
		if lag := health[d.ID].Lag; lag != nil {
			row.Int(*lag).Text(cause)
		} else {
			row.Null().Text(cause)
		}
	}
	return nil
}

func (m *Manager) stateOf(d *Definition, cause string) (state, _ string) {
	home, bound := m.home(d)
	isHome := func(member catalog.Member) bool { return member.Name == home }
	switch {
	case d.Paused:
		return "paused", cause
	case m.Node == nil && !m.started.Load():
		return "stopped", cause
	case m.Node != nil && bound && home == "":
		return "stopped", "it belongs to no node; CREATE OR REPLACE it with the option node"
	case m.Node != nil && bound && !slices.ContainsFunc(m.Node.Alive(), isHome):
		return "stopped", fmt.Sprintf("its node %s is not running", home)
	case cause != "":
		return "retrying", cause
	}
	return "running", ""
}
