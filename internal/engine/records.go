package engine

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/schema"
)

// Records are rows that a door has cut into values. They are read by the rules of INSERT.
type Records interface {
	// Open is called once the write is admitted, with the column of each value. They count what they read against the claim of ctx.
	Open(ctx context.Context, columns []schema.Column) error
	// Next returns io.EOF after the last record. A record is valid until the next call.
	Next() (*Record, error)
}

// Record is one row. Its Values are spelled as decode.RowReader takes them, unless Flaw says why it has none.
type Record struct {
	Line   int64
	Raw    []byte
	Values [][]byte
	Flaw   error
}

// blockBytes of records are gathered before they go to the draft.
const blockBytes = 1 << 20

// readBlocks passes on a write's rows and rejects, a few at a time.
func (e *Engine) readBlocks(ctx context.Context, w Write, stream *eventlog.Stream, body *meter, use func(decode.Block) error) error {
	if w.Records != nil {
		return readRecords(ctx, w, stream, body, use)
	}
	decoder, err := e.decoders.get(stream, w.Options)
	if err != nil {
		return err
	}
	return decoder.Decode(ctx, body, use)
}

func readRecords(ctx context.Context, w Write, stream *eventlog.Stream, body *meter, use func(decode.Block) error) error {
	in, err := newInserter(stream, w.Columns)
	if err != nil {
		return err
	}
	var columns []schema.Column
	for _, target := range in.targets {
		columns = append(columns, stream.Columns[target])
	}
	if err := w.Records.Open(ctx, columns); err != nil {
		return err
	}
	block, cells := decode.Block{Rows: batch.New(schema.WithExtra(stream.Columns))}, make([][]byte, len(stream.Columns))
	for passed := body.bytes; ; {
		record, err := w.Records.Next()
		if errors.Is(err, io.EOF) {
			return use(block)
		} else if err != nil {
			return err
		}
		flaw := record.Flaw
		if flaw == nil {
			for i, target := range in.targets {
				cells[target] = record.Values[i]
			}
			flaw = in.reader.Append(block.Rows, cells)
		}
		if flaw != nil {
			block.Rejects = append(block.Rejects, decode.Reject{Line: record.Line, Cause: flaw.Error(), Raw: slices.Clone(record.Raw)})
		}
		// A row's NULLs take room too.
		if body.bytes += int64(len(record.Raw)); body.bytes-passed+int64(block.Rows.Len()*len(cells)) >= blockBytes || flaw != nil && w.Abort {
			if err := use(block); err != nil {
				return err
			}
			block.Rows.Truncate(0)
			block.Rejects, passed = nil, body.bytes
		}
	}
}
