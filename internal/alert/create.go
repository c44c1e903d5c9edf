package alert

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Create adds or replaces an alert. Positions in its error are in the statement.
func (m *Manager) Create(ctx context.Context, s *syntax.CreateAlert) error {
	a := m.find(s.Name.Text)
	switch {
	case a == nil:
	case s.IfNotExists:
		return nil
	case !s.OrReplace:
		return fault.New(fault.Exists, "alert %q already exists", s.Name.Text).WithHint("CREATE OR REPLACE changes it").At(s.Name.Offset)
	}
	if err := schema.CheckName(s.Name.Text); err != nil {
		return fault.From(err).At(s.Name.Offset)
	}
	d, err := define(s)
	if err != nil {
		return err
	}
	var old *definition
	if a != nil {
		old = a.defined()
		if d.Name = old.Name; d.statement() == old.statement() {
			return nil
		}
	}
	shape, l, err := m.check(ctx, d, s)
	if err != nil {
		return err
	}
	d.Reads = shape.Reads
	var baseline *live.Event
	if d.Events && (old == nil || !old.Events || old.Query != d.Query || !slices.Equal(old.Key, d.Key)) {
		if baseline, err = m.baseline(ctx, d.Query, shape); err != nil {
			return fault.From(err).Shifted(s.TextOffset)
		}
	}
	if a != nil {
		return a.halted(ctx, func(ctx context.Context) error { return a.replace(ctx, d, l, baseline) })
	}
	a = m.newAlert(rand.Text(), d)
	if err := a.update(ctx, func(s *step) error { return s.adopt(d, l, baseline) }); err != nil {
		return err
	}
	m.roster.Lock()
	defer m.roster.Unlock()
	m.admit(a)
	return nil
}

// check plans a definition's query, and binds the options to its columns. Errors point into a statement.
func (m *Manager) check(ctx context.Context, d *definition, s *syntax.CreateAlert) (live.Shape, *layout, error) {
	shape, err := m.hub.Check(ctx, d.Query)
	if err != nil {
		return shape, nil, fault.From(err).Shifted(s.TextOffset)
	}
	l, err := newLayout(d, shape.Columns, s.Options)
	return shape, l, err
}

// baseline finds what is too old to be an event: the result as it stands or, if the log can tell, all up to a commit.
func (m *Manager) baseline(ctx context.Context, query string, shape live.Shape) (*live.Event, error) {
	subscription, err := m.hub.Subscribe(ctx, live.Request{SQL: query, Snapshot: !shape.Replayable})
	if err != nil {
		return nil, err
	}
	defer subscription.Close()
	if shape.Replayable {
		return &live.Event{Commit: subscription.Start()}, nil
	}
	snapshot, err := subscription.Next(ctx)
	return &snapshot, err
}

func (a *alert) replace(ctx context.Context, d *definition, l *layout, baseline *live.Event) error {
	if baseline != nil && a.defined().Events {
		a.catchUp(ctx, baseline.Commit)
	}
	a.deliveryError.Store(nil)
	return a.update(ctx, func(s *step) error { return s.adopt(d, l, baseline) })
}

// catchUp lets the old query announce what came up to a commit. It may fail, which is often why it is being replaced.
func (a *alert) catchUp(ctx context.Context, commit int64) {
	w, err := a.subscribe(ctx)
	if err != nil {
		return
	}
	defer w.Close()
	for patience := time.Millisecond; err == nil && ctx.Err() == nil && w.Position() < commit; patience = min(2*patience, checkpointEvery) {
		err = w.advance(ctx, patience)
	}
	if err == nil {
		_ = w.take(ctx, nil) // at worst the position stays where it was
	}
}

// adopt stores a definition. Without a baseline, events go on from where they were.
func (s *step) adopt(d *definition, l *layout, baseline *live.Event) error {
	if d.Events {
		for _, i := range s.incidentsByID() {
			if i.state() != resolved {
				s.move(i, resolved, system, "the alert was replaced by one in event mode")
			}
			s.touched[i] = true
		}
		clear(s.incidents)
	} else {
		s.forgetRows()
	}
	s.definition = d
	put(s, kindDefinition, s.id, d)
	s.planHolds()
	if baseline == nil || s.progress.ByCommit && !baseline.Snapshot {
		return nil
	}
	return s.startFrom(l, *baseline)
}
