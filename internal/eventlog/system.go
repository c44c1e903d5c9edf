package eventlog

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// The log keeps its own records in streams, which are sealed and compacted like any other.
const (
	// CommitsID has a row for each commit: commit n is the row with id n-1.
	CommitsID = -1
	// RejectsID has a row for each record that a write could not read.
	RejectsID = -2
	// BatchesID has a row for each stream that a topology's commit wrote to, with the ids that it came from.
	BatchesID = -3
	// StateID has a row for each key of a topology's state that a commit changed.
	StateID = -4
)

// The kinds of commit.
const (
	KindWrite  = "write"
	KindDelete = "delete"
	KindRevert = "revert"
)

// noRows is the first_id of a commit that appends none.
const noRows = -1

func systemStreams() map[int64]*Stream {
	text, number := schema.Of(schema.Text), schema.Of(schema.BigInt)
	unsigned := Definition{Version: 1, Columns: []schema.Column{
		{Name: "kind", Type: text}, {Name: "stream", Type: text}, {Name: "stream_id", Type: number},
		{Name: "first_id", Type: number}, {Name: "rows", Type: number}, {Name: "rejected", Type: number},
		{Name: "origin", Type: text}, {Name: "tag", Type: text},
	}}
	commits := unsigned.Revised(append(slices.Clip(unsigned.Columns), schema.Column{Name: "author", Type: text}), nil)
	return map[int64]*Stream{
		CommitsID: newStream(CommitsID, "sys.commits", commits),
		RejectsID: newStream(RejectsID, "sys.rejects", Definition{Version: 1, Columns: []schema.Column{
			{Name: "stream", Type: text}, {Name: "stream_id", Type: number}, {Name: "line", Type: number},
			{Name: "column", Type: text}, {Name: "cause", Type: text}, {Name: "raw", Type: text},
			// bytes is set when the record is not UTF-8, so that raw cannot hold it exactly.
			{Name: "bytes", Type: schema.Of(schema.Blob)},
			{Name: "dialect", Type: text}, {Name: "origin", Type: text},
		}}),
		BatchesID: newStream(BatchesID, "sys.batches", Definition{Version: 1, Columns: []schema.Column{
			{Name: "part", Type: number}, {Name: "from", Type: number}, {Name: "to", Type: number},
			{Name: "stream_id", Type: number}, {Name: "first_id", Type: number}, {Name: "rows", Type: number},
		}}),
		StateID: newStream(StateID, "sys.state", Definition{Version: 1, Columns: append([]schema.Column{{Name: "part", Type: number}}, StateColumns...)}),
	}
}

// commitRecord is a row of the stream of commits.
type commitRecord struct {
	kind                    string
	stream                  *Stream // nil for a revert that touches several, and for a topology that wrote no rows
	firstID, rows, rejected int64
	Label
}

func (r commitRecord) appendTo(rows *batch.Batch) {
	row := rows.Row().Text(r.kind)
	if r.stream == nil {
		row = row.Null().Null()
	} else {
		row = row.Text(r.stream.Name).Int(r.stream.ID)
	}
	row.Int(r.firstID).Int(r.rows).Int(r.rejected).Text(r.Origin).Text(r.Tag).Text(r.Author).Null()
}

// Reject is a record that could not be read.
type Reject struct {
	Line          int64
	Column, Cause string
	Raw           []byte
	// Dialect says how to read Raw again, and is empty if that cannot be done.
	Dialect string
	// Origin is where a source found it, such as a file or a partition.
	Origin string
}

func (r Reject) appendTo(rows *batch.Batch, stream *Stream) {
	raw := string(r.Raw)
	readable := strings.ToValidUTF8(raw, "\uFFFD")
	row := rows.Row().Text(stream.Name).Int(stream.ID).Int(r.Line).
		Text(strings.ToValidUTF8(r.Column, "\uFFFD")).Text(strings.ToValidUTF8(r.Cause, "\uFFFD")).Text(readable)
	if readable == raw {
		raw = ""
	}
	row.Text(raw).Text(r.Dialect).Text(strings.ToValidUTF8(r.Origin, "\uFFFD")).Null()
}
