package alert

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/schema"
)

// RecordKind is that of the records that Reload reads.
const RecordKind = kindDefinition

// Reload takes in the definitions that other nodes have stored. They had halted the alerts that they changed.
func (m *Manager) Reload(ctx context.Context) error {
	m.roster.Lock()
	defer m.roster.Unlock()
	stored := map[string]*definition{}
	if err := each(ctx, m.catalog, catalog.RecordsWithPrefix(kindDefinition, ""), func(id string, d *definition) { stored[id] = d }); err != nil {
		return err
	}
	for _, a := range m.list() {
		if d := stored[a.id]; d == nil {
			m.forget(a)
		} else {
			a.declared.Store(d)
			delete(stored, a.id)
		}
	}
	for id, d := range stored {
		a := m.newAlert(id, d)
		a.outdated.Store(true)
		m.admit(a)
	}
	return nil
}

// admit adds an alert that is stored, unless Reload came first. The caller holds the roster.
func (m *Manager) admit(a *alert) {
	if _, known := m.byID.LoadOrStore(a.id, a); known {
		return
	}
	if m.alerts.Store(schema.NameKey(a.defined().Name), a); m.started {
		a.duty.Start()
	}
}

// forget is for an alert that was dropped. The caller holds the roster.
func (m *Manager) forget(a *alert) {
	a.duty.Cancel()
	m.byID.Delete(a.id)
	m.alerts.CompareAndDelete(schema.NameKey(a.defined().Name), a)
}

// Follow notes which alerts another node has changed.
func (m *Manager) Follow(entry *catalog.Entry) {
	outdate := func(kind, key string) {
		id, _, _ := strings.Cut(key, "/")
		if a, known := m.byID.Load(id); known && slices.Contains(ownKinds, kind) {
			a.(*alert).outdated.Store(true)
		}
	}
	switch {
	case entry.Whole:
		for _, a := range m.list() {
			a.outdated.Store(true)
		}
	case entry.Node != m.node.ID:
		for _, record := range entry.Change.Records {
			outdate(record.Kind, record.Key)
		}
		for _, dropped := range entry.Change.DropRecords {
			outdate(dropped.Kind, dropped.From)
		}
	}
}

// refresh reads the alert again if another node has changed it. What only steps need is left to the first.
func (a *alert) refresh(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.outdated.Swap(false) {
		return nil
	}
	err := a.loadIncidents(ctx)
	if err == nil {
		err = each(ctx, a.manager.catalog, a.records(kindDelivered), func(_ string, n int64) { a.delivered.Store(max(n, a.delivered.Load())) })
	}
	if a.stale = true; err != nil {
		a.outdated.Store(true)
	}
	return err
}
