package eventlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/span"
)

// Expirable returns the end of the whole commits that are older than a stream's retention.
func (l *Log) Expirable(ctx context.Context, stream *Stream, now time.Time) (end int64, err error) {
	if stream.Retention == 0 {
		return stream.Expired, nil
	}
	return l.endAtTime(ctx, stream, now.Add(-stream.Retention).UnixMicro())
}

// Expire gives up the rows of seen[0] below end, and adds and drops the partials of a change in the same
// transaction. It fails with fault.Conflict if any of the streams hides other rows than it was seen to.
// The caller holds the files of seen[0]. Those that have expired are deleted in the background.
func (l *Log) Expire(ctx context.Context, seen []*Stream, end int64, change *catalog.Change) error {
	last, err := l.commitBefore(ctx, seen[0], end)
	if err != nil {
		return err
	}
	times, err := l.latestTimes(ctx, seen[0], end)
	if err != nil {
		return err
	}
	return l.change(ctx, func(next *Snapshot, whole *catalog.Change) error {
		for _, was := range seen {
			if now := next.Stream(was.ID); now == nil || !slices.Equal(now.Hidden.Within(was.IDs()), was.Hidden.Within(was.IDs())) {
				return fault.New(fault.Conflict, "%s changed while rows of %s were being expired", was.Name, seen[0].Name)
			}
		}
		if stream := next.edit(seen[0].ID); end > stream.Expired {
			stream.Expired, stream.ExpiredAt, stream.expiredCommit = end, next.Head.Commit, max(last, stream.expiredCommit)
			stream.expiredTimes = times
			stream.hide(stream.undone)
			whole.Erasures = []catalog.Erasure{stream.erasure()}
		}
		if change != nil {
			whole.Partials, whole.DropPartials = change.Partials, change.DropPartials
		}
		return nil
	})
}

// commitBefore returns the commit that wrote the last stored row below an id.
func (l *Log) commitBefore(ctx context.Context, stream *Stream, end int64) (int64, error) {
	pieces := stream.piecesIn(span.Range{From: stream.Expired, To: end})
	if len(pieces) == 0 {
		return 0, nil
	}
	last := pieces[len(pieces)-1]
	if last.IDs.To == end {
		return last.LastCommit, nil
	}
	commit, err := l.number(ctx, stream, stream.kept(span.Range{From: last.IDs.From, To: end}), "SELECT max(_commit) FROM scanned")
	return max(commit, last.FirstCommit), err
}

// dropExpired deletes the pieces of which every row has expired. The caller holds l.rewriting.
func (l *Log) dropExpired(ctx context.Context, id int64) error {
	if !l.Snapshot().streams[id].startsExpired() {
		return nil
	}
	var unused []string
	err := l.change(context.WithoutCancel(ctx), func(next *Snapshot, change *catalog.Change) error {
		stream := next.edit(id)
		for _, p := range stream.dropFirst(func(p *piece) bool { return p.IDs.To <= stream.Expired }) {
			if p.segment != nil {
				unused = append(unused, p.segment.Name)
			} else {
				change.Sealed = append(change.Sealed, catalog.Sealed{Stream: id, IDs: p.IDs})
			}
		}
		change.DropSegments = unused
		return nil
	})
	if err == nil {
		l.Files.Retire(unused...)
	}
	return err
}

func (s *Stream) startsExpired() bool { return len(s.pieces) > 0 && s.pieces[0].IDs.To <= s.Expired }

// overdue reports whether a segment is worth writing again for its erased rows alone: it holds purged
// ones, or is mostly expired. So a row is copied about once on its way out, however often rows expire.
func (s *Stream) overdue(p *piece) bool {
	if p.segment == nil {
		return false
	}
	kept := s.countKept(p.IDs)
	return p.rows() > 2*kept || p.rows() > kept && p.IDs.From >= s.Expired
}

// sweepErased takes erased rows out of the files, where that is due. The caller holds l.rewriting.
func (l *Log) sweepErased(ctx context.Context) error {
	var errs []error
	for id, stream := range l.Snapshot().streams {
		if stream.Expired == 0 && len(stream.Purged) == 0 {
			continue
		}
		errs = append(errs, l.dropExpired(ctx, id), l.scrub(ctx, id, (*Stream).overdue))
	}
	return errors.Join(errs...)
}

// expireRejects purges the rejects of commits that have expired. The caller holds l.rewriting.
func (l *Log) expireRejects(ctx context.Context) error {
	snapshot := l.Snapshot()
	var expired span.Set
	for id, stream := range snapshot.streams {
		if stream.Expired == 0 {
			continue
		}
		ids, _, err := l.findRejects(ctx, snapshot, id, func(_, commit int64) bool { return commit <= stream.expiredCommit })
		if err != nil {
			return err
		}
		expired = expired.Plus(ids)
	}
	if len(expired) == 0 {
		return nil
	}
	return l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		next.edit(RejectsID).purge(expired, nil, change)
		return nil
	})
}
