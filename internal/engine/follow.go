package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
)

// follower implements cluster.Follower.
type follower struct{ *Engine }

func (e follower) Follow(entry *catalog.Entry) error {
	change := entry.Change
	redefines := entry.Whole || len(change.Streams)+len(change.Views)+len(change.DropViews) > 0
	if redefines || len(change.Erasures) > 0 { // which may come with bases
		e.runner.Altering.Lock()
		defer e.runner.Altering.Unlock()
	}
	if err := e.log.Follow(entry); err != nil {
		return err
	}
	if e.keeper.Follow(entry); redefines {
		e.log.Reveal()
		e.runner.Follow(change, entry.Whole)
		e.models.Reconcile()
	}
	if entry.Node == e.node.ID {
		for _, segment := range change.Segments {
			e.cache.Committed(segment.Name)
		}
		for _, partial := range change.Partials {
			e.cache.Committed(partial.Name)
		}
	}
	e.alerts.Follow(entry)
	for _, mirror := range e.mirrors {
		mirror.Follow(entry)
	}
	return nil
}

func (e follower) CaughtUp(ctx context.Context) error {
	// Another node may have shown a write that this one has yet to acknowledge.
	e.log.Reveal()
	for _, mirror := range e.mirrors {
		if err := mirror.Refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (e follower) AfterReaders(run func()) {
	e.log.Reveal()
	e.keeper.AfterReaders(func() { e.log.Files.AfterReaders(run) })
}

// mirror has a node read some kinds of record again whenever they change.
func (e *Engine) mirror(reload func(context.Context) error, kinds ...string) {
	e.mirrors = append(e.mirrors, &cluster.Mirror{Kinds: kinds, Reload: reload})
}
