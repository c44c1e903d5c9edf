package eventlog

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/span"
)

// Effect is what a revert does to one stream.
type Effect struct {
	Stream  *Stream
	Commits span.Set
	// Hidden and Restored hold the ids of the rows that change.
	Hidden, Restored span.Set
}

// Reversal is a revert that has not been committed.
type Reversal struct {
	revert catalog.Revert
	// Effects are by the streams' names.
	Effects []Effect
}

// Commits returns the commits that it names.
func (r *Reversal) Commits() span.Set { return r.revert.Commits }

// PlanRevert prepares a revert of the live commits in a set that wrote or deleted rows.
func (l *Log) PlanRevert(ctx context.Context, snapshot *Snapshot, commits span.Set) (*Reversal, error) {
	return l.planRevert(ctx, snapshot, commits, `"rows" > 0`)
}

// planRevert picks the live commits in a set that hide rows, whose rejects were retried, or whose records meet a condition.
func (l *Log) planRevert(ctx context.Context, snapshot *Snapshot, commits span.Set, condition string) (*Reversal, error) {
	// Commit n is row n-1 of the stream of commits.
	var ids span.Set
	for _, r := range commits.Minus(snapshot.Reverted()) {
		ids = append(ids, span.Range{From: r.From - 1, To: r.To - 1})
	}
	rows, picked, retried := map[int64][]span.Range{}, map[int64][]span.Range{}, snapshot.retried()
	query := fmt.Sprintf(`SELECT _commit, stream_id, first_id, "rows", %s FROM scanned WHERE kind <> '%s'`, condition, KindRevert)
	err := l.eachRow(ctx, snapshot.Stream(CommitsID), ids, query, func(row duck.Row) error {
		commit, stream, first, count := row.Value(0).Int(), row.Value(1).Int(), row.Value(2).Int(), row.Value(3).Int()
		if snapshot.Stream(stream) == nil || row.Value(4).Int() == 0 && !snapshot.hides(commit) && retried[commit] == nil {
			return nil
		}
		if picked[stream] = span.Append(picked[stream], span.One(commit)); first != noRows {
			rows[stream] = span.Append(rows[stream], span.Range{From: first, To: first + count})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	revert := catalog.Revert{Rows: map[int64]span.Set{}}
	for stream, commits := range picked {
		revert.Rows[stream], revert.Commits = span.Union(rows[stream]...), revert.Commits.Plus(span.Union(commits...))
	}
	return snapshot.reversal(revert, picked)
}

// PlanRevertOne prepares a revert of one commit, which may be a revert itself, or have left nothing but rejects.
func (l *Log) PlanRevertOne(ctx context.Context, snapshot *Snapshot, commit int64) (*Reversal, error) {
	if commit < 1 || commit > snapshot.Head.Commit {
		return nil, noSuchCommit(snapshot, commit)
	}
	only := span.Set{span.One(commit)}
	for _, revert := range slices.Backward(snapshot.reverts) {
		if revert.Commits.Contains(commit) && !snapshot.Reverted().Contains(revert.Commit) {
			return nil, fault.New(fault.Conflict, "commit %d is already reverted, by commit %d", commit, revert.Commit).
				WithHint("REVERT COMMIT %d brings it back", revert.Commit)
		}
		if revert.Commit == commit && len(revert.Commits) > 0 {
			return snapshot.reversal(catalog.Revert{Commits: only}, nil)
		}
	}
	reversal, err := l.planRevert(ctx, snapshot, only, `"rows" + rejected > 0`)
	if err == nil && len(reversal.Commits()) == 0 {
		return nil, fault.New(fault.Conflict, "commit %d has no rows to revert: it wrote none, or its stream was dropped", commit)
	}
	return reversal, err
}

func noSuchCommit(snapshot *Snapshot, commit int64) error {
	return fault.New(fault.NotFound, "there is no commit %d", commit).WithHint("the newest is %d; see sys.commits", snapshot.Head.Commit)
}

func (s *Snapshot) reversal(revert catalog.Revert, commits map[int64][]span.Range) (*Reversal, error) {
	r := &Reversal{revert: revert}
	if len(revert.Commits) == 0 {
		return r, nil
	}
	revert.Commit = s.Head.Commit + 1
	_, undone := liveness(append(slices.Clip(s.reverts), revert))
	for _, stream := range s.Streams() {
		hidden, restored := undone[stream.ID].Minus(stream.undone), stream.undone.Minus(undone[stream.ID])
		if err := stream.checkReversible(hidden, restored); err != nil {
			return nil, err
		}
		effect := Effect{stream, revert.Commits, hidden.Minus(stream.Purged), restored}
		if commits != nil {
			effect.Commits = span.Union(commits[stream.ID]...)
		}
		if len(effect.Hidden)+len(effect.Restored)+len(commits[stream.ID]) > 0 {
			r.Effects = append(r.Effects, effect)
		}
	}
	return r, nil
}

// checkReversible refuses a change that needs rows which are gone.
func (s *Stream) checkReversible(hidden, restored span.Set) error {
	// Hiding what removed or replaced the row of a table's key would bring that row back.
	if purged := restored.Intersect(s.Purged).Len() + hidden.Intersect(s.purgedRemovals.Plus(s.covers)).Len(); purged > 0 {
		return fault.New(fault.Conflict, "the revert would restore rows of %s that were purged (%d)", s.Name, purged).
			WithHint("PURGE cannot be undone; write the rows again")
	}
	if expired := hidden.Plus(restored).Within(span.Range{To: s.Expired}).Len(); expired > 0 {
		return fault.New(fault.Conflict, "the revert needs rows of %s that have expired under its retention (%d)", s.Name, expired).
			WithHint("leave out the commits that wrote or deleted them; the last to expire was commit %d", s.expiredCommit)
	}
	return nil
}

// Rows counts the rows that it hides or restores.
func (r *Reversal) Rows() int64 {
	var rows int64
	for _, effect := range r.Effects {
		rows += effect.Hidden.Len() + effect.Restored.Len()
	}
	return rows
}

// Fingerprint is the same for reversals that name the same commits, and hide and restore the same rows.
func (r *Reversal) Fingerprint() string {
	hash := xxh3.New()
	add := func(label int64, ids span.Set) {
		state := binary.AppendVarint(binary.AppendVarint(nil, label), int64(len(ids)))
		for _, run := range ids {
			state = binary.AppendVarint(binary.AppendVarint(state, run.From), run.To)
		}
		_, _ = hash.Write(state)
	}
	add(0, r.revert.Commits)
	for _, effect := range r.Effects {
		add(effect.Stream.ID, effect.Hidden)
		add(effect.Stream.ID, effect.Restored)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// Imagine returns the snapshot that would follow if a reversal that was planned on this one were committed,
// but for the revert's own record. Nothing ever supersedes it.
func (s *Snapshot) Imagine(r *Reversal) *Snapshot {
	next, revert := s.successor(), r.revert
	next.Head.Commit++
	revert.Commit = next.Head.Commit
	next.reverts = append(slices.Clip(next.reverts), revert)
	next.applyReverts()
	return next
}

// Revert commits a reversal that names some commit. Callers serialize it, from its planning on, with
// other reverts and with Delete, Purge, Expire and commits that Mend.
func (l *Log) Revert(ctx context.Context, r *Reversal, label Label) (commit int64, err error) {
	var streams []int64
	for _, effect := range r.Effects {
		streams = append(streams, effect.Stream.ID)
	}
	err = l.proposeHiding(ctx, streams, func(g *group) error {
		record := commitRecord{kind: KindRevert, firstID: noRows, rows: r.Rows(), Label: label}
		if len(r.Effects) == 1 {
			record.stream = r.Effects[0].Stream
		}
		g.record(record)
		g.hide(r.revert)
		commit = g.next.Head.Commit
		return nil
	})
	return commit, err
}

// Delete commits the hiding of some live rows of a stream. It is serialized as Revert is.
func (l *Log) Delete(ctx context.Context, stream *Stream, ids span.Set, label Label) (commit int64, err error) {
	err = l.proposeHiding(ctx, []int64{stream.ID}, func(g *group) error {
		if g.next.Stream(stream.ID) == nil {
			return droppedMeanwhile(stream)
		}
		g.record(commitRecord{kind: KindDelete, stream: stream, firstID: noRows, rows: ids.Len(), Label: label})
		g.hide(catalog.Revert{Rows: map[int64]span.Set{stream.ID: ids}})
		commit = g.next.Head.Commit
		return nil
	})
	return commit, err
}

// proposeHiding keeps writes out while a commit hides or restores rows of some streams.
func (l *Log) proposeHiding(ctx context.Context, streams []int64, stage func(*group) error) error {
	return l.behindGates(ctx, streams, func(ctx context.Context) error {
		defer l.Reveal()
		return l.propose(ctx, stage)
	})
}
