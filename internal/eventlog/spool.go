package eventlog

import (
	"context"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/segment"
)

// spool holds a draft's rows for one stream: in memory while they are few, and after that in segments.
type spool struct {
	log    *Log
	stream *Stream
	count  int64
	// large says that the rows are not worth gathering in memory first.
	large    bool
	inline   *batch.Batch
	file     *segmentFile
	segments []*catalog.Segment
}

func (s *spool) buffer() *batch.Batch {
	if s.inline == nil {
		s.inline = batch.New(s.stream.storedColumns(false))
	}
	return s.inline
}

func (s *spool) spilled() bool { return s.file != nil || len(s.segments) > 0 }

func (s *spool) add(ctx context.Context, rows *batch.Batch) error {
	s.count += int64(rows.Len())
	if !s.large && !s.spilled() && s.buffer().Size()+rows.Size() <= s.log.tuning.InlineBytes {
		s.inline.Append(rows)
		return nil
	}
	if err := s.spill(ctx); err != nil {
		return err
	}
	return s.write(ctx, rows)
}

func (s *spool) spill(ctx context.Context) error {
	defer s.buffer().Truncate(0)
	return s.write(ctx, s.inline)
}

func (s *spool) write(ctx context.Context, rows *batch.Batch) (err error) {
	if rows.Len() == 0 {
		return nil
	}
	if s.file == nil {
		if s.file, err = s.log.createSegment(s.stream, false, segment.Quick); err != nil {
			return err
		}
	}
	if err := s.file.Write(rows); err != nil {
		return err
	}
	if s.file.Rows() >= s.log.tuning.SegmentRows || s.file.Size() >= segmentBytes {
		return s.publish(ctx)
	}
	return nil
}

func (s *spool) publish(ctx context.Context) error {
	if s.file == nil {
		return nil
	}
	published, err := s.file.publish(ctx)
	if s.file = nil; err == nil {
		s.segments = append(s.segments, published)
	}
	return err
}

// finish leaves the rows either all inline or all in durable segments.
func (s *spool) finish(ctx context.Context) error {
	if !s.spilled() {
		return nil
	}
	if err := s.spill(ctx); err != nil {
		return err
	}
	return s.publish(ctx)
}

// asStream lets a segment of the spool be scanned.
func (s *spool) asStream(file *catalog.Segment) (*Stream, *piece) {
	alone := s.stream.Declared()
	alone.appendSegment(file)
	return alone, alone.pieces[0]
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.discard()
	}
	for _, unused := range s.segments {
		s.log.Files.Retire(unused.Name)
	}
	s.file, s.segments = nil, nil
}
