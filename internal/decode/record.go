package decode

import (
	"bytes"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
)

var (
	flawOrphan  = &flaw{cause: "neither this line nor one before it matches record_start"}
	flawSeveral = &flaw{cause: "there is more after the record, where only one can be"}
)

// isFramed reports whether a record's end is found before it is read: it is a line, or those up to the next record_start.
func (d *Decoder) isFramed() bool { return d.log != nil || d.recordStart != nil }

func (p *piece) readFramed() {
	for p.used < len(p.text) && p.hasRoom() {
		start := p.used
		end := p.lineStop(start)
		if end-start > MaxRecordBytes {
			if p.reject(start, end, flawTooLong); end == len(p.text) {
				p.stop = stopOverlong
			}
			continue
		}
		if end == len(p.text) && !p.final {
			return
		}
		line := bareLine(p.text[start:end])
		if len(bytes.TrimSpace(line)) == 0 {
			p.used = min(end+1, len(p.text))
			continue
		}
		var why *flaw
		if p.recordStart != nil {
			if end = p.recordStop(start, end); end < 0 {
				return
			}
			if !p.recordStart.Match(line) {
				why = flawOrphan
			}
		}
		if why == nil {
			why = p.storeFramed(bareLine(p.text[start:end]))
		}
		if why == nil {
			p.count++
		} else {
			p.undo()
			p.reject(start, end, why)
		}
		p.used = min(end+1, len(p.text))
	}
}

// lineStop is endOfLine for logs, in which a lone CR is data.
func (p *piece) lineStop(from int) int {
	if length := bytes.IndexByte(p.text[from:], p.lineEnd); length >= 0 {
		return from + length
	}
	return len(p.text)
}

// bareLine drops line ends, and the byte-order mark that a line has where files were joined.
func bareLine(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimPrefix(line, []byte(byteOrderMark)), "\r\n")
}

// recordStop extends a record past its first line, or returns -1 if more text is needed. It leaves out the line that would
// make the record too long, so that nothing is lost when record_start never matches.
func (p *piece) recordStop(start, end int) int {
	for end+1 < len(p.text) {
		next := p.lineStop(end + 1)
		switch {
		case next-start > MaxRecordBytes:
			return end
		case next == len(p.text) && !p.final:
			return -1
		case p.recordStart.Match(bareLine(p.text[end+1 : next])):
			return end
		}
		end = next
	}
	if p.final || p.bounded {
		return end
	}
	return -1
}

// cutFramed returns where the last record that is known to have started does so, or 0.
func (d *Decoder) cutFramed(text []byte, lineEnd byte) int {
	end := bytes.LastIndexByte(text, lineEnd)
	if d.recordStart == nil {
		return end + 1
	}
	for end > 0 {
		start := bytes.LastIndexByte(text[:end], lineEnd) + 1
		if d.recordStart.Match(bareLine(text[start:end])) {
			return start
		}
		end = start - 1
	}
	return 0
}

// storeFramed stores part of the text, with its lines joined by LF however they ended.
func (p *piece) storeFramed(record []byte) *flaw {
	if p.recordStart != nil && bytes.IndexByte(record, '\r') >= 0 {
		record = bytes.ReplaceAll(bytes.ReplaceAll(record, []byte("\r\n"), []byte("\n")), []byte{p.lineEnd}, []byte("\n"))
	}
	text, final := p.text, p.final
	p.text, p.final = record, true
	why := p.storeRecord()
	p.text, p.final = text, final
	return why
}

// storeRecord stores the whole text as one row. After a flaw, part of a row is left.
func (p *piece) storeRecord() *flaw {
	switch {
	case p.log != nil:
		return p.storeLog(bareLine(p.text))
	case p.csv != nil:
		return p.storeCSVRecord(bareLine(p.text))
	default:
		return p.storeJSONRecord()
	}
}

// padding follows a record, since the quick readers load up to 32 bytes at once and would give up on its last values.
const padding = "\n                               "

func (p *piece) storeJSONRecord() *flaw {
	text := p.text
	start := jsontext.Space(text, 0)
	if jsontext.At(text, start) != '{' {
		return flawNotObject
	}
	p.json.padded = append(append(p.json.padded[:0], text...), padding...)
	p.text = p.json.padded
	next := p.quickRecord(start)
	if p.text = text; next > len(text) || next > 0 && jsontext.Space(text, next) == len(text) {
		return nil
	}
	p.undo()
	end, err := jsontext.Value(text, start, 0)
	if err != nil {
		return p.syntaxFlaw(start, end, len(text), err)
	}
	if next, err := p.afterRecord(end); err != nil || jsontext.Space(text, next) < len(text) {
		return flawSeveral
	}
	return p.storeObject(text[start:end])
}

// storeCSVRecord lets the lines that record_start has joined to a row continue its last field.
func (p *piece) storeCSVRecord(record []byte) *flaw {
	fields, end, err := p.csv.record(p.split[:0], record, 0, len(p.csv.columns))
	switch p.split = fields; {
	case errors.Is(err, errManyFields), len(fields) > len(p.csv.columns) && (!p.csv.trailing || end < len(record)):
		return p.csv.surplus()
	case err != nil:
		return &flaw{cause: err.Error()}
	case len(fields) < p.csv.width:
		return p.csv.lack(len(fields))
	case end < len(record) && p.recordStart == nil:
		return flawSeveral
	case end < len(record):
		last := &fields[len(fields)-1]
		*last = csvField{text: slices.Concat(p.valueOf(last), record[end:])}
	}
	why, _ := p.storeRow(fields)
	return why
}
