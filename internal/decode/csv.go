package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/schema"
)

func (p *piece) prepareCSV() {
	layout := p.csv
	for i := range p.targets {
		into := &p.targets[i]
		into.Notation, into.QuickMark, into.Clock.Order = layout.notation, layout.mark, layout.orders[i]
	}
	p.sequence = p.sequence[:0]
	for position, column := range layout.columns[:layout.width] {
		if p.sequence = append(p.sequence, nil); column >= 0 && position != layout.last {
			p.sequence[position] = &p.targets[column]
		}
	}
}

func (p *piece) readCSV() {
	for p.used < len(p.text) && p.hasRoom() {
		start := p.used
		if isLineEnd(p.text[start]) {
			p.used++
			continue
		}
		if p.readAlikeLines(p.wantedCSV(), (*piece).readAlikeRows) {
			continue
		}
		if p.alike.tookOne(); p.csv.quick {
			if end := p.quickRow(start); end > 0 {
				p.count, p.used = p.count+1, end+1
				continue
			}
			p.undo()
		}
		if !p.carefulRow(start) {
			return
		}
	}
}

// quickRow stores the record at start and returns the offset of its line end. It returns 0, leaving
// part of a row, if the record needs care.
func (p *piece) quickRow(start int) int {
	text, delimiter, extraStart := p.text, p.csv.delimiter, len(p.extra.Bytes)
	end, last := start-1, len(p.sequence)-1
	for position, into := range p.sequence {
		i := end + 1
		switch rest := text[i:]; {
		case into == nil:
			end = i
		case into.isText:
			end = i + quickText(into.values, rest, delimiter)
		default:
			end = i + into.Quick(into.values, rest)
		}
		if after := jsontext.At(text, end); end > i && (after == delimiter || position == last && isLineEnd(after)) {
			continue
		}
		if end = p.anyField(position, i, end > i); end == 0 || position < last && text[end] != delimiter {
			return 0
		}
	}
	if !isLineEnd(text[end]) || !p.storable(start, end) || text[start] <= ' ' || text[start] == delimiter {
		if end = p.oddRowEnd(start, end); end == 0 {
			return 0
		}
	}
	for _, column := range p.csv.absent {
		p.targets[column].values.AppendNull()
	}
	p.endExtra(extraStart)
	return end
}

// oddRowEnd passes trailing separators, and returns 0 for a row that is empty or cannot be stored.
func (p *piece) oddRowEnd(start, end int) int {
	for p.csv.trailing && end < len(p.text)-1 && p.text[end] == p.csv.delimiter {
		end++
	}
	for start < end && (p.text[start] == p.csv.delimiter || p.csv.isBlank(p.text[start])) {
		start++
	}
	if start == end || !isLineEnd(p.text[end]) || !p.storable(start, end) {
		return 0
	}
	return end
}

// quickText appends the bare field that text starts with and returns its length, or 0. It copies each
// word as it scans it, and stops short at a control character.
func quickText(c *batch.Column, text []byte, delimiter byte) int {
	room := c.Bytes[len(c.Bytes):cap(c.Bytes)]
	for n := 0; n+8 <= len(text) && n+8 <= len(room); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		binary.LittleEndian.PutUint64(room[n:], word)
		if found := ((word ^ lowBits*uint64(delimiter) - lowBits) | (word - lowBits*' ')) &^ word & highBits; found != 0 {
			if n += bits.TrailingZeros64(found) >> 3; n == 0 || text[0] == '"' || text[0] == ' ' || text[n-1] == ' ' {
				return 0
			}
			c.Bytes = c.Bytes[:len(c.Bytes)+n]
			c.Ends = append(c.Ends, uint32(len(c.Bytes)))
			return n
		}
	}
	return 0
}

// anyField stores a field however it is spelled, and returns where it ends, or 0. If a quick reading
// stopped short, it is undone first.
func (p *piece) anyField(position, i int, undo bool) int {
	f, end, err := p.csv.field(p.text, i, position == p.csv.last)
	if err != nil || end == len(p.text) {
		return 0
	}
	column := p.csv.columns[position]
	if column < 0 {
		p.keepField(position, &f)
		return end
	}
	into := &p.targets[column]
	if undo {
		into.values.Truncate(p.count)
	}
	if p.storeField(into, &f) != nil {
		return 0
	}
	return end
}

var errNull = errors.New("is NULL")

func (p *piece) storeField(into *target, f *csvField) error {
	if f.isEmpty() || !into.isText && into.spellsNull(f.text) {
		if into.notNull {
			return errNull
		}
		into.values.AppendNull()
		return nil
	}
	return into.Text(into.values, p.valueOf(f))
}

// spellsNull reports whether a field that could be nothing else in its column means NULL. Programs that
// quote every field write NULL as "".
func (t *target) spellsNull(text []byte) bool {
	return cell.IsNull(text) && (t.Type.Kind != schema.Blob || string(text) == `\N`)
}

// valueOf returns a field's value, which is valid until the next call.
func (p *piece) valueOf(f *csvField) []byte {
	if !f.doubled {
		return f.text
	}
	p.scratch = f.appendTo(p.scratch[:0])
	return p.scratch
}

// keepField adds a field that matches no column to _extra.
func (p *piece) keepField(position int, f *csvField) {
	if !f.isEmpty() {
		p.extra.Bytes = jsontext.Quote(append(p.extra.Bytes, p.csv.keys[position]...), p.valueOf(f))
	}
}

// carefulRow stores, skips or rejects whatever is at start. It reports false if more text is needed.
func (p *piece) carefulRow(start int) bool {
	layout := p.csv
	fields, end, err := layout.record(p.split[:0], p.text, start, len(layout.columns))
	if p.split = fields; end == len(p.text) && p.awaits(start) {
		return false
	}
	switch record := p.text[start:end]; {
	case errors.Is(err, errManyFields):
		return p.rejectLine(start, layout.surplus())
	case err != nil && end > endOfLine(p.text, start):
		return p.rejectLine(start, &flaw{cause: errOpenQuote.Error()})
	case err != nil:
		return p.rejectLine(start, &flaw{cause: err.Error()})
	case len(record) > MaxRecordBytes && end == len(p.text):
		return p.rejectLine(start, flawTooLong)
	case len(record) > MaxRecordBytes:
		p.reject(start, end, flawTooLong)
	case filledWidth(fields) == 0:
		p.used = end
	case len(fields) > len(layout.columns) && !layout.trailing:
		return p.rejectLine(start, layout.surplus())
	case len(fields) < layout.width:
		return p.rejectLine(start, layout.lack(len(fields)))
	default:
		why, strayQuote := p.storeRow(fields)
		if why == nil {
			p.count, p.used = p.count+1, end
			break
		}
		if p.undo(); strayQuote {
			return p.rejectLine(start, why)
		}
		if bytes.Equal(bytes.TrimPrefix(record, []byte(byteOrderMark)), layout.header) { // where files were joined
			p.used = end
		} else {
			p.reject(start, end, why)
		}
	}
	return true
}

// storeRow is the careful reader of a record. A misfit that spans lines suggests two stray quotes.
func (p *piece) storeRow(fields []csvField) (why *flaw, strayQuote bool) {
	for i, position := range p.csv.positions {
		column, f := &p.declared[i], &csvField{}
		if position >= 0 && position < len(fields) {
			f = &fields[position]
		}
		if !p.validUTF8 && !utf8.Valid(f.text) {
			return misfit(column, quoted(f.text), errEncoding), false
		}
		if err := p.storeField(&p.targets[i], f); errors.Is(err, errNull) {
			return missing(column), false
		} else if err != nil {
			return misfit(column, quoted(p.valueOf(f)), err), bytes.IndexByte(f.text, p.lineEnd) >= 0
		}
	}
	start := len(p.extra.Bytes)
	for position, column := range p.csv.columns {
		if column < 0 && position < len(fields) {
			p.keepField(position, &fields[position])
		}
	}
	if !p.validUTF8 && !utf8.Valid(p.extra.Bytes[start:]) {
		return flawEncoding, false
	}
	p.endExtra(start)
	return nil, false
}
