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
