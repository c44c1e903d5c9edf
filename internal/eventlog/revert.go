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

// Reversal is a revert or a delete that has not been committed.
type Reversal struct {
	revert      catalog.Revert
	fingerprint string
	// parts are the next records of the topologies that it rewinds, and rewound their commits by stream.
	parts   []catalog.Record
	rewound map[int64][]span.Range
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
	commits = commits.Minus(snapshot.Reverted())
	for _, r := range commits {
		ids = append(ids, span.Range{From: r.From - 1, To: r.To - 1})
	}
	var rowless span.Set // commits of topologies that changed only their state, or left only rejects
	rows, picked, retried := map[int64][]span.Range{}, map[int64][]span.Range{}, snapshot.retried()
	query := fmt.Sprintf(`SELECT _commit, stream_id, first_id, "rows", %s FROM scanned WHERE kind <> '%s'`, condition, KindRevert)
	err := l.eachRow(ctx, snapshot.Stream(CommitsID), ids, query, func(row duck.Row) error {
		commit, stream, first, count := row.Value(0).Int(), row.Value(1).Int(), row.Value(2).Int(), row.Value(3).Int()
		if row.Value(1).IsNull() {
			rowless = span.Append(rowless, span.One(commit))
		}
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
	// A topology's commit records only its first output, and no rewind finds the others once it is forgotten.
	err = l.eachOutput(ctx, snapshot, commits, func(commit, stream int64, ids span.Range) {
		picked[stream], rows[stream] = span.Append(picked[stream], span.One(commit)), span.Append(rows[stream], ids)
	})
	if err != nil {
		return nil, err
	}
	revert := catalog.Revert{Commits: rowless, Rows: map[int64]span.Set{}}
	for stream, commits := range picked {
		revert.Rows[stream], revert.Commits = span.Union(rows[stream]...), revert.Commits.Plus(span.Union(commits...))
	}
	return l.reversal(ctx, snapshot, revert, picked)
}

// PlanRevertOne prepares a revert of one commit, which may be a revert itself, or have left nothing but rejects.
func (l *Log) PlanRevertOne(ctx context.Context, snapshot *Snapshot, commit int64) (*Reversal, error) {
	if commit < 1 || commit > snapshot.Head.Commit {
		return nil, noSuchCommit(snapshot, commit)
	}
	if by := snapshot.rewinder(commit); by != 0 {
		return nil, fault.New(fault.Conflict, "commit %d is a topology's, which commit %d has already taken back", commit, by)
	}
	only := span.Set{span.One(commit)}
	for _, revert := range slices.Backward(snapshot.reverts) {
		if revert.Commits.Contains(commit) && !snapshot.Reverted().Contains(revert.Commit) {
			return nil, fault.New(fault.Conflict, "commit %d is already reverted, by commit %d", commit, revert.Commit).
				WithHint("REVERT COMMIT %d brings it back", revert.Commit)
		}
		if revert.Commit == commit && len(revert.Commits) > 0 {
			return l.reversal(ctx, snapshot, catalog.Revert{Commits: only}, nil)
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

// PlanDelete prepares the hiding of some live rows of a stream.
func (l *Log) PlanDelete(ctx context.Context, snapshot *Snapshot, stream *Stream, ids span.Set) (*Reversal, error) {
	r := &Reversal{revert: catalog.Revert{Rows: map[int64]span.Set{stream.ID: ids}}, Effects: []Effect{{Stream: stream, Hidden: ids}}}
	err := l.addRewind(ctx, snapshot, r)
	if err == nil && r.revert.Rewind != nil {
		r.Effects, err = snapshot.effects(r, map[int64][]span.Range{})
	}
	return r, err
}

// reversal takes the named commits by stream, or nil if the one that is named is a revert.
func (l *Log) reversal(ctx context.Context, s *Snapshot, revert catalog.Revert, commits map[int64][]span.Range) (r *Reversal, err error) {
	r = &Reversal{revert: revert}
	if len(revert.Commits) > 0 {
		if r.Effects, err = s.effects(r, commits); err != nil {
			return nil, err
		}
	}
	// What is derived is left out of it, since a topology that is running keeps changing that.
	if r.fingerprint = r.digest(); len(revert.Commits) == 0 {
		return r, nil
	}
	if err = l.addRewind(ctx, s, r); err == nil && r.revert.Rewind != nil {
		r.Effects, err = s.effects(r, commits)
	}
	return r, err
}

func (s *Snapshot) effects(r *Reversal, commits map[int64][]span.Range) (effects []Effect, _ error) {
	undone := s.undoneAfter(r.revert)
	for _, stream := range s.Streams() {
		hidden, restored := undone[stream.ID].Minus(stream.undone), stream.undone.Minus(undone[stream.ID])
		if err := stream.checkReversible(hidden, restored); err != nil {
			return nil, err
		}
		effect := Effect{stream, r.revert.Commits, hidden.Minus(stream.Purged), restored}
		if rewound := r.rewound[stream.ID]; commits != nil || rewound != nil {
			effect.Commits = span.Union(slices.Concat(commits[stream.ID], rewound)...)
		}
		if len(effect.Hidden)+len(effect.Restored)+len(commits[stream.ID]) > 0 {
			effects = append(effects, effect)
		}
	}
	return effects, nil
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

// Fingerprint is the same for reversals that name the same commits, and hide and restore the same rows, apart from rewinds.
func (r *Reversal) Fingerprint() string { return r.fingerprint }

func (r *Reversal) digest() string {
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
// other reverts and with Delete, Purge, Expire and commits that Mend, and HoldTopologies meanwhile.
func (l *Log) Revert(ctx context.Context, r *Reversal, label Label) (commit int64, err error) {
	record := commitRecord{kind: KindRevert, firstID: noRows, rows: r.Rows(), Label: label}
	if len(r.Effects) == 1 {
		record.stream = r.Effects[0].Stream
	}
	return l.commitHiding(ctx, r, record)
}

// Delete commits what PlanDelete prepared for a stream. It is serialized as Revert is.
func (l *Log) Delete(ctx context.Context, stream *Stream, r *Reversal, label Label) (commit int64, err error) {
	return l.commitHiding(ctx, r, commitRecord{kind: KindDelete, stream: stream, firstID: noRows, rows: r.revert.Rows[stream.ID].Len(), Label: label})
}

// commitHiding keeps writes out while a commit hides or restores rows of some streams.
func (l *Log) commitHiding(ctx context.Context, r *Reversal, record commitRecord) (commit int64, err error) {
	var streams []int64
	for _, effect := range r.Effects {
		streams = append(streams, effect.Stream.ID)
	}
	err = l.behindGates(ctx, streams, func(ctx context.Context) error {
		defer l.Reveal()
		return l.propose(ctx, func(g *group) error {
			if record.kind == KindDelete && g.next.Stream(record.stream.ID) == nil {
				return droppedMeanwhile(record.stream)
			}
			g.record(record)
			g.hide(r.revert)
			g.swap(r.parts)
			commit = g.next.Head.Commit
			return nil
		})
	})
	return commit, err
}
