package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/syntax"
)

func (e *Engine) revert(ctx context.Context, s *syntax.Revert, request Request) (*Result, error) {
	if s.Explain {
		reading, reversal, err := e.planRevert(ctx, s, request.Params)
		if err != nil {
			return nil, err
		}
		reading.Close()
		return e.explainRevert(e.runner.Objects(), reversal), nil
	}
	ctx, unlock, err := e.reverting.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var commit, rows int64
	err = e.log.HoldTopologies(ctx, func(ctx context.Context) error {
		reading, reversal, err := e.planRevert(ctx, s, request.Params)
		if err != nil {
			return err
		}
		if reading.Close(); len(reversal.Commits()) > 0 {
			rows = reversal.Rows()
			commit, err = e.log.Revert(ctx, reversal, label(ctx, request.Origin, ""))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return e.committed(commit, rows), nil
}

// checkUnpinned refuses to hide or restore rows if a view could not follow.
func (e *Engine) checkUnpinned(stream *eventlog.Stream, ids span.Set) error {
	if pinned := ids.Intersect(e.keeper.Pinned(stream.ID)).Len(); pinned > 0 {
		return fault.New(fault.Conflict, "rows of %s that this would change (%d) lie among rows that a join view met with rows that have since expired", stream.Name, pinned).
			WithHint("leave those rows out, or drop the view")
	}
	return nil
}

// planRevert also returns the reading that the plan was made on, for the caller to close.
func (e *Engine) planRevert(ctx context.Context, s *syntax.Revert, params []duck.Param) (_ *query.Reading, reversal *eventlog.Reversal, err error) {
	commits := span.Union(span.Range{From: max(s.From, 1), To: min(s.To, math.MaxInt64-1) + 1})
	if !s.Single && s.From > s.To {
		return nil, nil, fault.New(fault.Invalid, "the range from %d to %d runs backwards", s.From, s.To)
	}
	if s.Where != nil {
		if commits, err = e.numbers(ctx, s.Where, params); err != nil {
			return nil, nil, err
		}
	}
	reading := e.runner.Begin()
	if s.Single {
		reversal, err = e.log.PlanRevertOne(ctx, reading.Snapshot, s.From)
	} else {
		reversal, err = e.log.PlanRevert(ctx, reading.Snapshot, commits)
	}
	if err == nil {
		err = e.checkReversal(reversal, s.Expect)
	}
	if err != nil {
		reading.Close()
		return nil, nil, err
	}
	return reading, reversal, nil
}

func (e *Engine) checkReversal(reversal *eventlog.Reversal, expected *string) error {
	if expected != nil && *expected != reversal.Fingerprint() {
		return fault.New(fault.Conflict, "the revert is no longer the one that was previewed: it would change other commits or rows").
			WithHint("preview it again")
	}
	for _, effect := range reversal.Effects {
		if err := e.checkUnpinned(effect.Stream, effect.Hidden.Plus(effect.Restored)); err != nil {
			return err
		}
	}
	return nil
}

var effectColumns = []schema.Column{text("stream"), text("action"), number("commits"), number("rows"), text("views"), text("numbers")}

func (e *Engine) explainRevert(objects *query.Objects, reversal *eventlog.Reversal) *Result {
	return e.listing(effectColumns, func(rows *batch.Batch) {
		for _, effect := range reversal.Effects {
			var views []string
			for _, v := range objects.Dependents(effect.Stream.Name) {
				views = append(views, v.Label())
			}
			slices.Sort(views)
			list := func(action string, ids span.Set) {
				rows.Row().Text(effect.Stream.Name).Text(action).Int(effect.Commits.Len()).Int(ids.Len()).
					Text(strings.Join(views, ", ")).Text(spellCommits(effect.Commits))
			}
			if len(effect.Hidden) > 0 || len(effect.Restored) == 0 {
				list("hide", effect.Hidden)
			}
			if len(effect.Restored) > 0 {
				list("restore", effect.Restored)
			}
		}
	})
}

func spellCommits(commits span.Set) string {
	const most = 20
	var runs []string
	for _, r := range commits[:min(len(commits), most)] {
		if r.Len() == 1 {
			runs = append(runs, fmt.Sprint(r.From))
		} else {
			runs = append(runs, fmt.Sprintf("%d to %d", r.From, r.To-1))
		}
	}
	if len(commits) > most {
		runs = append(runs, fmt.Sprintf("and %d more", commits[most:].Len()))
	}
	return strings.Join(runs, ", ")
}
