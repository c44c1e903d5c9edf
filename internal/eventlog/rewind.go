package eventlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/span"
)

// HoldTopologies runs a function while no topology can commit, so that a rewind which it plans stays right.
// It is called with no other gate held.
func (l *Log) HoldTopologies(ctx context.Context, run func(context.Context) error) error {
	return l.behindGates(ctx, []int64{StateID}, func(ctx context.Context) error {
		l.Reveal()
		return run(ctx)
	})
}

// rewinding finds the batches that a revert or a delete outdates: for each part, the first that it names or
// that read past a row which it changes, and all that follow, since they started from that one's state.
// Hiding their output is such a change too.
type rewinding struct {
	log      *Log
	snapshot *Snapshot
	named    span.Set
	// asked has, by part, the first changed row for which its batches have been looked up.
	asked map[int64]int64
	// moved has, by part, its next record.
	moved map[int64]Part
	// commits and rows are by stream.
	commits, rows map[int64][]span.Range
	inputs        []int64
}

// addRewind gives a reversal what topologies have derived from the rows that it changes.
func (l *Log) addRewind(ctx context.Context, s *Snapshot, r *Reversal) error {
	parts, err := l.Parts(ctx)
	if err != nil || len(parts) == 0 {
		return err
	}
	if len(r.revert.Commits) == 0 && !slices.ContainsFunc(parts, func(p Part) bool { return r.revert.Rows[p.Stream] != nil }) {
		return nil // a delete from a stream that no topology reads, which need not go through all earlier reverts
	}
	w := rewinding{
		log: l, snapshot: s, named: r.revert.Commits,
		asked: map[int64]int64{}, moved: map[int64]Part{}, commits: map[int64][]span.Range{}, rows: map[int64][]span.Range{},
	}
	for settled := false; !settled; {
		settled = true
		undone := s.undoneAfter(r.revert)
		for _, p := range parts {
			input, first := s.streams[p.Stream], int64(math.MaxInt64)
			if input == nil {
				continue // it is newer than the snapshot
			}
			if changed := undone[input.ID].Minus(input.undone).Plus(input.undone.Minus(undone[input.ID])); len(changed) > 0 {
				first = changed[0].From
			}
			if asked, ok := w.asked[p.ID]; ok && asked <= first {
				continue
			}
			if err := w.takeBack(ctx, p, input, first); err != nil {
				return err
			}
			w.asked[p.ID], settled = first, false
		}
		r.revert.Rewind = w.rewind()
	}
	for _, p := range w.moved {
		r.parts = append(r.parts, p.record())
	}
	r.rewound = w.commits
	return nil
}

// takeBack adds the batches of a part that are outdated, if its input changes from the row first on.
func (w *rewinding) takeBack(ctx context.Context, p Part, input *Stream, first int64) error {
	since := int64(math.MaxInt64)
	if len(w.named) > 0 {
		since = w.named[0].From
	}
	if pieces := input.piecesIn(span.Range{From: first, To: input.End}); len(pieces) > 0 {
		since = min(since, pieces[0].FirstCommit)
	}
	position, outdated := min(first, p.Position), false
	query := fmt.Sprintf(`SELECT _id, _commit, "from", "to", stream_id, first_id, "rows" FROM scanned WHERE part = %d ORDER BY _id`, p.ID)
	err := w.log.queryBatches(ctx, w.snapshot, since, query, func(row duck.Row) error {
		commit, from, to, stream, firstID := row.Value(1).Int(), row.Value(2).Int(), row.Value(3).Int(), row.Value(4).Int(), row.Value(5).Int()
		if outdated = outdated || to > first || w.named.Contains(commit); !outdated {
			return nil
		}
		position = min(position, from)
		w.commits[stream] = append(w.commits[stream], span.One(commit))
		w.rows[stream] = span.Append(w.rows[stream], span.Range{From: firstID, To: firstID + row.Value(6).Int()})
		w.rows[BatchesID] = span.Append(w.rows[BatchesID], span.One(row.Value(0).Int()))
		return nil
	})
	if err != nil || position == p.Position && !outdated {
		return err
	}
	if position < input.Expired {
		return fault.New(fault.Conflict, "topology %s would have to read rows of %s again that have expired under its retention", p.Topology, input.Name).
			WithHint("leave out the oldest commits, or have the topology forgotten first")
	}
	p.Epoch, p.Position = p.Epoch+1, position
	w.moved[p.ID], w.inputs = p, append(w.inputs, input.ID)
	return nil
}

// queryBatches runs a query over the live rows of the stream of batches, less most of those before a commit.
func (l *Log) queryBatches(ctx context.Context, s *Snapshot, since int64, query string, use func(duck.Row) error) error {
	batches := s.Stream(BatchesID)
	i := sort.Search(len(batches.pieces), func(i int) bool { return batches.pieces[i].LastCommit >= since })
	if i == len(batches.pieces) {
		return nil
	}
	return l.eachRow(ctx, batches, batches.Live(span.Range{From: batches.pieces[i].IDs.From, To: batches.End}), query, use)
}

// eachOutput visits what those of some commits that are topologies' wrote to streams that still exist.
func (l *Log) eachOutput(ctx context.Context, s *Snapshot, commits span.Set, use func(commit, stream int64, ids span.Range)) error {
	if len(commits) == 0 {
		return nil
	}
	hull := commits.Hull()
	query := fmt.Sprintf(`SELECT _commit, stream_id, first_id, "rows" FROM scanned WHERE stream_id <> %d AND _commit >= %d AND _commit < %d`,
		StateID, hull.From, hull.To)
	return l.queryBatches(ctx, s, hull.From, query, func(row duck.Row) error {
		if commit, stream, first := row.Value(0).Int(), row.Value(1).Int(), row.Value(2).Int(); commits.Contains(commit) && s.Stream(stream) != nil {
			use(commit, stream, span.Range{From: first, To: first + row.Value(3).Int()})
		}
		return nil
	})
}

func (w *rewinding) rewind() *catalog.Rewind {
	if len(w.commits) == 0 {
		return nil
	}
	rewind := &catalog.Rewind{
		Commits: span.Union(slices.Concat(slices.Collect(maps.Values(w.commits))...)...),
		Rows:    map[int64]span.Set{}, Inputs: slices.Compact(slices.Sorted(slices.Values(w.inputs))),
	}
	for stream, ids := range w.rows {
		rewind.Rows[stream] = span.Union(ids...)
	}
	return rewind
}

// rewinder returns the commit that took back a topology's commit, or 0.
func (s *Snapshot) rewinder(commit int64) int64 {
	for _, revert := range s.reverts {
		if revert.Rewind != nil && revert.Rewind.Commits.Contains(commit) {
			return revert.Commit
		}
	}
	return 0
}

// Derived returns the streams, that of state among them, in which rewinds have hidden what may have come from a stream's rows.
func (s *Snapshot) Derived(id int64) []int64 {
	reached := []int64{id}
	for i := 0; i < len(reached); i++ {
		for _, revert := range s.reverts {
			if revert.Rewind == nil || !slices.Contains(revert.Rewind.Inputs, reached[i]) {
				continue
			}
			for output := range revert.Rewind.Rows {
				if !slices.Contains(reached, output) {
					reached = append(reached, output)
				}
			}
		}
	}
	return reached[1:]
}

// PurgeRewound erases the rows and the rejects that rewinds have hidden in a stream. It is serialized as Purge is.
func (l *Log) PurgeRewound(ctx context.Context, id int64) error {
	return l.rewriting.Do(ctx, func(ctx context.Context) error {
		snapshot := l.Snapshot()
		var ids, commits span.Set
		for _, revert := range snapshot.reverts {
			if revert.Rewind != nil {
				ids, commits = ids.Plus(revert.Rewind.Rows[id]), commits.Plus(revert.Rewind.Commits)
			}
		}
		for _, retry := range snapshot.reverts {
			for _, origin := range retry.Origins {
				if origin.Stream == id && commits.Contains(origin.Commit) {
					ids = ids.Plus(span.Set{origin.IDs})
				}
			}
		}
		rejects, _, err := l.findRejects(ctx, snapshot, id, func(_, commit int64) bool { return commits.Contains(commit) })
		if err != nil {
			return err
		}
		err = l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
			stream := next.edit(id)
			stream.purge(ids.Minus(stream.erased()), nil, change)
			next.edit(RejectsID).purge(rejects, nil, change)
			return nil
		})
		if err != nil {
			return err
		}
		return errors.Join(l.scrub(ctx, id, (*Stream).holdsErased), l.scrub(ctx, RejectsID, (*Stream).holdsErased))
	})
}
