package pgwire

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/spreadsheet"
	"github.com/freshetdb/freshet/internal/syntax"
)

func (s *session) copyOutAction(c *syntax.CopyOut) (*action, error) {
	format, err := readCopyFormat(c.Options, copyOutOptions)
	if err != nil {
		return nil, err
	}
	inner, err := s.routeInner(c.Body)
	if err != nil {
		return nil, err
	}
	start := func(ctx context.Context, params []duck.Param) (outcome, error) {
		p := &portal{statement: &statement{action: inner}, params: params, weight: s.starting}
		defer s.dropPortal(p)
		if err := s.startPortal(ctx, p); err != nil {
			return outcome{}, err
		}
		count, err := s.copyOut(ctx, p, format)
		return outcome{tag: "COPY " + strconv.FormatInt(count, 10)}, err
	}
	return &action{verb: "COPY", parameters: inner.parameters, start: start}, nil
}

// copyOut sends each row in a message of its own, as drivers expect.
func (s *session) copyOut(ctx context.Context, p *portal, format *copyFormat) (count int64, err error) {
	var names []string
	var header [][]byte
	for _, column := range p.rows.columns() {
		names, header = append(names, column.Name), append(header, []byte(column.Name))
	}
	lines := lineWriter{copyFormat: format, session: s}
	if lines.quoted, err = picked(format.forceQuote, names); err != nil {
		return 0, err
	}
	overall, each := format.codes(len(names))
	s.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if format.binary {
		count, err = s.copyOutBinary(ctx, p)
	} else {
		if format.header {
			titles := lineWriter{copyFormat: format, session: s, quoted: make([]bool, len(names))}
			err = titles.write(header, slices.Repeat([]pgtypes.Type{pgtypes.Text}, len(names)))
		}
		if err == nil {
			count, _, err = s.pump(ctx, p, 0, func(row [][]byte) error { return lines.write(row, p.types) })
		}
	}
	if err == nil {
		s.send(&pgproto3.CopyDone{})
	}
	return count, shifted(err, -1)
}

func (s *session) copyOutBinary(ctx context.Context, p *portal) (int64, error) {
	// The header, with no flags and no extension, shares the first message.
	header, formats := binarySignature+strings.Repeat("\x00", 8), []int16{pgproto3.BinaryFormat}
	count, _, err := s.pump(ctx, p, 0, func(row [][]byte) error {
		start := s.open('d')
		s.out, header = append(s.out, header...), ""
		return s.sealRow(start, s.appendFields(row, p.types, formats))
	})
	if err == nil {
		s.send(&pgproto3.CopyData{Data: []byte(header + "\xff\xff")})
	}
	return count, err
}

// lineWriter sends rows as text or CSV.
type lineWriter struct {
	*copyFormat
	*session
	quoted []bool
	field  []byte
}

func (w *lineWriter) write(row [][]byte, types []pgtypes.Type) (err error) {
	start := w.open('d')
	for i, value := range row {
		if i > 0 {
			w.out = append(w.out, w.delimiter)
		}
		if value == nil {
			w.out = append(w.out, w.null...)
			continue
		}
		if w.field, err = w.codec.appendText(w.field[:0], &types[i], value); err != nil {
			break
		}
		if !w.csv {
			w.out = w.appendEscaped(w.out, w.field)
			continue
		}
		if w.escapeFormulas && types[i].OID == pgtypes.Text.OID && spreadsheet.IsFormula(w.field) {
			w.field = slices.Insert(w.field, 0, '\'')
		}
		if w.quoted[i] || w.needsQuotes(w.field) {
			w.out = appendQuoted(w.out, w.field, w.quote, w.escape)
		} else {
			w.out = append(w.out, w.field...)
		}
	}
	w.out = append(w.out, '\n')
	return w.sealRow(start, err)
}

func (w *lineWriter) needsQuotes(field []byte) bool {
	for _, b := range field {
		if b == w.delimiter || b == w.quote || b == '\n' || b == '\r' {
			return true
		}
	}
	// Some spreadsheets start a new cell at a semicolon or a tab.
	return string(field) == w.null || string(field) == endMark || w.escapeFormulas && bytes.ContainsAny(field, ";\t")
}

// controls are the characters that text spells with a backslash and the letter at the same place in controlLetters.
const (
	controls       = "\b\t\n\v\f\r"
	controlLetters = "btnvfr"
)

func (w *lineWriter) appendEscaped(out, field []byte) []byte {
	if len(field) > 0 && string(field) == w.null && field[0] != '\\' { // which must not be read back as NULL
		out, field = fmt.Appendf(out, `\%03o`, field[0]), field[1:]
	}
	for _, b := range field {
		switch {
		case b >= '\b' && b <= '\r':
			out = append(out, '\\', controlLetters[b-'\b'])
		case b == '\\' || b == w.delimiter:
			out = append(out, '\\', b)
		default:
			out = append(out, b)
		}
	}
	return out
}
