package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// Limits on a topology's batch.
const (
	mostBatchRows = 1_000_000
	// batchBytes end a batch early.
	batchBytes  = 16 << 20
	mostOutputs = 64
)

// Batch is the rows after a position, as JSON lines.
type Batch struct {
	Rows []byte
	// Position commits the batch, and reads the next. If the stream had nothing new, it is the one that was given.
	Position string
	// Missed counts the rows that expired before they were read.
	Missed int64
}

// ReadBatch reads about limit rows of a share. If the stream has none, it waits for some until patience ends.
func (e *Engine) ReadBatch(ctx context.Context, position string, limit int, patience <-chan struct{}) (b Batch, err error) {
	err = e.call(ctx, access.Write, func(ctx context.Context) error {
		if limit < 1 || limit > mostBatchRows {
			return fault.New(fault.Invalid, "a batch has 1 to %d rows, not %d", mostBatchRows, limit)
		}
		after, err := parsePosition(position)
		if err != nil {
			return err
		}
		if err := e.log.AwaitRows(ctx, after, patience); err != nil {
			return err
		}
		var keys [][]byte
		next, err := e.log.ReadBatch(ctx, after, int64(limit), func(columns []schema.Column, row duck.Row) bool {
			for _, column := range columns[len(keys):] {
				keys = append(keys, append(duck.AppendJSONString(nil, []byte(column.Name)), ':'))
			}
			if len(b.Rows) > cap(b.Rows)/8*7 {
				b.Rows = slices.Grow(b.Rows, 2*len(b.Rows)) // append would copy a large batch five times over
			}
			b.Rows = appendObject(b.Rows, keys, row)
			return len(b.Rows) < batchBytes
		})
		if b.Position = position; next.IDs.To > after.IDs.To {
			b.Position, b.Missed = spellPosition(next), next.IDs.From-after.IDs.To
		}
		return err
	})
	return b, err
}

// appendObject leaves out the last column, _extra, where it is NULL.
func appendObject(out []byte, keys [][]byte, row duck.Row) []byte {
	separator := byte('{')
	for i, key := range keys {
		if value := row.Value(i); i < len(keys)-1 || !value.IsNull() {
			out, separator = value.AppendJSON(append(append(out, separator), key...)), ','
		}
	}
	return append(out, "}\n"...)
}

// Derived is what a topology made of a batch.
type Derived struct {
	Position, Tag string
	// Next returns JSON rows for a stream, or changes to the state if the name is empty. After the last it returns io.EOF.
	Next func() (stream string, rows io.Reader, err error)
}

// CommitBatch makes one commit of a batch's output, state and position. Bad rows of the output go to sys.rejects.
func (e *Engine) CommitBatch(ctx context.Context, d Derived) (*Receipt, error) {
	started, receipt := time.Now(), &Receipt{}
	err := e.call(ctx, access.Write, func(ctx context.Context) error {
		if err := checkLabels(d.Tag); err != nil {
			return err
		}
		cursor, err := parsePosition(d.Position)
		if err != nil {
			return err
		}
		derivation, err := e.log.Derive(cursor)
		if err != nil {
			return err
		}
		defer derivation.Discard()
		body := &meter{}
		if err := e.readDerived(ctx, d, derivation, body, receipt); err != nil {
			return err
		}
		outcome, err := derivation.Commit(ctx, label(ctx, "topology:"+cursor.Topology, d.Tag))
		if receipt = receipt.without(outcome.Duplicates); outcome.Commit != 0 && err == nil {
			receipt.Commit = outcome.Commit
			e.metrics.observeCommit(receipt, body.bytes)
		}
		return err
	})
	if err != nil {
		receipt = nil
	}
	e.metrics.observeWrite(started, receipt, err)
	return receipt, err
}

func (e *Engine) readDerived(ctx context.Context, d Derived, into *eventlog.Derivation, body *meter, receipt *Receipt) error {
	for count := 0; ; count++ {
		name, rows, err := d.Next()
		switch body.Reader = rows; {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case count > mostOutputs:
			err = fault.New(fault.TooLarge, "a batch writes to at most %d streams", mostOutputs)
		case name == "":
			err = e.readState(ctx, into, body)
		default:
			err = e.readOutput(ctx, name, into, body, receipt)
		}
		if err != nil {
			return err
		}
	}
}

var (
	jsonRows     = Write{Options: decode.Options{Format: "json"}}
	stateChanges = &eventlog.Stream{ID: eventlog.StateID, Definition: eventlog.Definition{Columns: eventlog.StateColumns}}
)

func (e *Engine) readState(ctx context.Context, into *eventlog.Derivation, body *meter) error {
	return e.readBlocks(ctx, jsonRows, stateChanges, body, func(block decode.Block) error {
		if len(block.Rejects) > 0 {
			return fault.New(fault.BadData, "nothing was stored: line %d of the state: %s", block.Rejects[0].Line, block.Rejects[0].Cause)
		}
		return into.SetState(ctx, block.Rows)
	})
}

func (e *Engine) readOutput(ctx context.Context, name string, into *eventlog.Derivation, body *meter, receipt *Receipt) error {
	stream, err := e.writable(name)
	if err != nil {
		return err
	}
	draft, err := e.begin(ctx, stream)
	if err != nil {
		return err
	}
	if err := into.Include(draft); err != nil {
		return err
	}
	return e.readBlocks(ctx, jsonRows, stream, body, func(block decode.Block) error {
		receipt.count(block)
		return addBlock(ctx, draft, block)
	})
}
