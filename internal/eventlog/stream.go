package eventlog

import (
	"sort"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// Stream is one stream as of one commit.
type Stream struct {
	ID   int64
	Name string
	Definition
	// End is the id that the next row gets.
	End int64
	// Hidden holds the ids of the rows that are not live: reverted, deleted, purged or expired.
	Hidden span.Set
	// Expired counts the first rows, which retention has taken and Hidden holds too. ExpiredAt is the
	// first commit at which none of them is needed to read the stream.
	Expired, ExpiredAt int64
	// Purged holds the ids of the rows that were erased for good, which are hidden at every commit.
	Purged span.Set
	// Reverted, on the stream of commits, holds the numbers of those that are not live.
	Reverted span.Set

	key       string
	droppedAt int64
	// undone holds the rows that live reverts and deletes hide.
	undone span.Set
	// purgedRemovals, covers, expiredCommit and expiredTimes are as in catalog.Erasure.
	purgedRemovals span.Set
	covers         span.Set
	expiredCommit  int64
	expiredTimes   map[string]int64
	// stamped lists the columns of stored rows: the declared ones, _extra, a table's _deleted, then stamps.
	stamped []schema.Column
	// pieces hold ids from Expired or before, in order and without gaps. In a stream of the past they run beyond End.
	pieces      []*piece
	inlineBytes int
}

// stamps are the columns that a commit gives its rows.
var stamps = []schema.Column{schema.ID, schema.Commit, schema.CommitTime}

// piece is a run of a stream's rows: a segment, or rows that are inline in the catalog.
type piece struct {
	catalog.Extent
	segment *catalog.Segment
	// inline holds stamped rows. Later snapshots append to the same arrays, beyond this one's length.
	inline *batch.Batch
}

func (p *piece) bytes() int64 {
	if p.segment != nil {
		return p.segment.Bytes
	}
	return int64(p.inline.Size())
}

func newStream(id int64, name string, definition Definition) *Stream {
	return &Stream{
		ID: id, Name: name, Definition: definition, key: schema.NameKey(name),
		stamped: definition.stamp(definition.Columns),
	}
}

// Declared returns the stream without its rows, to be kept for long.
func (s *Stream) Declared() *Stream { return newStream(s.ID, s.Name, s.Definition) }

// erased returns the rows that no new file holds.
func (s *Stream) erased() span.Set { return s.Purged.Plus(span.Union(span.Range{To: s.Expired})) }

// Withdrawn returns the rows that are reverted, deleted or purged, whether or not they have expired.
func (s *Stream) Withdrawn() span.Set { return s.undone.Plus(s.Purged) }

func (s *Stream) hide(undone span.Set) { s.undone, s.Hidden = undone, undone.Plus(s.erased()) }

func (s *Stream) erasure() catalog.Erasure {
	return catalog.Erasure{
		Stream: s.ID, Purged: s.Purged, PurgedRemovals: s.purgedRemovals, Covers: s.covers,
		Expired: s.Expired, ExpiredCommit: s.expiredCommit, ExpiredAt: s.ExpiredAt, ExpiredTimes: s.expiredTimes,
	}
}

func (s *Stream) visible() bool { return s.ID > 0 && s.droppedAt == 0 }

func (s *Stream) storedColumns(stamped bool) []schema.Column {
	if stamped {
		return s.stamped
	}
	return s.stamped[:len(s.stamped)-len(stamps)]
}

// IDs spans every row, live or not.
func (s *Stream) IDs() span.Range { return span.Range{To: s.End} }

// Live returns the live rows of a range.
func (s *Stream) Live(ids span.Range) span.Set {
	return span.Union(ids.Intersect(s.IDs())).Minus(s.Hidden)
}

// Segments lists the stream's files.
func (s *Stream) Segments() []*catalog.Segment {
	var segments []*catalog.Segment
	for _, p := range s.pieces {
		if p.segment != nil {
			segments = append(segments, p.segment)
		}
	}
	return segments
}

// Bytes is the size of the stream's segments and inline rows.
func (s *Stream) Bytes() int64 {
	var size int64
	for _, p := range s.pieces {
		size += p.bytes()
	}
	return size
}

// piecesIn returns the pieces that hold any row of a range.
func (s *Stream) piecesIn(ids span.Range) []*piece {
	from := sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].IDs.To > ids.From })
	to := sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].IDs.From >= ids.To })
	return s.pieces[from:max(from, to)]
}

// Prefix cuts a range at the end of a segment, to about the given rows and stored bytes at most.
// It keeps at least the part in the first segment.
func (s *Stream) Prefix(ids span.Range, rows, bytes int64) span.Range {
	for i, p := range s.piecesIn(ids) {
		part := p.IDs.Intersect(ids)
		rows, bytes = rows-part.Len(), bytes-p.bytes()*part.Len()/p.IDs.Len()
		if i > 0 && (rows < 0 || bytes < 0) {
			return span.Range{From: ids.From, To: part.From}
		}
	}
	return ids
}

// LastRun counts the rows of the newest segment, or the inline rows after it.
func (s *Stream) LastRun() int64 {
	if len(s.pieces) == 0 {
		return 0
	}
	return s.pieces[len(s.pieces)-1].IDs.Len()
}

func (s *Stream) appendSegment(segment *catalog.Segment) {
	s.pieces, s.End = append(s.pieces, &piece{Extent: segment.Extent, segment: segment}), segment.IDs.To
}

// appendInline adds stamped rows.
func (s *Stream) appendInline(rows *batch.Batch) {
	run := batch.New(s.stamped)
	if last := len(s.pieces) - 1; last >= 0 && s.pieces[last].inline != nil {
		for i, column := range s.pieces[last].inline.Columns {
			run.Columns[i] = shareArrays(column)
		}
		s.pieces = s.pieces[:last]
	}
	run.Append(rows)
	p := inlinePiece(run)
	s.pieces, s.End, s.inlineBytes = append(s.pieces, p), p.IDs.To, s.inlineBytes+rows.Size()
}

// dropFirst takes away pieces from the start, for as long as they are due.
func (s *Stream) dropFirst(due func(*piece) bool) (dropped []*piece) {
	for ; len(s.pieces) > 0 && due(s.pieces[0]); s.pieces = s.pieces[1:] {
		if dropped = append(dropped, s.pieces[0]); s.pieces[0].inline != nil {
			s.inlineBytes -= s.pieces[0].inline.Size()
		}
	}
	return dropped
}

func (s *Stream) empty() { s.pieces, s.End, s.inlineBytes = nil, 0, 0 }

func shareArrays(column *batch.Column) *batch.Column {
	shared := *column
	if column.Child != nil {
		shared.Child = shareArrays(column.Child)
	}
	return &shared
}

func inlinePiece(rows *batch.Batch) *piece {
	stamped, last := rows.Columns[len(rows.Columns)-len(stamps):], rows.Len()-1
	ids, commits, times := stamped[0].Ints, stamped[1].Ints, stamped[2].Ints
	return &piece{inline: rows, Extent: catalog.Extent{
		IDs:         span.Range{From: ids[0], To: ids[last] + 1},
		FirstCommit: commits[0], LastCommit: commits[last], FirstTime: times[0], LastTime: times[last],
	}}
}
