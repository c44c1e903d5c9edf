package decode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/decode/avrojson"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/registry"
	"github.com/freshetdb/freshet/internal/schema"
)

const (
	// mostAvroBytes bounds a record of an input as JSON. Past MaxRecordBytes it is rejected alone, but past this its end is not sought.
	mostAvroBytes = 2 * MaxRecordBytes
	// mostAvroGrowth times Options.MaxBytes bounds all that JSON, since one byte can stand for a long name.
	mostAvroGrowth = 32
)

// decodeAvro spells each record as a line of JSON and decodes those, as decodeParquet does.
func (d *Decoder) decodeAvro(ctx context.Context, in io.Reader, emit func(Block) error) error {
	lines, err := d.openAvro(ctx, in)
	if err != nil {
		return err
	}
	defer lines.Close()
	return d.decodeText(ctx, lines, "", emit)
}

// avroLines reads a container file, or records end to end, as lines of JSON.
type avroLines struct {
	ctx      context.Context
	maxBytes int64
	avroMessages
	// container is nil for records end to end, which come from sequence.
	container *avrojson.Container
	sequence  textReader
	// data is the part of a block or of buffer that has not been spelled, and queued is how many records such a block has left.
	data, buffer []byte
	queued       int64

	// latest is the schema of the last record, or of the container.
	latest                            *avrojson.Schema
	records, blockBytes, spelledBytes int64
	served                            int
}

func (d *Decoder) openAvro(ctx context.Context, in io.Reader) (*avroLines, error) {
	source := bufio.NewReader(in)
	a := &avroLines{ctx: ctx, maxBytes: d.options.MaxBytes, avroMessages: d.newAvroMessages(), sequence: textReader{source: source}, latest: d.schemas.given}
	magic, err := source.Peek(len(avrojson.Magic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case string(magic) == avrojson.Magic:
		if a.container, err = avrojson.OpenContainer(source); err != nil {
			return nil, err
		}
		a.latest = a.container.Schema
	case len(magic) > 0 && d.schemas == avroSchemas{}:
		return nil, fault.New(fault.BadData, "the input is not an Avro container file").
			WithHint("set schema for bare records, or registry for messages that start with the id of their schema")
	}
	return a, nil
}

func (d *Decoder) newAvroMessages() avroMessages {
	return avroMessages{schemas: d.schemas, speller: avrojson.NewSpeller(d.declared)}
}

func (a *avroLines) Close() {
	if a.container != nil {
		a.container.Close()
	}
}

func (a *avroLines) Read(buffer []byte) (int, error) {
	if a.served == len(a.spelled) {
		a.spelled, a.served = a.spelled[:0], 0
		err := a.ctx.Err()
		for err == nil && len(a.spelled) < 64<<10 {
			err = a.spellNext()
		}
		if err != nil && (len(a.spelled) == 0 || !errors.Is(err, io.EOF)) {
			return 0, err
		}
		if a.spelledBytes += int64(len(a.spelled)); a.maxBytes > 0 && a.spelledBytes/mostAvroGrowth > a.maxBytes {
			return 0, tooLarge(a.maxBytes)
		}
	}
	n := copy(buffer, a.spelled[a.served:])
	a.served += n
	return n, nil
}

// spellNext appends a line, or returns io.EOF.
func (a *avroLines) spellNext() (err error) {
	if a.container != nil {
		err = a.spellContained()
	} else {
		err = a.spellLoose()
	}
	if err == nil {
		a.spelled, a.records = append(a.spelled, '\n'), a.records+1
	}
	return err
}

func (a *avroLines) spellContained() (err error) {
	for a.queued == 0 {
		if len(a.data) > 0 {
			return fault.New(fault.BadData, "the Avro file is damaged: a block goes on after its last record, number %d", a.records)
		}
		if a.data, a.queued, err = a.container.Next(); err != nil {
			return err
		}
		if a.blockBytes += int64(len(a.data)); a.maxBytes > 0 && a.blockBytes > a.maxBytes {
			return tooLarge(a.maxBytes)
		}
	}
	a.queued--
	a.spelled, a.data, err = a.speller.Spell(a.spelled, a.latest, a.data, mostAvroBytes)
	return a.explain(err)
}

// spellLoose reads more for as long as the record seems cut off.
func (a *avroLines) spellLoose() error {
	for len(a.data) < registry.HeaderBytes && !a.sequence.ended {
		if err := a.refill(); err != nil {
			return err
		}
	}
	if len(a.data) == 0 {
		return io.EOF
	}
	for {
		found, record, err := a.open(a.ctx, a.data)
		if err != nil {
			return err
		}
		if found.why != nil {
			return fault.New(fault.BadData, "record %d: %s", a.records+1, found.why.cause)
		}
		var rest []byte
		switch a.spelled, rest, err = a.speller.Spell(a.spelled, found.schema, record, mostAvroBytes); {
		case err == nil && len(rest) == len(a.data):
			return fault.New(fault.BadData, "the records of the Avro schema are empty, and the input is not")
		case !errors.Is(err, avrojson.ErrCut) || a.sequence.ended:
			a.data, a.latest = rest, found.schema
			return a.explain(err)
		case len(a.data) > mostAvroBytes:
			return a.explain(avrojson.ErrLong)
		}
		if err := a.refill(); err != nil {
			return err
		}
	}
}

// refill doubles what is unspelled, so that the cost of trying a long record again and again stays linear.
func (a *avroLines) refill() (err error) {
	a.buffer = append(a.buffer[:0], a.data...)
	a.buffer, err = a.sequence.fill(a.buffer, max(2*len(a.buffer), 64<<10))
	a.data = a.buffer
	return err
}

// explain refuses the input, since the record after one that cannot be read cannot be found.
func (a *avroLines) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, avrojson.ErrLong):
		return fault.New(fault.TooLarge, "Avro record %d is longer than %d MiB as JSON, or is damaged", a.records+1, mostAvroBytes>>20)
	case errors.Is(err, avrojson.ErrDeep):
		return fault.New(fault.TooLarge, "Avro record %d %v", a.records+1, err)
	default:
		return fault.New(fault.BadData, "Avro record %d %v", a.records+1, err)
	}
}

// avroColumns returns the fields of the input's schema or, with a registry, of all the schemas in a sample.
func avroColumns(ctx context.Context, body io.Reader, options Options) (columns []schema.Column, err error) {
	d, err := New(nil, options)
	if err != nil {
		return nil, err
	}
	in, err := openInput(ctx, body, &d.options)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	lines, err := d.openAvro(ctx, in)
	if err != nil {
		return nil, err
	}
	defer lines.Close()
	if lines.latest != nil {
		return withColumns(nil, lines.latest.Columns()), nil
	}
	seen := map[*avrojson.Schema]bool{}
	for size := 0; size < SampleBytes && len(seen) < mostParsedSchemas; size += len(lines.spelled) {
		lines.spelled = lines.spelled[:0]
		if err := lines.spellNext(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return columns, err
		}
		if !seen[lines.latest] {
			seen[lines.latest], columns = true, withColumns(columns, lines.latest.Columns())
		}
	}
	return columns, nil
}

// withColumns adds the columns that are new, and widens the others.
func withColumns(columns, more []schema.Column) []schema.Column {
	for _, column := range more {
		if i := slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == column.Name }); i >= 0 {
			columns[i].Type = avrojson.Common(columns[i].Type, column.Type)
		} else if len(columns) < schema.MaxColumns {
			columns = append(columns, column)
		}
	}
	return columns
}
