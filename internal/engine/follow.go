package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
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

// publish makes objects current, once the catalog has their definitions. In a cluster Follow has done that for every node.
func (e *Engine) publish(objects *query.Objects) {
	if e.node == nil {
		e.runner.Publish(objects)
	} else {
		e.runner.Abandon(objects)
	}
}

// publishWithout is publish for the streams that the log has now, and all views but some.
func (e *Engine) publishWithout(views []string) {
	if e.node == nil {
		e.runner.Publish(e.runner.Without(views))
	}
}

// buildingPrefix begins the leases of views that are being built, which only their own nodes know of.
const buildingPrefix = "building/"

func (e *Engine) isBuildingElsewhere() bool {
	for _, lease := range e.node.Leases(buildingPrefix) {
		if lease.Node != e.node.ID {
			return true
		}
	}
	return false
}

// define runs a function that changes what names mean.
func (e *Engine) define(ctx context.Context, change func(context.Context) error) error {
	return e.defining.Do(ctx, func(ctx context.Context) error {
		err := change(ctx)
		if fault.Is(err, fault.Internal) { // a stream may have been stored all the same
			e.publishWithout(nil)
		}
		if err == nil && e.hasUnclaimed() {
			_ = e.keeper.SweepShared(ctx, !e.hasBrokenView()) // or else the upkeep does
		}
		return err
	})
}

// hasUnclaimed reports whether a cluster has partials that no view wants.
func (e *Engine) hasUnclaimed() bool {
	return e.node != nil && !e.isBuildingElsewhere() && e.keeper.HasUnclaimed(!e.hasBrokenView())
}

// hasBrokenView matters because such a view may be broken only for now, and its bases cannot be folded again.
func (e *Engine) hasBrokenView() bool {
	for _, v := range e.runner.Objects().Views() {
		if v.Broken != nil {
			return true
		}
	}
	return false
}
