package eventlog

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/span"
)

// Label says where a commit came from.
type Label struct {
	Origin, Tag string
	// Author names the token that made it, if one did.
	Author string
}

// Terms are the conditions under which a draft commits.
type Terms struct {
	Label
	// Digest identifies the content, for Key and Load.
	Digest string
	// Key makes a repeated write get the first one's commit and Answer.
	Key string
	// Answer gives what a repeat is told, apart from what quotes the rejects.
	Answer func(duplicates int64) (answer, errors []byte)
	// Load remembers the digest. With SkipIfLoaded, content that is still live is not written again.
	Load, SkipIfLoaded bool
	// Swaps, of one kind of record, are made with the commit, which fails if one cannot be.
	Swaps []Swap
	// Prepare, if set, runs once the write is durable, and before queries need to see it.
	Prepare func()
}

// Outcome says which commit holds a write.
type Outcome struct {
	Commit int64
	// Duplicates counts the rows that the stream's dedup key left out.
	Duplicates int64
	// Repeated is the first write's record, when its key was repeated.
	Repeated *catalog.Key
	Skipped  bool
}

// mostInGroup bounds how long the first write of a group waits for the last to be staged.
const mostInGroup = 1024

// proposal is a commit that waits for its group. When stage fails it must have changed nothing.
type proposal struct {
	ctx   context.Context
	stage func(*group) error
	done  chan error
}

// group is one transaction that holds many commits.
type group struct {
	ctx    context.Context
	now    int64
	next   *Snapshot
	change *catalog.Change
	// inline holds, by stream, the stamped rows that are not in next and change yet.
	inline  map[int64]*batch.Batch
	records *batch.Batch
	swapped map[catalog.RecordRange]bool
	// keys holds the dedup keys that are in step with it.
	keys []*dedupKeys
}

// Commit makes the draft durable and visible, whole or not at all.
func (d *Draft) Commit(ctx context.Context, terms Terms) (Outcome, error) {
	if err := errors.Join(d.removals.finish(ctx), d.rows.finish(ctx), d.rejects.finish(ctx)); err != nil {
		return Outcome{}, err
	}
	defer d.log.Reveal()
	outcome, err := d.commit(ctx, terms)
	for errors.Is(err, errOvertaken) {
		if err = d.log.Node.AwaitFree(ctx, gateLease(d.rows.stream.ID)); err == nil {
			outcome, err = d.commit(ctx, terms)
		}
	}
	if errors.Is(err, errStaleKeys) && !d.sifted {
		if err = d.lockAlone(ctx); err == nil {
			outcome, err = d.commit(ctx, terms)
		}
	}
	if err == nil && terms.Prepare != nil {
		terms.Prepare()
	}
	return outcome, err
}

func (d *Draft) commit(ctx context.Context, terms Terms) (outcome Outcome, err error) {
	defer d.unlock()
	if err := d.enter(ctx); err != nil {
		return Outcome{}, err
	}
	var known loadCheck
	if terms.SkipIfLoaded {
		if known, err = d.log.checkLoad(ctx, d.rows.stream.ID, terms.Digest); err != nil {
			return Outcome{}, err
		}
	}
	err = d.log.propose(ctx, func(g *group) (err error) {
		stream := g.next.Stream(d.rows.stream.ID)
		if stream == nil {
			return droppedMeanwhile(d.rows.stream)
		}
		if err := d.checkGate(stream); err != nil {
			return err
		}
		if outcome, err = d.log.findEarlier(g, stream.ID, terms, known); err != nil || outcome.Commit != 0 {
			return err
		}
		swapped, err := d.log.checkSwaps(g, terms.Swaps)
		if err != nil {
			return err
		}
		if stream.DedupKey != nil {
			if err := d.stageDedup(g, stream); err != nil {
				return err
			}
		}
		d.stage(g, stream, terms)
		g.swap(swapped)
		outcome = Outcome{Commit: g.next.Head.Commit, Duplicates: d.duplicates}
		return nil
	})
	return outcome, err
}

func (d *Draft) stage(g *group, stream *Stream, terms Terms) {
	kind, first, count := KindWrite, g.end(stream.ID), d.removals.count+d.rows.count
	if d.removals.count > 0 && d.rows.count == 0 {
		kind = KindDelete
	}
	g.record(commitRecord{kind, stream, first, count, d.rejects.count, terms.Label})
	g.take(&d.removals)
	g.take(&d.rows)
	g.take(&d.rejects)
	if len(d.mended) > 0 {
		g.hide(catalog.Revert{
			Rows: map[int64]span.Set{RejectsID: d.mended}, Wrote: map[int64]span.Range{stream.ID: {From: first, To: first + count}},
			Origins: d.placeOrigins(first),
		})
	}
	// A commit without rows is not there to be reverted, so it must not keep its file from being loaded again.
	terms.Load = terms.Load && count > 0
	g.remember(stream.ID, terms, d.duplicates)
}

func (l *Log) propose(ctx context.Context, stage func(*group) error) error {
	p := &proposal{ctx: ctx, stage: stage, done: make(chan error, 1)}
	select {
	case l.proposals <- p:
		return <-p.done
	case <-ctx.Done():
		return ctx.Err()
	case <-l.stopped:
		return errClosed
	}
}

// commitGroups gives one transaction, and so one sync, to all the proposals that came during the last.
func (l *Log) commitGroups(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-l.proposals:
			l.commitGroup(context.WithoutCancel(ctx), l.gather(first))
		}
	}
}

func (l *Log) gather(first *proposal) []*proposal {
	proposals := []*proposal{first}
	// Writers that are ready to run are about to propose; let them, rather than sync twice.
	runtime.Gosched()
	for len(proposals) < mostInGroup {
		select {
		case p := <-l.proposals:
			proposals = append(proposals, p)
		default:
			return proposals
		}
	}
	return proposals
}

var errNothingStaged = errors.New("no commit to make")

func (l *Log) commitGroup(ctx context.Context, proposals []*proposal) {
	refusals := make([]error, len(proposals))
	g := &group{ctx: ctx, inline: map[int64]*batch.Batch{}, swapped: map[catalog.RecordRange]bool{}}
	err := l.changeUnseen(ctx, func(next *Snapshot, change *catalog.Change, now int64) error {
		g.next, g.change, g.now = next, change, now
		g.records = batch.New(next.streams[CommitsID].storedColumns(false))
		for i, p := range proposals {
			if refusals[i] = cluster.CheckFences(p.ctx); refusals[i] == nil {
				refusals[i] = p.stage(g)
			}
		}
		if len(g.inline)+len(g.swapped) == 0 {
			return errNothingStaged
		}
		for stream := range g.inline {
			g.flush(stream)
		}
		return nil
	})
	if errors.Is(err, errNothingStaged) {
		err = nil
	}
	for _, k := range g.keys {
		if err == nil {
			k.committed = k.end
		}
	}
	for i, p := range proposals {
		p.done <- cmp.Or(refusals[i], err)
	}
	l.wakeSealer()
}

// record starts the next commit. Times rise strictly, so that a time names one commit.
func (g *group) record(record commitRecord) {
	g.next.Head = catalog.Head{Commit: g.next.Head.Commit + 1, Time: max(g.now, g.next.Head.Time+1)}
	g.records.Truncate(0)
	record.appendTo(g.records)
	g.stamp(CommitsID, g.records)
}

func (g *group) end(stream int64) int64 {
	if pending := g.inline[stream]; pending != nil {
		return g.next.streams[stream].End + int64(pending.Len())
	}
	return g.next.streams[stream].End
}

// take moves a spool's rows into the current commit. From here its segments are never discarded: even
// a transaction that reports failure may turn out to be durable.
func (g *group) take(s *spool) {
	id, head := s.stream.ID, g.next.Head
	if len(s.segments) == 0 {
		if s.count > 0 {
			g.stamp(id, s.inline)
		}
		return
	}
	g.flush(id)
	stream := g.next.edit(id)
	for _, segment := range s.segments {
		segment.Extent = catalog.Extent{
			IDs:         span.Range{From: stream.End, To: stream.End + segment.IDs.Len()},
			FirstCommit: head.Commit, LastCommit: head.Commit, FirstTime: head.Time, LastTime: head.Time,
		}
		stream.appendSegment(segment)
		g.change.Segments = append(g.change.Segments, *segment)
	}
	s.segments = nil
}

func (g *group) stamp(stream int64, rows *batch.Batch) {
	first, count := g.end(stream), rows.Len()
	if g.inline[stream] == nil {
		g.inline[stream] = batch.New(g.next.streams[stream].stamped)
	}
	columns := g.inline[stream].Columns
	for i, column := range rows.Columns {
		columns[i].AppendRange(column, 0, count)
	}
	stamped := columns[len(rows.Columns):]
	for _, column := range stamped {
		column.Ints = slices.Grow(column.Ints, count)
	}
	for row := range int64(count) {
		stamped[0].Ints = append(stamped[0].Ints, first+row)
		stamped[1].Ints = append(stamped[1].Ints, g.next.Head.Commit)
		stamped[2].Ints = append(stamped[2].Ints, g.next.Head.Time)
	}
}

func (g *group) flush(id int64) {
	rows := g.inline[id]
	if rows == nil {
		return
	}
	delete(g.inline, id)
	stream := g.next.edit(id)
	g.change.Inline = append(g.change.Inline, catalog.Inline{
		Stream: id, FirstID: stream.End, SchemaVersion: stream.Version, Rows: rows.Encode(make([]byte, 0, rows.Size())),
	})
	stream.appendInline(rows)
}
