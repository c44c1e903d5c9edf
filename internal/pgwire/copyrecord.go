package pgwire

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/schema"
)

// endMark is a line that may end the data.
const endMark = `\.`

// cutLine is a bufio.SplitFunc for text and CSV. A line goes on past an end that is escaped or in quotes.
func (r *copyReader) cutLine(data []byte, atEnd bool) (advance int, line []byte, _ error) {
	for i := r.scanned; i < len(data); i++ {
		switch b := data[i]; {
		case !r.csv && b == '\\', r.inQuotes && b == r.escape && b != r.quote:
			if i++; i == len(data) && !atEnd {
				r.scanned = i - 1
				return 0, nil, nil
			}
		case r.csv && b == r.quote:
			r.inQuotes = !r.inQuotes
		case b == '\n' && !r.inQuotes:
			r.scanned = 0
			return i + 1, bytes.TrimSuffix(data[:i], []byte("\r")), nil
		case b == '\r' && !r.inQuotes && (r.lines == 0 || r.bareReturns):
			if i+1 == len(data) && !atEnd {
				r.scanned = i
				return 0, nil, nil
			}
			if r.bareReturns = !bytes.HasPrefix(data[i+1:], []byte("\n")); r.bareReturns {
				r.scanned = 0
				return i + 1, data[:i], nil
			}
		}
	}
	if r.scanned = len(data); !atEnd || len(data) == 0 {
		return 0, nil, nil
	}
	r.scanned, r.inQuotes = 0, false
	return len(data), data, nil
}

// cutTuple is a bufio.SplitFunc for binary, whose first token is the header.
func (r *copyReader) cutTuple(data []byte, atEnd bool) (advance int, tuple []byte, _ error) {
	var rest []byte
	fields, whole := 0, false
	switch header := len(binarySignature) + 4; {
	case !r.begun && len(data) >= header:
		// A flag in the upper half changes the layout.
		if !bytes.HasPrefix(data, []byte(binarySignature+"\x00\x00")) {
			return 0, nil, refusal(badCopyFormat, "nothing was stored: the data does not begin as a binary COPY does")
		}
		fields, rest, whole = 1, data[header:], true
	case r.begun && len(data) >= 2:
		if fields, rest, whole = int(int16(order.Uint16(data))), data[2:], true; fields != -1 && fields != len(r.types) {
			return 0, nil, refusal(badCopyFormat, "nothing was stored: row %d has %d values for %d columns", r.lines+1, fields, len(r.types))
		}
	}
	for ; fields > 0 && whole; fields-- {
		_, rest, whole = cutField(rest)
	}
	switch {
	case whole:
		return len(data) - len(rest), data[:len(data)-len(rest)], nil
	case atEnd && len(data) > 0:
		return 0, nil, refusal(badCopyFormat, "nothing was stored: the data ends inside row %d", r.lines+1)
	default:
		return 0, nil, nil
	}
}

// split fills r.fields.
func (r *copyReader) split(raw []byte) error {
	r.fields.reset()
	switch {
	case r.binary:
		for rest := raw[2:]; len(rest) > 0; {
			var field []byte
			field, rest, _ = cutField(rest) // cutTuple found it whole
			r.fields.values = append(r.fields.values, field)
		}
		return nil
	case r.csv:
		return r.splitCSV(raw)
	default:
		r.splitText(raw)
		return nil
	}
}

func (r *copyReader) splitText(line []byte) {
	for i := 0; i <= len(line) && len(r.fields.values) <= schema.MaxColumns; i++ {
		start, text := i, r.fields.text
		for ; i < len(line) && line[i] != r.delimiter; i++ {
			if line[i] != '\\' || i+1 == len(line) {
				text = append(text, line[i])
				continue
			}
			b, length := unescape(line[i+1:])
			text, i = append(text, b), i+length
		}
		if string(line[start:i]) == r.null {
			r.fields.addNull()
		} else {
			r.fields.add(text)
		}
	}
}

// unescape reads what follows a backslash: a control's letter, octal digits, x and hexadecimal ones, or any other byte.
func unescape(text []byte) (b byte, length int) {
	if i := strings.IndexByte(controlLetters, text[0]); i >= 0 {
		return controls[i], 1
	}
	first, base := 0, 8
	if text[0] == 'x' {
		first, base = 1, 16
	}
	for length = min(len(text), 3); length > first; length-- {
		if n, err := strconv.ParseUint(string(text[first:length]), base, 16); err == nil {
			return byte(n), length
		}
	}
	return text[0], 1
}

var errOpenQuote = errors.New("a quote never closes")

func (r *copyReader) splitCSV(line []byte) error {
	for i := 0; i <= len(line) && len(r.fields.values) <= schema.MaxColumns; i++ {
		text, inQuotes, quoted := r.fields.text, false, false
		for ; i < len(line) && (inQuotes || line[i] != r.delimiter); i++ {
			switch b := line[i]; {
			case inQuotes && b == r.escape && i+1 < len(line) && (line[i+1] == r.quote || line[i+1] == r.escape):
				i++
				text = append(text, line[i])
			case b == r.quote:
				inQuotes, quoted = !inQuotes, true
			default:
				text = append(text, b)
			}
		}
		column := min(len(r.fields.values), len(r.types)-1)
		switch spellsNull := string(text[len(r.fields.text):]) == r.null; {
		case inQuotes:
			return errOpenQuote
		case spellsNull && (quoted && r.nullable[column] || !quoted && !r.notNullable[column]):
			r.fields.addNull()
		default:
			r.fields.add(text)
		}
	}
	return nil
}
