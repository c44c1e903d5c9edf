package decode

import (
	"bytes"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/schema"
)

const (
	// headBytes is how much of CSV is looked at to find its shape.
	headBytes = 1 << 20
	// usualPieceBytes of text stay in a core's own cache, with their rows, until those are encoded.
	usualPieceBytes = 256 << 10

	// A block ends early past these, since short records can stand for many NULLs, keys or causes.
	mostBlockCells   = 1 << 20
	mostBlockExtra   = 4 << 20
	mostBlockRejects = 4096
)

// dialect is what holds for the whole of one input.
type dialect struct {
	lineEnd byte
	csv     *csvLayout // nil for other formats
	// unclosed is set if the input may go on even after a final text.
	unclosed bool
}

// stop is why reading a text ended.
type stop uint8

const (
	stopHungry   stop = iota // what is left, if anything, needs the text after it
	stopFull                 // the block is full
	stopOverlong             // the text ends inside a rejected line
)

// piece is a stretch of text, with the memory that turns it into blocks.
type piece struct {
	*Decoder
	dialect
	buffer []byte
	// last and ready are for the crew: no piece follows, and its first block is decoded.
	last, ready bool

	text      []byte
	final     bool // nothing follows the text
	bounded   bool // what follows it matches record_start
	validUTF8 bool
	// inArray is whether reading is inside a JSON array of records; guess is what it was at the start.
	inArray, guess bool

	// What the last call of read produced. Lines count from 0 at the place where it started.
	block   Block
	count   int // of rows
	used    int
	lines   int64
	counted int // how much of the text the lines cover
	stop    stop

	extra     *batch.Column
	targets   []target
	json      jsonReader
	logRecord logRecord
	alike     attempts
	// sequence holds, for each CSV field, the column that it can quickly fill, or nil.
	sequence []*target
	split    []csvField
	scratch  []byte
}

// target is a column being filled.
type target struct {
	cell.Reader
	values  *batch.Column
	notNull bool
	isText  bool
	// filledIn is the last JSON record that gave the column a value.
	filledIn uint64
}

func (d *Decoder) newPiece() *piece {
	if p, ok := d.pieces.Get().(*piece); ok {
		return p
	}
	rows := batch.New(schema.WithExtra(d.declared))
	p := &piece{Decoder: d, block: Block{Rows: rows}, extra: rows.Columns[len(d.declared)]}
	for i, column := range d.declared {
		p.targets = append(p.targets, target{Reader: d.readers[i], values: rows.Columns[i], notNull: column.NotNull, isText: column.Type.Kind == schema.Text})
	}
	return p
}

func (p *piece) release() {
	if len(p.text) <= 2*headBytes { // a piece that grew for a huge record is left to the collector
		clear(p.block.Rejects)
		p.text = nil
		p.pieces.Put(p)
	}
}

// start reads the first block of a text.
func (p *piece) start(text []byte, inArray bool) {
	// JSON is checked a record at a time, since most records show themselves to be ASCII as they are read.
	p.text, p.validUTF8, p.inArray, p.used = text, (p.csv != nil || p.isFramed()) && utf8.Valid(text), inArray, 0
	p.read()
}

// read reads the next block.
func (p *piece) read() {
	switch p.begin(); {
	case p.isFramed():
		p.readFramed()
	case p.csv != nil:
		p.readCSV()
	default:
		p.readJSON()
	}
	p.countLines(p.used)
}

// begin starts a block.
func (p *piece) begin() {
	p.block.Rows.Truncate(0)
	p.block.Rejects = p.block.Rejects[:0]
	p.count, p.lines, p.counted, p.stop = 0, 0, p.used, stopHungry
	if p.csv != nil {
		p.prepareCSV()
	} else {
		p.json.prepare(p.Decoder)
	}
}

func (p *piece) countLines(to int) {
	p.lines += int64(bytes.Count(p.text[p.counted:to], []byte{p.lineEnd}))
	p.counted = to
}

// hasRoom reports whether to read another record.
func (p *piece) hasRoom() bool {
	if p.count*len(p.targets) >= mostBlockCells || len(p.extra.Bytes) >= mostBlockExtra || len(p.block.Rejects) >= mostBlockRejects {
		p.stop = stopFull
	}
	return p.stop == stopHungry
}

// awaits reports whether the record at start, which runs to the end of the text, may yet be completed.
func (p *piece) awaits(start int) bool { return !p.final && len(p.text)-start <= MaxRecordBytes }

// storable reports whether a record is short enough, and UTF-8.
func (p *piece) storable(start, end int) bool {
	return end-start <= MaxRecordBytes && (p.validUTF8 || utf8.Valid(p.text[start:end]))
}

// endOfLine returns where the line that holds an offset ends, or the length of the text.
func endOfLine(text []byte, from int) int { return fieldEnd(text, from, '\n') }

// endExtra ends a row, whose unknown fields, each after a comma, begin at start in _extra.
func (p *piece) endExtra(start int) {
	extra := p.extra
	if len(extra.Bytes) == start {
		extra.Nulls = append(extra.Nulls, uint32(p.count))
	} else {
		extra.Bytes[start] = '{'
		extra.Bytes = append(extra.Bytes, '}')
	}
	extra.Ends = append(extra.Ends, uint32(len(extra.Bytes)))
}

// undo drops what an unfinished row has added.
func (p *piece) undo() { p.block.Rows.Truncate(p.count) }

// reject keeps a record that cannot be stored, and moves past it.
func (p *piece) reject(start, end int, why *flaw) {
	raw := bytes.TrimRight(p.text[start:end], "\r\n")
	if len(raw) > MaxRecordBytes {
		raw, why = raw[:KeptPrefixBytes], flawTooLong
	}
	p.countLines(start)
	p.block.Rejects = append(p.block.Rejects, Reject{Line: p.lines, Column: why.column, Cause: why.cause, Raw: raw})
	p.used = end
}

// rejectLine rejects the first line of a broken record, so that the next is read afresh. It reports
// false if more text is needed.
func (p *piece) rejectLine(start int, why *flaw) bool {
	end := endOfLine(p.text, start)
	if end == len(p.text) {
		if p.awaits(start) {
			return false
		}
		if end-start > MaxRecordBytes {
			p.stop = stopOverlong
		}
	}
	p.reject(start, end, why)
	return true
}
