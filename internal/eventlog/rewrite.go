package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/segment"
	"github.com/freshetdb/freshet/internal/span"
)

// rewrite replaces neighbouring pieces by one stamped segment. It is both sealing and compaction.
// Hidden rows are kept, since their revert can be reverted, but erased ones are not. The caller holds l.rewriting.
func (l *Log) rewrite(ctx context.Context, stream *Stream, pieces []*piece, effort segment.Effort) error {
	merged, err := l.writeMerged(ctx, stream, pieces, effort)
	if err != nil {
		return fmt.Errorf("compact %s: %w", stream.Name, err)
	}
	replaced := segmentNames(pieces)
	// A published file must reach the catalog even if the caller has gone.
	err = l.change(context.WithoutCancel(ctx), func(next *Snapshot, change *catalog.Change) error {
		stream := next.edit(stream.ID)
		if now := stream.piecesIn(merged.IDs); len(now) == 0 || now[0].IDs.From != merged.IDs.From || !slices.Equal(segmentNames(now), replaced) {
			return errRewritten
		}
		stream.replace(merged)
		change.Segments, change.DropSegments = []catalog.Segment{*merged}, replaced
		change.Sealed = []catalog.Sealed{{Stream: stream.ID, IDs: merged.IDs}}
		return nil
	})
	switch {
	case err == nil:
		l.Files.Retire(replaced...)
	case errors.Is(err, errRewritten):
		l.Files.Retire(merged.Name)
	default:
		l.GiveUp(merged.Name)
	}
	return err
}

var errRewritten = fault.New(fault.Busy, "a change that seemed to fail has already replaced the rows that were being compacted").WithHint("retry")

func segmentNames(pieces []*piece) (names []string) {
	for _, p := range pieces {
		if p.segment != nil {
			names = append(names, p.segment.Name)
		}
	}
	return names
}

func (l *Log) writeMerged(ctx context.Context, stream *Stream, pieces []*piece, effort segment.Effort) (*catalog.Segment, error) {
	first, last := pieces[0], pieces[len(pieces)-1]
	extent := catalog.Extent{
		IDs:         span.Range{From: first.IDs.From, To: last.IDs.To},
		FirstCommit: first.FirstCommit, LastCommit: last.LastCommit, FirstTime: first.FirstTime, LastTime: last.LastTime,
	}
	file, err := l.createSegment(stream, true, effort)
	if err != nil {
		return nil, err
	}
	for _, p := range pieces {
		if err == nil {
			err = l.copyPiece(ctx, stream, p, file)
		}
	}
	if kept := stream.countKept(extent.IDs); err == nil && file.Rows() != kept {
		err = fmt.Errorf("read %d rows where the catalog has %d", file.Rows(), kept)
	}
	if err != nil {
		file.discard()
		return nil, err
	}
	merged, err := file.publish(ctx)
	if err != nil {
		return nil, err
	}
	merged.Extent = extent
	return merged, nil
}

func (l *Log) copyPiece(ctx context.Context, stream *Stream, p *piece, file *segmentFile) error {
	kept := stream.kept(p.IDs)
	if p.inline != nil && kept.Len() == p.IDs.Len() {
		return file.Write(p.inline)
	}
	// Check afresh: damage must never come out under a good checksum.
	if p.segment != nil {
		if err := l.Files.Verify(ctx, p.segment.File); err != nil {
			return err
		}
	}
	nextID := p.IDs.From
	return l.eachBatch(ctx, stream, kept, stream.stamped, func(rows *batch.Batch) error {
		ids := inlinePiece(rows).IDs
		if ids.From < nextID {
			return errors.New("rows came out of order")
		}
		nextID = ids.To
		return file.Write(rows)
	})
}

// replace puts a segment in place of the rows that it holds. Inline rows may have come after them meanwhile.
func (s *Stream) replace(merged *catalog.Segment) {
	old := s.piecesIn(merged.IDs)
	at, last := slices.Index(s.pieces, old[0]), old[len(old)-1]
	fresh := []*piece{{Extent: merged.Extent, segment: merged}}
	if last.IDs.To > merged.IDs.To {
		rest := batch.New(s.stamped)
		rest.AppendRange(last.inline, int(merged.IDs.To-last.IDs.From), last.inline.Len())
		fresh = append(fresh, inlinePiece(rest))
	}
	s.pieces, s.inlineBytes = slices.Replace(s.pieces, at, at+len(old), fresh...), 0
	for _, p := range s.pieces {
		if p.inline != nil {
			s.inlineBytes += p.inline.Size()
		}
	}
}
