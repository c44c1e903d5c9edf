package eventlog

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// Draft gathers one write of any size, in bounded memory. It takes no lock until Commit.
type Draft struct {
	log *Log
	// removals, of a table's keys, come before rows.
	removals, rows, rejects spool
	mended                  span.Set
	// origins and repeats number the rows as they were added, and repeats holds those that were left out as duplicates.
	origins    []catalog.Origin
	repeats    span.Set
	duplicates int64
	// sifted says that a large write has been rid of its duplicates.
	sifted bool

	gate *gate
	// leave is set while the gate is held, and hold while that is alone.
	leave func()
	hold  *cluster.Hold
}

// Begin starts a write to a stream. Call Discard when done with it, committed or not.
func (l *Log) Begin(stream *Stream) (*Draft, error) {
	snapshot := l.Snapshot()
	if snapshot.InlineBytes() > l.tuning.TailBytes {
		return nil, fault.New(fault.Busy, "writes are coming faster than they can be sealed into segments").
			WithHint("retry shortly, or send larger batches")
	}
	own := spool{log: l, stream: stream}
	return &Draft{log: l, gate: l.gate(stream.ID), removals: own, rows: own, rejects: spool{log: l, stream: snapshot.Stream(RejectsID)}}, nil
}

// Isolate keeps every other change to the stream out until Commit or Discard, so that the draft may follow
// from what is read of it meanwhile. It comes before any row, and returns the stream as it is now.
func (d *Draft) Isolate(ctx context.Context) (*Stream, error) {
	if err := d.lockAlone(ctx); err != nil {
		return nil, err
	}
	d.log.Reveal()
	stream := d.log.Snapshot().Stream(d.rows.stream.ID)
	if stream == nil {
		return nil, droppedMeanwhile(d.rows.stream)
	}
	d.rows.stream, d.removals.stream = stream, stream
	return stream, nil
}

func droppedMeanwhile(stream *Stream) error {
	return fault.New(fault.NotFound, "%s %q was dropped during the write", stream.Kind(), stream.Name)
}

// Expect says about how long the text of the rows is, if that is known.
func (d *Draft) Expect(textBytes int64) {
	// Rows seldom take less than a quarter of their text.
	d.rows.large = textBytes > 4*int64(d.log.tuning.InlineBytes)
}

// Add copies rows, which have the stream's declared columns and _extra.
func (d *Draft) Add(ctx context.Context, rows *batch.Batch) error {
	if d.rows.stream.IsTable() {
		rows = &batch.Batch{Columns: append(slices.Clip(rows.Columns), flags(0, rows.Len()))}
	}
	return d.rows.add(ctx, rows)
}

// Remove takes keys out of a table, in a draft that is isolated. The batch has the key's columns.
func (d *Draft) Remove(ctx context.Context, keys *batch.Batch) error {
	table := d.removals.stream
	rows := batch.New(schema.WithExtra(table.Columns))
	for i, name := range table.Key {
		rows.Columns[schema.Find(table.Columns, name)] = keys.Columns[i]
	}
	for _, column := range rows.Columns {
		column.AppendNulls(keys.Len() - column.Len())
	}
	rows.Columns = append(rows.Columns, flags(1, keys.Len()))
	return d.removals.add(ctx, rows)
}

func flags(value int64, rows int) *batch.Column {
	column := batch.NewColumn(schema.Deleted.Type)
	column.Ints = slices.Repeat([]int64{value}, rows)
	return column
}

// Reject keeps a record that could not be read.
func (d *Draft) Reject(ctx context.Context, reject Reject) error {
	s := &d.rejects
	reject.appendTo(s.buffer(), d.rows.stream)
	s.count++
	if s.inline.Size() > d.log.tuning.InlineBytes {
		return s.spill(ctx)
	}
	return nil
}

// Discard removes whatever Commit did not take.
func (d *Draft) Discard() {
	d.unlock()
	d.removals.discard()
	d.rows.discard()
	d.rejects.discard()
}
