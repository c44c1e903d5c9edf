// Package model keeps online learners current with their streams.
//
// A model is a function of its stream's live rows, so any node can work it out: a read takes the furthest state that
// agrees with its own version of the stream, from memory or from a checkpoint, and learns the rows after that. Reads of
// the present and the past, previews, unlearning and recovery are all that one operation, and no write waits for it.
// One node also learns in the background and stores checkpoints. They only save time, but for a base, which holds what
// expired rows taught.
package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/room"
)

// MostModels bounds those of a database.
const MostModels = 100

// Tuning holds the sizes that tests shrink. A zero field takes its default.
type Tuning struct {
	// CheckpointRows (20,000) is how many rows are worth a checkpoint at once.
	CheckpointRows int64
	// MemoryBytes (1 GiB) is for the states that are kept. Those that are being worked on take about half as much again.
	MemoryBytes int64
}

// Manager has a database's models. Callers hold the lock on definitions for Adopt, Sweep, Purge and Expiry.Store.
type Manager struct {
	log    *eventlog.Log
	runner *query.Runner
	tuning Tuning
	// working is for the states that reads learn or load, and no claim on it waits for model.learning.
	// Duties have background, so that no read queues behind them all.
	working, background *room.Budget
	warnOfMemory        sync.Once

	// roster guards models, which are by ID, and started.
	roster  sync.Mutex
	models  map[string]*model
	started bool
	// storing is held, on a single machine, from deciding on a change of checkpoints to making it.
	storing sync.Mutex
	workers sync.WaitGroup
}

// NewManager finds its models among the runner's objects.
func NewManager(log *eventlog.Log, runner *query.Runner, tuning Tuning) *Manager {
	tuning = Tuning{cmp.Or(tuning.CheckpointRows, 20_000), cmp.Or(tuning.MemoryBytes, 1<<30)}
	return &Manager{
		log: log, runner: runner, tuning: tuning, models: map[string]*model{},
		working: room.NewBudget("models", tuning.MemoryBytes/4), background: room.NewBudget("models", tuning.MemoryBytes/4),
	}
}

func (m *Manager) newModel(d *definition, streamID int64) *model {
	created := &model{Manager: m, definition: d, marker: &marker{from: d.From}, streamID: streamID, learning: semaphore.NewWeighted(1)}
	created.duty = &cluster.Duty{
		Node: m.log.Node, ID: "model/" + d.ID, Title: "model " + d.Name, Workers: &m.workers,
		Place: func() cluster.Place { return cluster.Anywhere }, Run: created.follow,
	}
	return created
}

// Start has the models learn in the background.
func (m *Manager) Start() {
	m.Reconcile()
	m.roster.Lock()
	defer m.roster.Unlock()
	m.started = true
	for _, each := range m.models {
		each.duty.Start()
	}
}

// Close ends that.
func (m *Manager) Close() {
	m.roster.Lock()
	m.started = false
	for _, each := range m.models {
		each.duty.Cancel()
	}
	m.roster.Unlock()
	m.workers.Wait()
}

// Reconcile takes in the models that have come and gone since the objects last changed. It does not wait.
func (m *Manager) Reconcile() {
	m.roster.Lock()
	defer m.roster.Unlock()
	objects, gone := m.runner.Objects(), maps.Clone(m.models)
	for _, v := range objects.Models() {
		d, _ := parseDefinition(v.View) // or else it is broken
		if delete(gone, d.ID); m.models[d.ID] == nil && v.Broken == nil {
			if m.models[d.ID] = m.newModel(d, objects.StreamID(d.Stream)); m.started {
				m.models[d.ID].duty.Start()
			}
		}
	}
	for id, each := range gone {
		each.gone.Store(true)
		each.duty.Cancel()
		delete(m.models, id)
	}
}

func (m *Manager) list() []*model {
	m.roster.Lock()
	defer m.roster.Unlock()
	return slices.Collect(maps.Values(m.models))
}

// of also serves a query whose model has only just come or gone.
func (m *Manager) of(v *query.View, stream *eventlog.Stream) (*model, error) {
	m.roster.Lock()
	defer m.roster.Unlock()
	if known := m.models[v.Signature.ID]; known != nil {
		return known, nil
	}
	d, err := parseDefinition(v.View)
	return m.newModel(d, stream.ID), err
}

// transact makes the change that decide returns. No other change of checkpoints comes between the two.
func (m *Manager) transact(ctx context.Context, decide func() (*catalog.Change, error)) error {
	if m.log.Node != nil {
		return m.log.Node.Transact(ctx, func(int64) (*catalog.Change, error) { return decide() })
	}
	m.storing.Lock()
	defer m.storing.Unlock()
	change, err := decide()
	if err != nil {
		return err
	}
	return m.log.Catalog.Apply(ctx, change)
}

// Sweep forgets the models that were dropped or replaced, and their checkpoints.
func (m *Manager) Sweep(ctx context.Context) error {
	m.Reconcile()
	var ids []string
	for _, v := range m.runner.Objects().Models() {
		d, _ := parseDefinition(v.View) // one that is broken keeps its checkpoints
		ids = append(ids, d.ID)
	}
	slices.Sort(ids)
	change, from := &catalog.Change{}, ""
	for _, id := range append(ids, catalog.RecordsWithPrefix(kindCheckpoint, "").To) {
		change.DropRecords = append(change.DropRecords, catalog.RecordRange{Kind: kindCheckpoint, From: from, To: id}, catalog.RecordRange{Kind: kindPiece, From: from, To: id})
		from = catalog.RecordsWithPrefix(kindCheckpoint, id).To
	}
	if m.log.Node == nil {
		// A checkpoint that was begun before its model was gone is then to be found.
		m.storing.Lock()
		defer m.storing.Unlock()
	}
	for _, between := range change.DropRecords {
		if between.Kind != kindCheckpoint {
			continue
		}
		if left, err := m.log.Catalog.FindRecords(ctx, between, 1); err != nil {
			return err
		} else if len(left) > 0 {
			return m.log.Catalog.Apply(ctx, change)
		}
	}
	return nil
}

// Purge leaves no checkpoint, and no state on this node, that has learned a purged row.
func (m *Manager) Purge(ctx context.Context) error {
	errs := []error{m.Sweep(ctx)}
	for _, each := range m.list() {
		if stream := each.stream(); stream != nil {
			each.forget(func(s *state) bool { return !each.agrees(s.mark, stream) })
		}
		errs = append(errs, each.dropOutdated(ctx))
	}
	return errors.Join(errs...)
}

// Checkpoint stores each model as it is now, in place of its duty, under the lock on definitions.
func (m *Manager) Checkpoint(ctx context.Context, defining *cluster.Mutex) error {
	for _, each := range m.list() {
		if err := each.checkpoint(ctx, defining); err != nil && !errors.Is(err, errOutdated) {
			return err
		}
	}
	return nil
}
