// Package connector has what sources and sinks share: stored definitions and their options, pausing, retrying
// with back-off, and the tables in sys.
package connector

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Driver runs the connectors of one role.
type Driver interface {
	// Check refuses a definition that cannot work, without reaching the other side. It sets Uses, and may add
	// to the change that stores the definition. The one that is being replaced, if any, is not running.
	// A position in its error is in the statement.
	Check(ctx context.Context, s *syntax.CreateConnector, d, replaced *Definition, change *catalog.Change) error
	// Run works from the stored state until ctx ends or something fails. Then it is called again, after a pause.
	Run(ctx context.Context, d *Definition, status *Status) error
}

// Config sets up a Manager.
type Config struct {
	Role    syntax.Role
	Driver  Driver
	Catalog catalog.Catalog
	Logger  *slog.Logger
	// Node is nil on a single machine.
	Node *cluster.Node
	// Places has the connectors that run Everywhere, or Here on the node that created them. The rest run Anywhere.
	Places map[string]cluster.Place
}

// Manager keeps a database's sources, or its sinks. Callers serialize the statements that change them.
type Manager struct {
	Config
	// roster is held to change jobs and started.
	roster  sync.Mutex
	started atomic.Bool
	jobs    sync.Map // name's key to *job
	workers sync.WaitGroup
}

// Open reads the stored connectors, which wait for Start.
func Open(ctx context.Context, config Config) (*Manager, error) {
	m := &Manager{Config: config}
	if err := m.Reload(ctx); err != nil {
		return nil, err
	}
	for _, j := range m.list() {
		rows, err := j.definition.Load().StoredRows(ctx, m.Catalog)
		if err != nil {
			return nil, err
		}
		j.status.Rows.Store(rows)
	}
	return m, nil
}

// Reload takes in the definitions that other nodes have stored. They had halted the connectors that they changed.
func (m *Manager) Reload(ctx context.Context) error {
	m.roster.Lock()
	defer m.roster.Unlock()
	definitions, err := Load[*Definition](ctx, m.Catalog, catalog.RecordsWithPrefix(string(m.Role), ""))
	if err != nil {
		return err
	}
	for _, j := range m.list() {
		if definitions[j.definition.Load().ID] == nil {
			m.forget(j)
		}
	}
	for id, d := range definitions {
		d.ID, d.Role = id, m.Role
		m.admit(d)
	}
	return nil
}

// admit makes a stored definition current. The caller holds the roster.
func (m *Manager) admit(d *Definition) *job {
	if known, found := m.jobs.Load(schema.NameKey(d.Name)); found {
		j := known.(*job)
		j.definition.Store(d)
		j.duty.Wake()
		return j
	}
	j := m.newJob(d)
	if m.jobs.Store(schema.NameKey(d.Name), j); m.started.Load() {
		j.duty.Start()
	}
	return j
}

// forget is for a connector that was dropped. The caller holds the roster.
func (m *Manager) forget(j *job) {
	j.duty.Cancel()
	m.jobs.CompareAndDelete(schema.NameKey(j.definition.Load().Name), j)
}

// Load reads the records with a prefix, by the rest of their keys.
func Load[T any](ctx context.Context, c catalog.Catalog, within catalog.RecordRange) (map[string]T, error) {
	values := map[string]T{}
	for record, err := range catalog.Records(ctx, c, within) {
		if err != nil {
			return nil, err
		}
		var value T
		if err := json.Unmarshal(record.Value, &value); err != nil {
			return nil, fault.New(fault.Damaged, "the catalog's record %s %s cannot be read: %v", record.Kind, record.Key, err)
		}
		values[strings.TrimPrefix(record.Key, within.From)] = value
	}
	return values, nil
}

// Start runs the connectors that are not paused, and from now on those that are created.
func (m *Manager) Start() {
	m.roster.Lock()
	m.started.Store(true)
	for _, j := range m.list() {
		j.duty.Start()
	}
	m.roster.Unlock()
	m.awaitNews(m.list()...)
}

// Close stops every connector.
func (m *Manager) Close() {
	m.roster.Lock()
	m.started.Store(false)
	for _, j := range m.list() {
		j.duty.Cancel()
	}
	m.roster.Unlock()
	m.workers.Wait()
}

func (m *Manager) find(name syntax.Name) (*job, error) {
	if j, found := m.jobs.Load(schema.NameKey(name.Text)); found {
		return j.(*job), nil
	}
	return nil, fault.New(fault.NotFound, "there is no %s %q", m.Role, name.Text).Suggest(name.Text, m.Names()).At(name.Offset)
}

func (m *Manager) list() (jobs []*job) {
	for _, j := range m.jobs.Range {
		jobs = append(jobs, j.(*job))
	}
	slices.SortFunc(jobs, func(a, b *job) int { return strings.Compare(a.definition.Load().Name, b.definition.Load().Name) })
	return jobs
}

// Names lists the connectors.
func (m *Manager) Names() (names []string) {
	for _, j := range m.list() {
		names = append(names, j.definition.Load().Name)
	}
	return names
}

// Users names the connectors that use any of some streams, tables and views.
func (m *Manager) Users(objects []string) (names []string) {
	for _, j := range m.list() {
		if d := j.definition.Load(); schema.ShareName(d.Uses, objects) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Uses returns, by each connector's name, the streams, tables and views that it writes or reads.
func (m *Manager) Uses() map[string][]string {
	uses := map[string][]string{}
	for _, j := range m.list() {
		d := j.definition.Load()
		uses[d.Name] = d.Uses
	}
	return uses
}

// Statement spells the statement that declares a connector.
func (m *Manager) Statement(name syntax.Name) (string, error) {
	j, err := m.find(name)
	if err != nil {
		return "", err
	}
	return j.definition.Load().statement(), nil
}
