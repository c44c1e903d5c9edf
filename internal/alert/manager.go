// Package alert turns the changes of queries' results into incidents and notifications.
//
// Each step of an alert stores its transitions, its notifications and its position in one transaction of the
// catalog, and makes no commit. So a crash can repeat a delivery, under the same idempotency key, but loses none.
package alert

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
	"github.com/freshetdb/freshet/internal/webhook"
)

// Tuning holds the bounds that tests shrink. A zero field takes its default.
type Tuning struct {
	// History (10,000) is how many resolved incidents and events each alert keeps.
	History int64
	// Timeout (10 s) bounds a request to a webhook, and LongestPause (30 s) the wait before it or a query is tried again.
	Timeout, LongestPause time.Duration
	// RemindEvery (1 minute) is how often Alertmanager hears of what is still firing.
	RemindEvery time.Duration
}

// Manager runs a database's alerts. Callers serialize Start, Create, Drop and Close; the rest is safe for concurrent use.
type Manager struct {
	catalog catalog.Catalog
	node    *cluster.Node
	hub     *live.Hub
	logger  *slog.Logger
	tuning  Tuning
	client  *http.Client

	lastID atomic.Int64
	// numbering is held, in a cluster, from giving out an id to storing the last.
	numbering cluster.Mutex

	// roster is held to change alerts and started.
	roster  sync.Mutex
	started bool
	alerts  sync.Map // name's key to *alert
	byID    sync.Map
	workers sync.WaitGroup
}

// Open reads the stored alerts, which wait for Start. The node is nil on a single machine.
func Open(ctx context.Context, c catalog.Catalog, node *cluster.Node, logger *slog.Logger, tuning Tuning) (*Manager, error) {
	m := &Manager{catalog: c, node: node, numbering: cluster.Mutex{Node: node, Name: "incident ids"}, logger: logger, tuning: Tuning{
		History: cmp.Or(tuning.History, 10_000), Timeout: cmp.Or(tuning.Timeout, 10*time.Second),
		LongestPause: cmp.Or(tuning.LongestPause, 30*time.Second), RemindEvery: cmp.Or(tuning.RemindEvery, time.Minute),
	}}
	m.client = webhook.NewClient(m.tuning.Timeout)
	if err := errors.Join(m.readLastID(ctx), m.Reload(ctx)); err != nil {
		return nil, err
	}
	for _, a := range m.list() {
		if err := a.refresh(ctx); err != nil {
			return nil, err
		}
		m.lastID.Store(max(m.lastID.Load(), a.progress.LastID))
	}
	return m, nil
}

// Start has the alerts watch their queries and deliver their notifications.
func (m *Manager) Start(hub *live.Hub) {
	m.roster.Lock()
	defer m.roster.Unlock()
	m.hub, m.started = hub, true
	for _, a := range m.list() {
		a.duty.Start()
	}
}

// Close stops every alert. What is undelivered waits in the catalog.
func (m *Manager) Close() {
	m.roster.Lock()
	m.started = false
	for _, a := range m.list() {
		a.duty.Cancel()
	}
	m.roster.Unlock()
	m.workers.Wait()
	m.client.CloseIdleConnections()
}

func (m *Manager) find(name string) *alert {
	if a, found := m.alerts.Load(schema.NameKey(name)); found {
		return a.(*alert)
	}
	return nil
}

// list returns the alerts by name.
func (m *Manager) list() (alerts []*alert) {
	for _, a := range m.alerts.Range {
		alerts = append(alerts, a.(*alert))
	}
	slices.SortFunc(alerts, func(a, b *alert) int { return strings.Compare(a.defined().Name, b.defined().Name) })
	return alerts
}

// Names lists the alerts.
func (m *Manager) Names() (names []string) {
	for _, a := range m.list() {
		names = append(names, a.defined().Name)
	}
	return names
}

// Readers names the alerts whose queries name any of some streams, tables and views.
func (m *Manager) Readers(objects []string) (names []string) {
	for _, a := range m.list() {
		if d := a.defined(); schema.ShareName(d.Reads, objects) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Reads returns, by each alert's name, the streams, tables and views in its query.
func (m *Manager) Reads() map[string][]string {
	reads := map[string][]string{}
	for _, a := range m.list() {
		d := a.defined()
		reads[d.Name] = d.Reads
	}
	return reads
}

// Statement spells the statement that declares an alert.
func (m *Manager) Statement(name syntax.Name) (string, error) {
	if a := m.find(name.Text); a != nil {
		return a.defined().statement(), nil
	}
	return "", m.notFound(name)
}

func (m *Manager) notFound(name syntax.Name) error {
	return fault.New(fault.NotFound, "there is no alert %q", name.Text).Suggest(name.Text, m.Names()).At(name.Offset)
}

// Drop removes an alert, with its incidents, its history and what it has not delivered.
func (m *Manager) Drop(ctx context.Context, s *syntax.DropAlert) error {
	a := m.find(s.Name.Text)
	if a == nil && s.IfExists {
		return nil
	} else if a == nil {
		return m.notFound(s.Name)
	}
	return a.halted(ctx, func(ctx context.Context) error {
		err := a.update(ctx, func(s *step) error {
			s.takeIDs() // the last may be only in its progress
			for _, kind := range ownKinds {
				s.drop(a.records(kind))
			}
			s.dropping = true
			return nil
		})
		if err == nil {
			m.roster.Lock()
			defer m.roster.Unlock()
			m.forget(a)
		}
		return err
	})
}

// Handle acknowledges or resolves an incident.
func (m *Manager) Handle(ctx context.Context, s *syntax.HandleIncident, author string) error {
	state, note := acknowledged, ""
	if s.Resolve {
		state = resolved
	}
	for _, option := range s.Options {
		if note = option.Value; option.Name != "note" {
			return unknown("an incident has no option", option.Name, "options", []string{"note"}).At(option.Offset)
		}
	}
	var refusal error = fault.New(fault.NotFound, "there is no open incident %d", s.ID).WithHint("sys.incidents lists them, with their states")
	for _, a := range m.list() {
		has, err := a.hasOpen(ctx, s.ID)
		if err != nil {
			return err
		} else if !has {
			continue
		}
		handle := func(ctx context.Context) error {
			return a.update(ctx, func(step *step) error {
				if open := step.findOpen(s.ID); open != nil {
					refusal = step.handle(open, state, author, note)
				}
				return nil
			})
		}
		if m.node == nil {
			err = handle(ctx)
		} else {
			err = a.halted(ctx, handle)
		}
		return cmp.Or(err, refusal)
	}
	return refusal
}

func (a *alert) hasOpen(ctx context.Context, id int64) (bool, error) {
	err := a.refresh(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.findOpen(id) != nil, err
}
