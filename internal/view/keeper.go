// Package view keeps the partials of materialized views.
//
// One operation serves reads, reads of the past, backfills, reverts and recovery: cover a stream's rows
// with valid partials, and fold what is left. A partial spans a range of ids, and is valid for a stream
// (of any commit) that holds the whole range and hides the same rows of it. Validity is checked at each
// use, so nothing has to be told of a revert. Partials are derived: losing one costs only time. The
// exception is a base, which holds what expired rows contributed.
//
// A fold of several streams has a range in each, and its partials also depend on the earlier rows that they met.
package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/grace"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/view/spark"
)

// Tuning holds the keeper's sizes. Rows are those of streams. A zero field takes its default.
type Tuning struct {
	// EagerRows (32 Ki) unfolded rows of a view that is being read are folded at once. Fewer wait a second, or for
	// a read. A view that nobody reads waits for sixteen times as many, which cost less each.
	EagerRows int64
	// LeafRows (1 Mi) is about the most that one fold takes.
	LeafRows int64
	// StoreRows (256 Ki) is the span from which a partial goes to a file. Narrower ones are folded again after a restart.
	StoreRows int64
	// LagRows (8 Mi) is how far a fold may fall back before writes wait, and then are refused as Busy.
	LagRows int64
	// MemoryBytes (256 MiB) bounds the partials in memory. Past it, the least recently read are read from their files.
	MemoryBytes int64
}

func (t Tuning) withDefaults() Tuning {
	return Tuning{
		EagerRows:   cmp.Or(t.EagerRows, 32<<10),
		LeafRows:    cmp.Or(t.LeafRows, 1<<20),
		StoreRows:   cmp.Or(t.StoreRows, 256<<10),
		LagRows:     cmp.Or(t.LagRows, 8<<20),
		MemoryBytes: cmp.Or(t.MemoryBytes, 256<<20),
	}
}

// Keeper owns every fold. It is safe for concurrent use.
type Keeper struct {
	log    *eventlog.Log
	tuning Tuning
	// readers are those who hold a snapshot and have yet to choose partials for it. A partial that a
	// merge replaced stays for them, as the merged one may reach past their snapshot.
	readers grace.Period
	// cores bounds background work.
	cores *semaphore.Weighted
	// cached is the size of the partials in memory.
	cached atomic.Int64
	// scratch says that it serves a Scratch, and so records nothing.
	scratch bool
	// spark may be nil.
	spark *spark.Cluster

	mu    sync.Mutex
	folds map[string]*Fold
	// recorded holds the catalog's partials by fold. A single machine keeps only those of folds that have not been opened since the start.
	recorded map[string][]catalog.Partial

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// NewKeeper starts with the partials that the catalog holds. Open every fold, then call Sweep.
func NewKeeper(ctx context.Context, log *eventlog.Log, stored []catalog.Partial, tuning Tuning) (*Keeper, error) {
	k := &Keeper{
		log: log, tuning: tuning.withDefaults(), cores: semaphore.NewWeighted(int64(cores.Count())),
		folds: map[string]*Fold{}, recorded: map[string][]catalog.Partial{},
	}
	inUse := map[string]bool{}
	for _, record := range stored {
		inUse[record.Name] = true
		k.record(record)
	}
	if err := log.Files.Sweep(ctx, blob.Partials, inUse); err != nil {
		return nil, err
	}
	k.running, k.stop = context.WithCancel(context.Background())
	k.workers.Go(k.watchLog)
	return k, nil
}

// record returns the key under which it keeps a partial.
func (k *Keeper) record(p catalog.Partial) string {
	if !p.Base && p.Layout != duck.Version() {
		p.Fold = "" // the layout of aggregate states is DuckDB's own, so another release folds afresh
	}
	k.recorded[p.Fold] = append(k.recorded[p.Fold], p)
	return p.Fold
}

// Definition says which fold is wanted.
type Definition struct {
	Plan    *plan.Fold
	Streams []int64
	// Tables go in the order of Plan.Tables.
	Tables []Table
	// Available, if set, names the history of a fold that settles for the rows that have not expired.
	Available string
	// Transient is for a fold that serves a query and not a view, and so keeps nothing of expired rows.
	Transient bool
}

// Open returns a fold, shared with every view that folds the same way.
func (k *Keeper) Open(d Definition) *Fold {
	key := fmt.Sprint(d.Streams, d.Plan.ID, d.Available)
	if d.Transient {
		key += "transient"
	}
	for _, table := range d.Tables {
		key += fmt.Sprint(table.streamIDs)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.folds[key] == nil {
		k.folds[key] = newFold(k, key, d, k.recorded[key])
		if k.log.Node == nil {
			delete(k.recorded, key)
		}
		for _, table := range d.Tables {
			table.users++
		}
	}
	k.folds[key].users++
	return k.folds[key]
}

// Release undoes one Open. The last one deletes the fold's partials, once present readers have left.
func (k *Keeper) Release(f *Fold) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.release(f)
}

func (k *Keeper) release(f *Fold) {
	if f.users--; f.users > 0 {
		return
	}
	if k.folds[f.key] == f {
		delete(k.folds, f.key)
	}
	for _, table := range f.tables {
		k.release(table.Fold)
	}
	f.stop()
	k.workers.Go(func() {
		<-f.stopped
		// Whoever is still folding for it entered before now.
		k.readers.After(func() {
			f.remove(f.list())
			f.dropBases(math.MaxInt64)
		})
	})
}

// Sweep, on a single machine, deletes the stored partials that no fold has claimed.
func (k *Keeper) Sweep() {
	k.mu.Lock()
	var names []string
	for _, records := range k.recorded {
		for _, record := range records {
			if !record.Base { // its view may be broken only for now
				names = append(names, record.Name)
			}
		}
	}
	k.recorded = nil
	k.mu.Unlock()
	k.deleteStored(names)
}

func (k *Keeper) deleteStored(names []string) {
	if len(names) == 0 {
		return
	}
	// A record that outlives its file is harmless: the first use finds it missing.
	if !k.scratch && k.log.Node == nil { // in a cluster the others may want them; see withdraw
		if err := k.log.Catalog.Apply(context.Background(), &catalog.Change{DropPartials: names}); err != nil {
			k.log.Logger.Warn("cannot forget unused partials", "error", err)
		}
	}
	k.log.Files.Retire(names...)
}

// Enter must be called before taking the snapshot that folds are read at, and leave after reading them.
func (k *Keeper) Enter() (leave func()) { return k.readers.Enter() }

// AfterReaders runs a function once all who have entered have left.
func (k *Keeper) AfterReaders(run func()) { k.readers.After(run) }

func (k *Keeper) list() []*Fold {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.folds))
}

// Compact folds all that is unfolded, merges as far as is useful, and stores the results.
func (k *Keeper) Compact(ctx context.Context) error {
	var errs []error
	for _, f := range k.list() {
		// A view that its rows break says so when it is read.
		if err := f.settle(ctx, true); !causedByRows(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Close ends the background work and frees the memory. Readers must have left.
func (k *Keeper) Close() {
	k.stop()
	k.workers.Wait()
	for _, f := range k.list() {
		for _, p := range f.list() {
			f.unload(p)
		}
	}
}
