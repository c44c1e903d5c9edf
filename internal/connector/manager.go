// Package connector has what sources and sinks share: stored definitions and their options, pausing, retrying
// with back-off, and the tables in sys.
package connector

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/catalog"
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

// Manager keeps a database's sources, or its sinks. Callers serialize whatever changes them.
type Manager struct {
	role    syntax.Role
	catalog catalog.Catalog
	logger  *slog.Logger
	driver  Driver
	started atomic.Bool
	jobs    sync.Map // name's key to *job
}

// Open reads the stored connectors, which wait for Start.
func Open(ctx context.Context, role syntax.Role, driver Driver, c catalog.Catalog, logger *slog.Logger) (*Manager, error) {
	m := &Manager{role: role, catalog: c, logger: logger, driver: driver}
	definitions, err := Load[*Definition](ctx, c, catalog.RecordsWithPrefix(string(role), ""))
	if err != nil {
		return nil, err
	}
	for id, d := range definitions {
		d.ID, d.Role = id, role
		rows, err := d.StoredRows(ctx, c)
		if err != nil {
			return nil, err
		}
		j := new(job)
		j.definition.Store(d)
		j.status.Rows.Store(rows)
		m.jobs.Store(schema.NameKey(d.Name), j)
	}
	return m, nil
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
	m.started.Store(true)
	for _, j := range m.list() {
		m.start(j)
	}
	m.awaitNews(m.list()...)
}

// Close stops every connector.
func (m *Manager) Close() {
	var stopping sync.WaitGroup
	for _, j := range m.list() {
		stopping.Go(j.stop)
	}
	stopping.Wait()
}

func (m *Manager) find(name syntax.Name) (*job, error) {
	if j, found := m.jobs.Load(schema.NameKey(name.Text)); found {
		return j.(*job), nil
	}
	return nil, fault.New(fault.NotFound, "there is no %s %q", m.role, name.Text).Suggest(name.Text, m.Names()).At(name.Offset)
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
	isObject := func(used string) bool {
		return slices.ContainsFunc(objects, func(object string) bool { return schema.NameKey(object) == schema.NameKey(used) })
	}
	for _, j := range m.list() {
		if d := j.definition.Load(); slices.ContainsFunc(d.Uses, isObject) {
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

// Create adds or replaces a connector. A replaced one keeps its state, and stays paused if it was.
func (m *Manager) Create(ctx context.Context, s *syntax.CreateConnector) error {
	d, change := define(s), &catalog.Change{}
	var replaced *Definition
	j, _ := m.find(s.Name)
	switch {
	case j == nil:
		j, d.ID = new(job), rand.Text()
	case s.IfNotExists:
		return nil
	case !s.OrReplace:
		return fault.New(fault.Exists, "%s %q already exists", m.role, d.Name).WithHint("CREATE OR REPLACE changes it").At(s.Name.Offset)
	case d.sameAs(j.definition.Load()):
		return nil
	default:
		replaced = j.definition.Load()
		d.ID, d.Name, d.Paused = replaced.ID, replaced.Name, replaced.Paused
	}
	if err := schema.CheckName(d.Name); err != nil {
		return fault.From(err).At(s.Name.Offset)
	}
	j.stop()
	err := m.driver.Check(ctx, s, d, replaced, change)
	if err == nil {
		err = m.store(ctx, j, d, change)
	}
	if err == nil || replaced != nil {
		m.start(j)
		m.awaitNews(j)
	}
	if err != nil {
		return d.Scrub(err)
	}
	return nil
}

func (m *Manager) store(ctx context.Context, j *job, d *Definition, change *catalog.Change) error {
	change.Records = append(change.Records, d.record())
	if err := m.catalog.Apply(ctx, change); err != nil {
		return err
	}
	j.definition.Store(d)
	m.jobs.Store(schema.NameKey(d.Name), j)
	return nil
}

// Pause stops a connector until it is resumed, across restarts too, or resumes it.
func (m *Manager) Pause(ctx context.Context, s *syntax.PauseConnector) error {
	j, err := m.find(s.Name)
	if err != nil || j.definition.Load().Paused == s.Paused {
		return err
	}
	d := *j.definition.Load()
	d.Paused = s.Paused
	j.stop()
	defer m.awaitNews(j)
	defer m.start(j)
	return m.store(ctx, j, &d, &catalog.Change{})
}

// Drop removes a connector and its state, but nothing that it has moved.
func (m *Manager) Drop(ctx context.Context, s *syntax.DropConnector) error {
	j, err := m.find(s.Name)
	if err != nil && s.IfExists {
		return nil
	} else if err != nil {
		return err
	}
	j.stop()
	d := j.definition.Load()
	own := []catalog.RecordRange{catalog.OneRecord(string(m.role), d.ID), d.State("")}
	if err := m.catalog.Apply(ctx, &catalog.Change{DropRecords: own}); err != nil {
		m.start(j)
		return err
	}
	m.jobs.Delete(schema.NameKey(d.Name))
	return nil
}
