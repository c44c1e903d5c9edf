package eventlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/segment"
	"github.com/freshetdb/freshet/internal/span"
)

const (
	// sealAge is how long rows stay inline on a quiet stream.
	sealAge = time.Minute
	// mostInlineRuns bounds how often small and large writes alternate, as each turn is a branch of every scan.
	mostInlineRuns = 8
	// Large merges wait until the log has been quiet for idleAfter, or a stream has crowded segments that are not full.
	idleAfter = 10 * time.Second
	crowded   = 2048
)

func isInline(p *piece) bool { return p.inline != nil }
func isStored(p *piece) bool { return p.segment != nil }

// needsSeal reports whether a stream's inline rows are many, old or scattered.
func (l *Log) needsSeal(snapshot *Snapshot, stream *Stream) bool {
	if stream.inlineBytes == 0 {
		return false
	}
	if stream.inlineBytes >= l.tuning.SealBytes || snapshot.InlineBytes() >= l.tuning.TailBytes/2 {
		return true
	}
	runs := slices.DeleteFunc(slices.Clone(stream.pieces), func(p *piece) bool { return !isInline(p) })
	return len(runs) > mostInlineRuns || runs[0].FirstTime < now()-sealAge.Microseconds()
}

// seal moves a stream's inline rows to segments, along with the segments that lie between them.
func (l *Log) seal(ctx context.Context, stream *Stream) error {
	first, last := slices.IndexFunc(stream.pieces, isInline), len(stream.pieces)-1
	for !isInline(stream.pieces[last]) {
		last--
	}
	for pieces := stream.pieces[first : last+1]; len(pieces) > 0; {
		window := l.firstWindow(ctx, pieces)
		if slices.ContainsFunc(window, isInline) {
			if err := l.rewrite(ctx, stream, window, segment.Quick); err != nil {
				return err
			}
		}
		pieces = pieces[len(window):]
	}
	return nil
}

// firstWindow takes as many pieces as fit in a segment. A damaged one stands alone, so that it holds up nothing else.
func (l *Log) firstWindow(ctx context.Context, pieces []*piece) []*piece {
	n := 1
	for n < len(pieces) && l.fits(pieces[:n+1]) && l.sound(ctx, pieces[n-1]) && l.sound(ctx, pieces[n]) {
		n++
	}
	return pieces[:n]
}

func (l *Log) sound(ctx context.Context, p *piece) bool {
	if p.segment == nil {
		return true
	}
	_, release, err := l.Files.Open(ctx, p.segment.File)
	if err == nil {
		release()
	}
	return !fault.Is(err, fault.Damaged)
}

func rowsIn(pieces []*piece) int64 { return pieces[len(pieces)-1].IDs.To - pieces[0].IDs.From }

func bytesIn(pieces []*piece) (bytes int64) {
	for _, p := range pieces {
		bytes += p.bytes()
	}
	return bytes
}

func (l *Log) fits(pieces []*piece) bool {
	return rowsIn(pieces) <= l.tuning.SegmentRows && bytesIn(pieces) <= segmentBytes
}

// nextMerge picks segments of like size to merge, or none.
func (l *Log) nextMerge(snapshot *Snapshot, stream *Stream) []*piece {
	sizes, unfilled := make([]int64, len(stream.pieces)), 0
	for i, p := range stream.pieces {
		if sizes[i] = p.IDs.Len(); sizes[i] <= l.tuning.SegmentRows/span.FanIn {
			unfilled++
		}
	}
	mostRows, mostBytes := l.tuning.SegmentRows, segmentBytes
	if snapshot.Head.Time > now()-idleAfter.Microseconds() && unfilled < crowded {
		mostRows, mostBytes = mostRows/span.FanIn, mostBytes/span.FanIn/span.FanIn
	}
	from, to := span.PickTier(sizes, func(from, to int) bool {
		window, last := stream.pieces[from:to], stream.pieces[to-1]
		return !isInline(last) && rowsIn(window) <= mostRows && bytesIn(window) <= mostBytes && !l.Files.KnownDamaged(last.segment.File)
	})
	return stream.pieces[from:to]
}

// Compact seals every stream, and merges its segments as far as they go.
func (l *Log) Compact(ctx context.Context) error {
	ctx, unlock, err := l.rewriting.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	errs := []error{l.expireRejects(ctx), l.expireParts(ctx)}
	for id, asked := range l.Snapshot().streams {
		errs = append(errs, l.dropExpired(ctx, id))
		for done := int64(0); ctx.Err() == nil; {
			// Writes go on meanwhile, and must not wait for all of this to be sealed.
			errs = append(errs, l.sealAll(ctx))
			stream := l.Snapshot().streams[id]
			left := stream.piecesIn(span.Range{From: done, To: asked.End})
			if done >= asked.End || len(left) == 0 {
				break
			}
			window := l.firstWindow(ctx, left)
			if only := window[0].segment; len(window) > 1 || only == nil || !only.Stamped || only.SchemaVersion != stream.Version || stream.holdsErased(window[0]) {
				errs = append(errs, l.rewrite(ctx, stream, window, segment.Compact))
			}
			done = window[len(window)-1].IDs.To
		}
	}
	errs = append(errs, ctx.Err())
	return errors.Join(errs...)
}
