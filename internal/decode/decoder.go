// Package decode turns JSON, CSV, logs, Parquet and Avro into batches of a stream's rows.
//
// A value is stored exactly or its row is rejected, alone and with the cause. JSON and CSV each have a
// quick reader, which converts values as it meets them and gives up on anything odd, and a careful one,
// which defines what is right and explains what is wrong. docs/formats.md has the rules.
package decode

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// Limits on input.
const (
	// MaxRecordBytes bounds a record. A longer one is rejected, and only KeptPrefixBytes of it are kept.
	MaxRecordBytes  = 16 << 20
	KeptPrefixBytes = 64 << 10
	// MaxLineBytes is how far the end of such a record is sought before the whole input is refused.
	MaxLineBytes = 64 << 20
	// MaxDepth bounds the nesting of JSON, the record itself included. A deeper record is rejected.
	MaxDepth = jsontext.MaxDepth
	// MaxWindowBytes bounds the memory that zstd input may ask for. Input that asks for more is refused.
	MaxWindowBytes = 64 << 20
	// MaxFields bounds the fields of a CSV header, past which the input is refused, and of a line of logfmt.
	MaxFields = 10_000
	// MaxPatternSteps bounds pattern and record_start, both as text and once compiled.
	MaxPatternSteps = 4096
)

// Block is a run of an input's rows. It is valid only until the function that receives it returns.
type Block struct {
	// Rows has the columns schema.WithExtra(declared).
	Rows    *batch.Batch
	Rejects []Reject
}

// Decoder reads inputs for one set of columns and options. It is safe for concurrent use.
type Decoder struct {
	declared []schema.Column
	options  Options
	readers  []cell.Reader
	fields   *field
	// These are nil or empty unless the options ask for them.
	log         logFormat
	recordStart *regexp.Regexp
	encoding    encoding.Encoding
	schemas     avroSchemas
	// kept is set when the input is a reject.
	kept *keptDialect
	// pieceBytes is how much text one worker takes at a time.
	pieceBytes int
	pieces     sync.Pool
	plans      sync.Map // the names of attributes to *messagePlan
}

// New returns a decoder, which is worth keeping: it reuses its memory and what it learns of key order.
func New(declared []schema.Column, options Options) (*Decoder, error) {
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	if err := CheckColumns(declared); err != nil {
		return nil, err
	}
	d := &Decoder{declared: slices.Clone(declared), options: options, fields: fieldsOf(declared), pieceBytes: usualPieceBytes}
	for _, column := range declared {
		clock, err := cell.NewClock(cmp.Or(column.TimeFormat, options.TimeFormat), cmp.Or(column.TimeZone, options.TimeZone))
		if err != nil {
			return nil, err
		}
		d.readers = append(d.readers, cell.NewReader(column.Type, options.notation(), clock))
	}
	if options.RecordStart != "" {
		if d.recordStart, err = compileExpression("record_start", "", options.RecordStart); err != nil {
			return nil, err
		}
	}
	if d.log, err = d.newLogFormat(); err != nil {
		return nil, err
	}
	if d.schemas, err = options.avroSchemas(); err != nil {
		return nil, err
	}
	d.encoding = encodingOf(options.Encoding)
	return d, nil
}

// CheckColumns refuses columns whose field, time_format or time_zone makes no sense.
func CheckColumns(declared []schema.Column) error {
	for _, column := range declared {
		if path := strings.Split(column.Field, "."); column.Field != "" && (slices.Contains(path, "") || len(path) > MaxDepth || path[0] == "$") {
			return fault.New(fault.Invalid, "column %s: %.80q is not a field", column.Name, column.Field).
				WithHint("a field is up to %d names joined by dots, such as 'meta.at'; to reach into an array, store it as JSON", MaxDepth)
		}
		if column.TimeFormat == "" && column.TimeZone == "" {
			continue
		}
		if inner := column.Type.Innermost(); !holdsDates(inner.Kind) && inner.Kind != schema.Time {
			return fault.New(fault.Invalid, "column %s is %s, so it takes no time_format or time_zone", column.Name, column.Type)
		}
		if _, err := cell.NewClock(column.TimeFormat, column.TimeZone); err != nil {
			named := fault.From(err)
			named.Message = "column " + column.Name + ": " + named.Message
			return named
		}
	}
	return nil
}

func holdsDates(kind schema.Kind) bool {
	return kind == schema.Date || kind == schema.Timestamp || kind == schema.TimestampTZ
}

// Decode hands the input's blocks to emit, in order and one at a time, but perhaps while the body is being read. After an error the
// whole input is unusable, the blocks already handed over included. An error of emit is returned as it is.
func (d *Decoder) Decode(ctx context.Context, body io.Reader, emit func(Block) error) error {
	in, err := openInput(ctx, body, &d.options)
	if err != nil {
		return err
	}
	defer in.Close()
	switch d.options.Format {
	case formatParquet:
		return d.decodeParquet(ctx, in, emit)
	case formatAvro:
		return d.decodeAvro(ctx, in, emit)
	default:
		return d.decodeText(ctx, in, d.options.Encoding, emit)
	}
}
