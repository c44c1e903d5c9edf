package decode

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// SampleBytes is about how much of an input's values inference looks at.
const SampleBytes = 8 << 20

// mostReplayBytes bounds the memory that holds a sample, however few values are in it.
const mostReplayBytes = 64 << 20

var errSampled = errors.New("the sample is complete")

// Infer proposes columns for an input. The replay gives the bytes of body from the start, and must be closed.
func Infer(ctx context.Context, body io.Reader, options Options) (declared []schema.Column, replay io.ReadCloser, err error) {
	if options, err = options.checked(); err != nil {
		return nil, nil, err
	}
	if options.Format == formatParquet {
		return inferParquet(ctx, body, &options)
	}
	s := &sampler{notation: options.notation()}
	if s.clock, err = cell.NewClock(options.TimeFormat, options.TimeZone); err != nil {
		return nil, nil, err
	}
	recorded := &recorder{source: body}
	switch options.Format {
	case formatCombined:
		declared = accessColumns()
	case formatAvro:
		if declared, err = avroColumns(ctx, recorded, options); err == nil && len(declared) == 0 {
			err = s.sampleRecords(ctx, recorded.again(recorded), options)
		}
	case formatCSV:
		err = s.sampleCSV(ctx, recorded, options)
	default:
		err = s.sampleRecords(ctx, recorded, options)
	}
	if err != nil && !errors.Is(err, errSampled) {
		return nil, nil, err
	}
	if declared = usable(append(declared, s.columns()...)); len(declared) == 0 {
		return nil, nil, s.nothingFound()
	}
	return declared, io.NopCloser(recorded.again(body)), nil
}

// recorder keeps what is read through it.
type recorder struct {
	source io.Reader
	seen   []byte
	ended  bool
}

func (r *recorder) Read(buffer []byte) (int, error) {
	if len(r.seen) >= mostReplayBytes {
		return 0, errSampled
	}
	n, err := r.source.Read(buffer)
	r.seen, r.ended = append(r.seen, buffer[:n]...), errors.Is(err, io.EOF)
	return n, err
}

// again reads what was recorded, and then the rest.
func (r *recorder) again(rest io.Reader) io.Reader {
	if r.ended {
		return bytes.NewReader(r.seen)
	}
	return io.MultiReader(bytes.NewReader(r.seen), rest)
}

// sampler gathers what the fields of an input look like.
type sampler struct {
	notation cell.Notation
	clock    cell.Clock
	names    []string
	shapes   []*shape
	bytes    int
	reject   *Reject // the first
}

// sample decodes the start of an input, and shows each block to observe.
func (s *sampler) sample(ctx context.Context, body io.Reader, declared []schema.Column, options Options, observe func(Block)) error {
	d, err := New(declared, options)
	if err != nil {
		return err
	}
	return d.Decode(ctx, body, func(block Block) error {
		if s.reject == nil && len(block.Rejects) > 0 {
			s.reject = &Reject{Line: block.Rejects[0].Line, Cause: block.Rejects[0].Cause}
		}
		observe(block)
		if s.bytes += block.Rows.Size() + 64*len(block.Rejects); s.bytes >= SampleBytes {
			return errSampled
		}
		return nil
	})
}

// sampleRecords decodes into no columns, which leaves every record whole and valid in _extra.
func (s *sampler) sampleRecords(ctx context.Context, body io.Reader, options Options) error {
	bySpelling, byKey := map[string]*shape{}, map[string]*shape{}
	shapeOf := func(name string) *shape {
		key := schema.NameKey(name)
		if byKey[key] == nil && len(s.shapes) < schema.MaxColumns {
			byKey[key] = s.add(name)
		}
		return byKey[key]
	}
	if options.Format == formatRegex {
		pattern, err := compilePattern(options.Pattern)
		if err != nil {
			return err
		}
		for _, name := range groupNames(pattern) {
			shapeOf(name)
		}
	}
	isLog := options.Format == formatRegex || options.Format == formatLogfmt
	var text []byte
	return s.sample(ctx, body, nil, options, func(block Block) {
		records := block.Rows.Columns[0]
		for row := range records.Len() {
			for items := jsontext.ItemsOf(records.String(row)); items.Next(); {
				found, known := bySpelling[string(items.Name)]
				if !known {
					text, _, _ = jsontext.Unquote(text[:0], items.Name, 0)
					found = shapeOf(string(text))
					bySpelling[string(items.Name)] = found
				}
				if found != nil && isLog {
					text, _, _ = jsontext.Unquote(text[:0], items.Value, 0)
					found.observeText(s, bytes.TrimSpace(text))
				} else if found != nil {
					found.observeJSON(s, items.Value, 0)
				}
			}
		}
	})
}

// sampleCSV finds the names, and then decodes every field as text.
func (s *sampler) sampleCSV(ctx context.Context, recorded *recorder, options Options) error {
	in, err := openInput(ctx, recorded, &options)
	if err != nil {
		return err
	}
	defer in.Close()
	reader := textReader{source: in}
	text, err := reader.head(nil, headBytes, options.Encoding)
	if err != nil {
		return err
	}
	head := evenestHead(text, reader.ended, &options)
	if len(head.rows) == 0 {
		return nil
	}
	names, hasHeader := s.namesIn(&head, options.Header)
	if !utf8.ValidString(strings.Join(names, ",")) {
		return headerNotUTF8()
	}
	var declared []schema.Column
	for _, name := range names[:min(len(names), schema.MaxColumns)] {
		s.add(name)
		declared = append(declared, schema.Column{Name: name, Type: schema.Of(schema.Text)})
	}
	if len(declared) == 0 {
		return nil
	}
	s.keepEmptyText(head.rows)
	options.Header, options.Delimiter = &hasHeader, string(head.delimiter)
	return s.sample(ctx, recorded.again(recorded), declared, options, func(block Block) {
		for i, found := range s.shapes {
			for row, values := 0, block.Rows.Columns[i]; row < values.Len(); row++ {
				found.observeText(s, values.String(row))
			}
		}
	})
}

// namesIn finds the header below any titles, or makes names up if the first row is like the rest.
func (s *sampler) namesIn(head *csvHead, header *bool) (names []string, hasHeader bool) {
	width, _ := head.usual(filledWidth)
	at := slices.IndexFunc(head.rows, func(row csvRow) bool { return filledWidth(row.fields) >= width && !row.isComment() })
	if at < 0 || head.rows[at].hasValues(s) { // the header may be narrower than rows that overflow
		at = slices.IndexFunc(head.rows, func(row csvRow) bool { return filledWidth(row.fields) >= min(width, 2) && !row.isComment() })
	}
	rows := head.rows[max(at, 0):]
	if header != nil && *header || header == nil && s.isHeader(rows) {
		_, names = rows[0].names()
		return names[:filledWidth(rows[0].fields)], true
	}
	usualFields, _ := head.usual(func(fields []csvField) int { return len(fields) })
	for _, row := range rows {
		if len(row.fields) == usualFields {
			width = max(width, filledWidth(row.fields))
		}
	}
	for position := range width {
		names = append(names, positionalName(position))
	}
	return names, false
}

// isHeader reports whether the first row has text above values, or else has no value like those below it.
func (s *sampler) isHeader(rows []csvRow) bool {
	alike := false
	for position, f := range rows[0].fields {
		var below cell.Look
		for _, row := range rows[1:] {
			if position < len(row.fields) {
				below |= s.lookOf(row.fields[position].text)
			}
		}
		first := s.lookOf(f.text)
		together := (below | first).Kind()
		if below.Kind() != schema.Text && together == schema.Text {
			return true
		}
		alike = alike || first.Kind() != schema.Text && together != schema.Text
	}
	return !alike
}

func (s *sampler) add(name string) *shape {
	found := &shape{mayBeEpoch: timeName.MatchString(name)}
	s.names, s.shapes = append(s.names, name), append(s.shapes, found)
	return found
}

func (s *sampler) columns() []schema.Column {
	columns := make([]schema.Column, len(s.names))
	for i, name := range s.names {
		columns[i] = schema.Column{Name: name, Type: s.shapes[i].columnType()}
	}
	return columns
}

func (s *sampler) nothingFound() error {
	if s.reject != nil {
		return fault.New(fault.BadData, "no columns can be inferred: line %d: %s", s.reject.Line, s.reject.Cause).
			WithHint("check the format, or declare the stream with CREATE STREAM")
	}
	return fault.New(fault.BadData, "no columns can be inferred from input without named fields").
		WithHint("declare the stream with CREATE STREAM")
}

// usable renames columns whose names are reserved, and leaves to _extra the fields that can name none.
func usable(found []schema.Column) []schema.Column {
	taken := map[string]int{}
	found = slices.DeleteFunc(found, func(column schema.Column) bool {
		key := schema.NameKey(column.Name)
		taken[key]++
		return taken[key] > 1 || schema.CheckName(column.Name) != nil
	})
	found = found[:min(len(found), schema.MaxColumns)]
	for i, column := range found {
		if schema.Check(found[i:i+1]) != nil {
			found[i].Name, found[i].Field = freeName("source_"+strings.TrimPrefix(column.Name, "_"), taken), column.Name
		}
	}
	return found
}

// keepEmptyText makes a column text if it has "" among bare numbers. A writer that does not quote
// everything means empty text by that, which no other type could keep apart from NULL.
func (s *sampler) keepEmptyText(rows []csvRow) {
	for position, found := range s.shapes {
		var empty, bare bool
		for _, row := range rows {
			if position < len(row.fields) {
				f := row.fields[position]
				empty = empty || f.quoted && len(f.text) == 0
				bare = bare || !f.quoted && s.lookOf(f.text).Kind() != schema.Text
			}
		}
		if empty && bare {
			found.scalars |= cell.LooksText
		}
	}
}
