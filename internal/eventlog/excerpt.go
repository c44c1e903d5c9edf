package eventlog

import (
	"fmt"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/span"
)

// Excerpt is as much of a stream as another process needs to scan some of its rows, given the store. It is sent as JSON.
type Excerpt struct {
	ID           int64
	Name         string
	Definition   Definition
	End, Expired int64
	Hidden       span.Set
	Pieces       []excerptPiece
}

// excerptPiece has one of its fields.
type excerptPiece struct {
	Segment *catalog.Segment `json:",omitempty"`
	Inline  []byte           `json:",omitempty"`
}

// Excerpt describes the rows with some ids.
func (s *Stream) Excerpt(ids span.Set) Excerpt {
	e := Excerpt{ID: s.ID, Name: s.Name, Definition: s.Definition, End: s.End, Expired: s.Expired, Hidden: s.Hidden}
	for _, p := range s.piecesWith(ids) {
		if p.segment != nil {
			e.Pieces = append(e.Pieces, excerptPiece{Segment: p.segment})
		} else {
			e.Pieces = append(e.Pieces, excerptPiece{Inline: p.inline.Encode(nil)})
		}
	}
	return e
}

// Stream returns one that is good only for scanning and pruning those rows.
func (e Excerpt) Stream() (*Stream, error) {
	s := newStream(e.ID, e.Name, e.Definition)
	for _, p := range e.Pieces {
		if p.Segment != nil {
			s.appendSegment(p.Segment)
			continue
		}
		rows := batch.New(s.stamped)
		if err := rows.Decode(p.Inline); err != nil {
			return nil, fmt.Errorf("the rows of %s: %w", e.Name, err)
		}
		s.pieces = append(s.pieces, inlinePiece(rows))
	}
	s.End, s.Expired, s.Hidden = e.End, e.Expired, e.Hidden
	return s, nil
}

// SegmentBytes estimates what the rows with some ids take in segments.
func (s *Stream) SegmentBytes(ids span.Set) (bytes int64) {
	for _, p := range s.piecesIn(ids.Hull()) {
		if p.segment != nil {
			bytes += p.bytes() * ids.LenWithin(p.IDs) / p.IDs.Len()
		}
	}
	return bytes
}
