package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/syntax"
)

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

// redefine runs a statement that changes what a name means.
func redefine[S syntax.Statement](ctx context.Context, e *Engine, change func(context.Context, S) error, s S) (*Result, error) {
	return e.done(e.define(ctx, func(ctx context.Context) error { return change(ctx, s) }))
}
