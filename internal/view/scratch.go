package view

import (
	"maps"
	"slices"

	"golang.org/x/sync/semaphore"
)

// Scratch has copies of folds, for reading a snapshot that may never be. They start with the partials of the
// real ones, and what they fold is theirs alone: no real reader, write or background step can tell that they exist.
// It is for one goroutine, which has called Files.Hold and holds that until Close.
type Scratch struct {
	keeper *Keeper
	copies map[*Fold]*Fold
}

// Scratch may keep a quarter as much in memory as the keeper, and puts the rest in files that the catalog never hears of.
func (k *Keeper) Scratch() *Scratch {
	tuning := k.tuning
	tuning.MemoryBytes /= 4
	return &Scratch{keeper: &Keeper{log: k.log, tuning: tuning, scratch: true}, copies: map[*Fold]*Fold{}}
}

// ScratchOnSpark is Scratch, but its large gaps go to Spark.
func (k *Keeper) ScratchOnSpark() *Scratch {
	s := k.Scratch()
	s.keeper.spark = k.spark
	return s
}

// Open returns a fold of its own, which starts with no partials and keeps nothing of expired rows.
func (s *Scratch) Open(d Definition) *Fold {
	f := &Fold{Plan: d.Plan, streamIDs: d.Streams, tables: d.Tables, transient: true, keeper: s.keeper, folding: semaphore.NewWeighted(1)}
	s.copies[f] = f
	return f
}

// Fold returns the copy of a fold. The caller has called Keeper.Enter, and may leave once it has its copies.
func (s *Scratch) Fold(f *Fold) *Fold {
	if known := s.copies[f]; known != nil {
		return known
	}
	own := &Fold{
		Plan: f.Plan, streamIDs: f.streamIDs, available: f.available, transient: f.transient, keeper: s.keeper, key: f.key,
		folding: semaphore.NewWeighted(1),
	}
	s.copies[f] = own
	own.direct.Store(f.direct.Load())
	for _, table := range f.tables {
		own.tables = append(own.tables, s.Table(table))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	own.bases = maps.Clone(f.bases)
	for _, p := range f.partials {
		borrowed := *p
		if borrowed.borrowed = true; p.table != nil {
			p.table.Share()
		}
		own.partials = append(own.partials, &borrowed)
	}
	return own
}

// Table is Fold for a table.
func (s *Scratch) Table(t Table) Table { return Table{s.Fold(t.Fold), t.Latest} }

// Close frees all that the copies have folded.
func (s *Scratch) Close() {
	for _, f := range s.copies {
		f.remove(slices.Clone(f.partials))
	}
}
