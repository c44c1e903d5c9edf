package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
)

const (
	// tinyBytes is the size below which a partial is not worth a file for memory's sake.
	tinyBytes = 256 << 10
	// fileExpansion guesses how much larger a partial is in memory than in its file.
	fileExpansion = 4
	// readLately is how long after a read a fold's partials are brought into memory.
	readLately = time.Minute
)

func (p part) memoryBytes() int64 {
	if p.table != nil {
		return p.table.Size()
	}
	return p.file.Bytes * fileExpansion
}

func (k *Keeper) largestCached() int64 { return k.tuning.MemoryBytes / 4 }

func (k *Keeper) overBudget(more int64) bool { return k.cached.Load()+more > k.tuning.MemoryBytes }

// CachedBytes is the size of the partials in memory.
func (k *Keeper) CachedBytes() int64 { return k.cached.Load() }

// evict frees stored partials, of the least recently read folds first, until a quarter of the budget is free.
func (k *Keeper) evict() {
	if !k.overBudget(k.largestCached()) {
		return
	}
	folds := k.list()
	slices.SortFunc(folds, func(a, b *Fold) int { return cmp.Compare(a.lastRead.Load(), b.lastRead.Load()) })
	for _, f := range folds {
		for _, p := range f.list() {
			f.mu.Lock()
			stored := p.stored()
			f.mu.Unlock()
			if stored && k.overBudget(k.largestCached()) {
				f.unload(p)
			}
		}
	}
}

// wantsInMemory stays well clear of evict's threshold, so that the two never take turns.
func (f *Fold) wantsInMemory(p part) bool {
	k, size := f.keeper, p.memoryBytes()
	return p.table == nil && size <= k.largestCached() && !k.overBudget(size+2*k.largestCached()) &&
		f.readWithin(readLately)
}

func (f *Fold) load(ctx context.Context, p part) error {
	var loans duck.Loans
	defer loans.Close()
	query, err := f.readFiles(ctx, &loans, []part{p}, nil)
	if err != nil {
		return err
	}
	table, err := f.keeper.log.DB.Query(ctx, query)
	if err != nil {
		return err
	}
	loaded, _ := f.reside(table)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.partials, p.partial) {
		table.Close()
		return nil
	}
	p.partial.table = loaded
	f.keeper.cached.Add(table.Size())
	return nil
}
