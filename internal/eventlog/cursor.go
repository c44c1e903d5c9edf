package eventlog

import (
	"context"
	"errors"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// Cursor is a batch of a part's input, and so the place after it. The Part is as it must be for the batch to commit.
type Cursor struct {
	Part
	// IDs begin at the position, or after the rows that have expired.
	IDs span.Range `json:"ids"`
	// Mask digests which of them were reverted or deleted when they were read.
	Mask uint64 `json:"mask"`
}

// Start is the empty batch at a part's position.
func (p Part) Start() Cursor {
	return Cursor{Part: p, IDs: span.Range{From: p.Position, To: p.Position}, Mask: maskOf(nil)}
}

func maskOf(ids span.Set) uint64 {
	spelled, _ := ids.MarshalText() // which cannot fail
	return xxh3.Hash(spelled)
}

func (c Cursor) input(s *Snapshot) (*Stream, error) {
	input := s.Stream(c.Stream)
	switch {
	case input == nil:
		return nil, fault.New(fault.NotFound, "the stream that topology %s reads was dropped", c.Topology)
	case c.Position < 0 || c.IDs.From < c.Position || c.IDs.To < c.IDs.From:
		return nil, fault.New(fault.Invalid, "the position is not one of %s", input.Name)
	case c.IDs.To > input.End: // as after a restore
		return nil, ErrRewound
	}
	return input, nil
}

// AwaitRows returns once rows follow a cursor, or once patience ends. It fails as soon as the cursor's epoch does.
func (l *Log) AwaitRows(ctx context.Context, after Cursor, patience <-chan struct{}) error {
	for checked := -1; ; {
		snapshot := l.Snapshot()
		if len(snapshot.reverts) != checked {
			if _, err := l.currentPart(ctx, after.Part); err != nil {
				return err
			}
			checked = len(snapshot.reverts)
		}
		if input, err := after.input(snapshot); err != nil || input.End > after.IDs.To {
			return err
		}
		select {
		case <-snapshot.Superseded():
		case <-patience:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ReadBatch visits a part's rows among the next live ones, about limit of them, until use has had enough.
// They have the stream's ScanColumns.
func (l *Log) ReadBatch(ctx context.Context, after Cursor, limit int64, use func(columns []schema.Column, row duck.Row) (more bool)) (Cursor, error) {
	defer l.Files.Hold()()
	input, err := after.input(l.Snapshot())
	if err != nil {
		return Cursor{}, err
	}
	next := Cursor{Part: after.Part, IDs: span.Range{From: max(after.IDs.To, input.Expired), To: input.End}}
	next.Position, limit = after.IDs.To, limit*int64(after.Count)
	for _, run := range input.Live(next.IDs) {
		if limit -= run.Len(); limit <= 0 {
			next.IDs.To = run.To + limit
			break
		}
	}
	columns := input.ScanColumns()
	id, key := schema.Find(columns, schema.ID.Name), schema.Find(columns, after.Key)
	if key < 0 && after.Count > 1 {
		return Cursor{}, fault.New(fault.Invalid, "%s no longer has the column %s, by which topology %s shares it", input.Name, after.Key, after.Topology)
	}
	var spelled []byte
	err = l.eachRow(ctx, input, input.Live(next.IDs), "FROM scanned", func(row duck.Row) error {
		if after.Count > 1 {
			if spelled = row.Value(key).AppendJSON(spelled[:0]); shareOf(spelled, after.Count) != after.Index {
				return nil
			}
		}
		if !use(columns, row) {
			next.IDs.To = row.Value(id).Int() + 1
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return Cursor{}, err
	}
	next.Mask = maskOf(input.undone.Within(next.IDs))
	return next, nil
}

var errEnough = errors.New("the batch is full")

// shareOf cuts the hashes of keys into equal ranges. Stored state depends on it.
func shareOf(key []byte, count int) int {
	index, _ := bits.Mul64(xxh3.Hash(key), uint64(count))
	return int(index)
}
