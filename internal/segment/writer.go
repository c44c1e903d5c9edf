// Package segment writes batches as Parquet. It builds pages straight from the columns, which is several
// times quicker than a writer that takes rows, and chooses each chunk's encoding by its values.
package segment

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/schema"
)

// Effort trades the time of writing against the size of the file.
type Effort int

// The efforts.
const (
	Quick   Effort = iota // Snappy for text that it shrinks, and no compression for numbers
	Compact               // Zstandard
)

// A row group ends at whichever comes first: so many rows, so many bytes held for it, or so many taken in.
const (
	groupRows       = 122_880
	groupBytes      = 8 << 20
	groupInputBytes = 32 << 20
)

// usualShrinkage is about how many times smaller rows are in a file than in a batch.
const usualShrinkage = 4

// blockBytes aligns writes, since adding to a part of the system's cache that is being synced waits for the disk.
const blockBytes = 256 << 10

const magic = "PAR1"

// Writer writes one file.
type Writer struct {
	out     io.Writer
	columns []schema.Column
	footer  format.FileMetaData
	offset  int64
	// The kit's chunks hold the next row group, which came as so many rows and bytes.
	*kit
	rows, bytes int
	// leader, if set, comes first in the row group, so its pages go to the file as they are made.
	leader   *chunk
	extremes []extremes
}

// NewWriter starts a file.
func NewWriter(out io.Writer, columns []schema.Column, effort Effort) *Writer {
	w := &Writer{out: out, columns: columns, kit: takeKit(columns), extremes: make([]extremes, len(columns))}
	w.footer = format.FileMetaData{Version: 2, CreatedBy: "freshet", Schema: fileSchema(columns)}
	for i, column := range columns {
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
		w.extremes[i].values = batch.NewColumn(column.Type)
		w.chunks[i].open(column, effort, &w.extremes[i])
	}
	return w
}

// Write adds rows, and does not keep them.
func (w *Writer) Write(rows *batch.Batch) error {
	size := rows.Size()
	workers := workersFor(size, cores.Count()/2) // the others are making the next rows
	step := max(1, min(groupRows, int(int64(rows.Len())*groupBytes/int64(4*size+1))))
	for from := 0; from < rows.Len(); {
		to := min(rows.Len(), from+step, from+groupRows-w.rows)
		err := w.eachChunk(workers, func(i int, e *encoder) error { return w.chunks[i].add(e, rows.Columns[i], from, to) })
		if err != nil {
			return err
		}
		w.rows, w.bytes, from = w.rows+to-from, w.bytes+size*(to-from)/rows.Len(), to
		if w.rows >= groupRows || w.bytes >= groupInputBytes || w.held() >= groupBytes {
			err = w.flush()
		} else {
			err = w.lead()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) held() (bytes int) {
	for _, c := range w.chunks {
		bytes += c.held()
	}
	return bytes
}

// workersFor is how many, at most, should share the work on so many bytes.
func workersFor(bytes, most int) int {
	if bytes < 4*pageBytes {
		return 1
	}
	return most
}

func (w *Writer) eachChunk(workers int, work func(int, *encoder) error) error {
	var next atomic.Int64
	take := func(e *encoder) error {
		for i := int(next.Add(1)) - 1; i < len(w.chunks); i = int(next.Add(1)) - 1 {
			if err := work(i, e); err != nil {
				return err
			}
		}
		return nil
	}
	var helpers errgroup.Group
	for n := 1; n < min(workers, len(w.chunks), len(w.encoders)); n++ {
		helpers.Go(func() error { return take(&w.encoders[n]) })
	}
	return errors.Join(take(&w.encoders[0]), helpers.Wait())
}

// Rows counts the rows so far.
func (w *Writer) Rows() int64 { return w.footer.NumRows + int64(w.rows) }

// Size is the bytes written so far, and a guess at what the buffered rows will take.
func (w *Writer) Size() int64 { return w.offset + int64(w.held()/usualShrinkage) }

func (w *Writer) emit(data []byte) error {
	if w.offset == 0 {
		if _, err := io.WriteString(w.out, magic); err != nil {
			return err
		}
		w.offset = int64(len(magic))
	}
	_, err := w.out.Write(data)
	w.offset += int64(len(data))
	return err
}

// lead keeps the disk at work on the largest chunk, so that little is left for the end of the row group.
func (w *Writer) lead() error {
	if w.leader == nil {
		largest := slices.MaxFunc(w.chunks, func(a, b *chunk) int { return len(a.pages) - len(b.pages) })
		if len(largest.pages) == 0 {
			return nil
		}
		w.leader = largest
	}
	end := w.next() + int64(len(w.leader.pages))
	return w.drain(w.leader, len(w.leader.pages)-int(end%blockBytes))
}

// next is where the next page goes.
func (w *Writer) next() int64 { return max(w.offset, int64(len(magic))) }

// drain writes the first bytes of a chunk's pages.
func (w *Writer) drain(c *chunk, bytes int) error {
	if bytes <= 0 {
		return nil
	}
	if c.start == 0 {
		c.start = w.next()
	}
	err := w.emit(c.pages[:bytes])
	c.pages = append(c.pages[:0], c.pages[bytes:]...)
	return err
}

func (w *Writer) flush() error {
	if w.rows == 0 {
		return nil
	}
	err := w.eachChunk(workersFor(w.bytes, cores.Count()), func(i int, e *encoder) error { return w.chunks[i].finish(e) })
	if err == nil && w.leader != nil {
		err = w.drain(w.leader, len(w.leader.pages))
	}
	if err != nil {
		return err
	}
	group := format.RowGroup{NumRows: int64(w.rows)}
	for _, c := range w.chunks {
		if err := w.drain(c, len(c.pages)); err != nil {
			return err
		}
		group.TotalByteSize += c.meta.TotalUncompressedSize
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: c.close()})
	}
	w.footer.RowGroups, w.footer.NumRows = append(w.footer.RowGroups, group), w.Rows()
	w.rows, w.bytes, w.leader = 0, 0, nil
	return nil
}

// Close ends the file, but does not close what it was written to.
func (w *Writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	w.giveBack()
	w.kit = new(kit)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err != nil {
		return err
	}
	return w.emit(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

// Bounds returns two rows, after Close: a lower and an upper bound of each column's values in DuckDB's order,
// or NULL where there is none. They are the least and the greatest value, except that long text is cut.
func (w *Writer) Bounds() *batch.Batch {
	bounds := batch.New(w.columns)
	for i, column := range bounds.Columns {
		w.extremes[i].appendTo(column)
	}
	return bounds
}
