package decode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/fault"
)

// Place is what Follow has learned of a text so far. The zero Place is the start. Store its JSON form with the
// offset, and reading can go on from there without the text before it, even after the columns have changed.
type Place struct {
	// Lines counts those that have gone by.
	Lines int64 `json:"lines,omitempty"`
	// Encoding is set by a byte-order mark.
	Encoding string `json:"encoding,omitempty"`
	// LineEnd is set once any text has been used.
	LineEnd byte `json:"line_end,omitempty"`
	// Layout has the header, delimiter and conventions of CSV.
	Layout   string `json:"layout,omitempty"`
	InArray  bool   `json:"in_array,omitempty"`
	Overlong bool   `json:"overlong,omitempty"`
}

// Ending says what is known of the text after that given to Follow.
type Ending uint8

const (
	// Growing text goes on. A line waits for its end, and a record of several lines for proof that it is whole.
	Growing Ending = iota
	// Idle text has not grown for a while. A record ends with its last whole line, or with the bracket that closes its JSON.
	Idle
	// Closed text has ended, and all of it is used.
	Closed
)

// Follow decodes the whole records at the start of some text, as Decode would, and returns how many bytes they take.
// The next call is given the text from there on, and the place that this one has moved. The text is not compressed, and its
// format is one for which Options.IsText holds. A few MiB of it are decoded on several cores.
//
// After an error the place is as it was, and the blocks are unusable. One of fault.BadData or fault.TooLarge that is not
// emit's is about the input as a whole, such as a header that names no column.
func (d *Decoder) Follow(ctx context.Context, place *Place, raw []byte, ending Ending, emit func(Block) error) (used int, err error) {
	moved, mark := *place, 0
	if moved.LineEnd == 0 {
		moved.Encoding, mark = markOf(raw)
	}
	raw = raw[mark:]
	text, named := raw, encodingOf(cmp.Or(moved.Encoding, d.options.Encoding))
	if named != nil {
		if text, err = named.NewDecoder().Bytes(raw); err != nil {
			return 0, err
		}
		if ending != Closed { // half a character, which may yet be the LF after a CR
			text = bytes.TrimSuffix(text, []byte("\uFFFD"))
		}
	}
	if head := text[:min(len(text), headBytes)]; moved.LineEnd == 0 {
		if err := refuseBinary(head); err != nil {
			return 0, err
		}
		moved.LineEnd = lineEndOf(head)
	}
	if whole, ending := d.wholeLines(text, moved.LineEnd, ending); len(whole) > 0 || ending == Closed {
		used, err = d.followText(ctx, &moved, whole, ending, emit)
	}
	if err == nil && ending == Idle && d.closesJSON(text[used:], &moved) {
		var more int
		more, err = d.followText(ctx, &moved, text[used:], Idle, emit)
		used += more
	}
	if err != nil || used == 0 && ending != Closed {
		return 0, err
	}
	*place = moved
	if named != nil {
		used = encodedLength(named, raw, text[:used])
	}
	return mark + used, nil
}

func markOf(raw []byte) (encoding string, length int) {
	for encoding, mark := range map[string]string{"utf-8": byteOrderMark, "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff"} {
		if bytes.HasPrefix(raw, []byte(mark)) {
			return encoding, len(mark)
		}
	}
	return "", 0
}

// encodedLength returns how much of raw a prefix of its text came from.
func encodedLength(named encoding.Encoding, raw, prefix []byte) int {
	_, length, err := named.NewDecoder().Transform(prefix, raw, true)
	if !errors.Is(err, transform.ErrShortDst) {
		return len(raw)
	}
	return length
}

// wholeLines leaves out a last line that has no end yet, unless it is already too long. A writer that stopped inside a
// line has more to say, however long it has been idle, unless that line starts another record.
func (d *Decoder) wholeLines(text []byte, lineEnd byte, ending Ending) ([]byte, Ending) {
	end := bytes.LastIndexByte(text, lineEnd) + 1
	switch rest := text[end:]; {
	case ending == Closed, len(rest) == 0:
		return text, ending
	case len(rest) > MaxRecordBytes:
		return text, Growing
	case d.recordStart != nil && d.recordStart.Match(rest):
		return text[:end], ending
	default:
		return text[:end], Growing
	}
}

// closesJSON reports whether the rest of a text needs no line end to prove it whole. Most programs write JSON without one.
func (d *Decoder) closesJSON(rest []byte, place *Place) bool {
	rest = bytes.TrimSpace(rest)
	if d.options.Format == formatCSV || d.isFramed() || place.Overlong || len(rest) == 0 || rest[len(rest)-1] != '}' && rest[len(rest)-1] != ']' {
		return false
	}
	if place.InArray {
		rest = append([]byte{'['}, bytes.TrimPrefix(rest, []byte{','})...)
	}
	_, err := jsontext.Whole(rest)
	return err == nil
}

func (d *Decoder) followText(ctx context.Context, place *Place, text []byte, ending Ending, emit func(Block) error) (used int, err error) {
	pipe := pipeline{ctx: ctx, emit: emit, dialect: dialect{lineEnd: place.LineEnd, unclosed: ending != Closed},
		line: place.Lines + 1, inArray: place.InArray, followed: true, growing: ending == Growing}
	if place.Overlong {
		pipe.skipped = MaxRecordBytes
	}
	records := text
	if d.options.Format == formatCSV {
		if records, err = d.followCSV(&pipe, place, text, ending); err != nil || pipe.csv == nil {
			return 0, err
		}
	}
	reader, first := textReader{source: bytes.NewReader(records)}, d.newPiece()
	first.buffer = slices.Grow(first.buffer[:0], min(len(records)+1, d.pieceBytes))
	first.buffer, _ = reader.fill(first.buffer, d.pieceBytes) // memory cannot fail
	if err := pipe.run(&reader, first); err != nil {
		return 0, err
	}
	place.Lines, place.InArray, place.Overlong = pipe.line-1, pipe.inArray, pipe.skipped > 0
	return len(text) - len(pipe.left), nil
}

// followCSV gives the pipeline its layout, unless that needs more text, and returns the text after any header.
func (d *Decoder) followCSV(pipe *pipeline, place *Place, text []byte, ending Ending) (records []byte, err error) {
	head, whole := text[:min(len(text), headBytes)], len(text) <= headBytes
	switch {
	case place.Layout != "":
		pipe.csv, err = d.resumeLayout(place, head, whole)
	case ending != Closed && whole && len(evenestHead(head, whole, &d.options).rows) == 0:
		return nil, nil
	default:
		probe := d.newPiece()
		defer probe.release()
		err = pipe.readHeader(probe, head, whole)
		if pipe.csv == nil && ending == Growing && whole && fault.Is(err, fault.BadData) { // these may be titles
			return nil, nil
		}
		if err == nil {
			text = text[pipe.csv.start:]
		}
	}
	if err != nil {
		return nil, err
	}
	place.Layout = d.keepDialect(pipe.csv).spell()
	return text, nil
}

// resumeLayout lays out text as if it came straight after the header.
func (d *Decoder) resumeLayout(place *Place, head []byte, whole bool) (*csvLayout, error) {
	var kept keptDialect
	if err := json.Unmarshal([]byte(place.Layout), &kept); err != nil {
		return nil, fault.New(fault.Damaged, "the stored layout of the CSV cannot be read: %v", err)
	}
	probe := &Decoder{declared: d.declared, options: d.options, readers: d.readers, fields: d.fields, kept: &kept}
	probe.options.Delimiter, probe.options.Header = cmp.Or(d.options.Delimiter, kept.Options["delimiter"]), new(kept.Header != "")
	if kept.Notation == cell.LikelyPoint && probe.options.Delimiter != ";" { // it may have had no evidence
		kept.Notation = cell.Unsure
	}
	return probe.newPiece().findLayout(slices.Concat([]byte(kept.Header), []byte{place.LineEnd}, head), whole, place.LineEnd)
}
