package engine

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var purgeColumns = []schema.Column{number("rows")}

func (e *Engine) purge(ctx context.Context, s *syntax.Purge) (*Result, error) {
	purged, err := e.erase(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	e.purges.Add(1)
	defer e.purges.Add(-1)
	hold, err := e.node.Acquire(ctx, purgingPrefix+rand.Text())
	if err != nil {
		return nil, err
	}
	defer hold.Release()
	for _, step := range []func(context.Context) error{e.keeper.Purge, e.purgeModels, e.log.Files.Drain, e.node.Drain, e.log.Catalog.Scrub} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return e.listing(purgeColumns, func(rows *batch.Batch) { rows.Row().Int(purged) }), nil
}

// purgingPrefix begins the leases that tell other nodes of Engine.purges.
const purgingPrefix = "purging/"

// isPurging reports whether a PURGE, on any node, waits for readers.
func (e *Engine) isPurging() bool {
	return e.purges.Load() > 0 || len(e.node.Leases(purgingPrefix)) > 0
}

func (e *Engine) erase(ctx context.Context, name syntax.Name) (int64, error) {
	defining, stopDefining, err := e.defining.Lock(ctx)
	if err != nil {
		return 0, err
	}
	stopDefining = sync.OnceFunc(stopDefining)
	defer stopDefining()
	ctx, unlock, err := e.reverting.Lock(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	snapshot := e.log.Snapshot()
	stream, err := e.stored(name)
	if err != nil {
		return 0, err
	}
	derived := snapshot.Derived(stream.ID)
	for _, id := range append(derived, stream.ID) {
		if erased := snapshot.Stream(id); id > 0 && erased != nil {
			if err := e.awaitSinks(defining, erased, snapshot.Head.Commit); err != nil {
				return 0, err
			}
		}
	}
	stopDefining()
	for _, id := range derived {
		if err := e.log.PurgeRewound(ctx, id); err != nil {
			return 0, err
		}
	}
	// A table's versions that were replaced during the wait are left, since the sinks may yet need them.
	return e.log.Purge(ctx, stream.ID, snapshot.Stream(stream.ID).End)
}
