package decode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// Attribute is something known of each message besides its value, such as its offset. It fills the columns that have
// its name or field, which the value then cannot. It never goes to _extra.
type Attribute struct {
	Name string
	// Of spells it for the message at an index as CSV would, or returns nil for NULL. It may append to scratch, and is
	// called only if there is a column. A BLOB takes the bytes as they are.
	Of func(scratch []byte, message int) []byte
}

// CheckMessages refuses options that make no sense for DecodeMessages.
func (o Options) CheckMessages() error {
	o, err := o.checked()
	switch {
	case err != nil:
		return err
	case o.Format == formatParquet:
		return fault.New(fault.Invalid, "a message cannot be Parquet").WithHint("format is json, csv, avro, logfmt, combined or regex")
	case o.Format == formatAvro && o.Registry == "" && o.Schema == "":
		return fault.New(fault.Invalid, "Avro messages need registry or schema")
	case o.Header != nil && *o.Header:
		return fault.New(fault.Invalid, "a message has no header: its fields match the columns by position")
	case o.RecordStart != "":
		return fault.New(fault.Invalid, "a message is one record, so it takes no record_start")
	}
	return nil
}

// DecodeMessages makes one row or one reject of each value, and hands them to emit as Decode does. A reject's Line is
// its message's index plus one. A registry that does not answer fails the whole run, with fault.Unavailable.
func (d *Decoder) DecodeMessages(ctx context.Context, values [][]byte, attributes []Attribute, emit func(Block) error) error {
	plan, err := d.planFor(attributes)
	if err != nil {
		return err
	}
	run := plan.start(attributes)
	defer run.release()
	for next := 0; next < len(values); {
		if err := ctx.Err(); err != nil {
			return err
		}
		run.clear()
		for size := 0; next < len(values) && size < headBytes && run.hasRoom(); {
			if count, bytes := run.addPlain(values, next); count > 0 {
				next, size = next+count, size+bytes
				continue
			}
			if err := run.add(ctx, next, values[next]); err != nil {
				return err
			}
			next, size = next+1, size+max(len(values[next]), len(run.text))
		}
		if err := emit(Block{Rows: run.rows, Rejects: run.block.Rejects}); err != nil {
			return err
		}
	}
	return nil
}

// messagePlan divides the columns between the values of messages and their attributes.
type messagePlan struct {
	// inner reads values into the columns that no attribute fills.
	inner  *Decoder
	layout *csvLayout
	// outer reads attributes. For each of its columns, filled is the index among all columns and feeding is the attribute's.
	outer           RowReader
	filled, feeding []int
	// spelled and unread are the dialects of rejects: of text, and of Avro that could not be spelled as JSON.
	spelled, unread string
}

func (d *Decoder) planFor(attributes []Attribute) (*messagePlan, error) {
	var names []string
	for _, attribute := range attributes {
		names = append(names, schema.NameKey(attribute.Name))
	}
	key := strings.Join(names, "\x00")
	if plan, found := d.plans.Load(key); found {
		return plan.(*messagePlan), nil
	}
	plan, err := d.newPlan(names)
	if err == nil {
		d.plans.Store(key, plan)
	}
	return plan, err
}

func (d *Decoder) newPlan(attributes []string) (plan *messagePlan, err error) {
	if err := d.options.CheckMessages(); err != nil {
		return nil, err
	}
	plan = &messagePlan{}
	var others []schema.Column
	for i, column := range d.declared {
		feeding := slices.Index(attributes, schema.NameKey(cmp.Or(column.Field, column.Name)))
		if feeding < 0 {
			others = append(others, column)
			continue
		}
		plan.filled, plan.feeding = append(plan.filled, i), append(plan.feeding, feeding)
		plan.outer.declared = append(plan.outer.declared, column)
		plan.outer.readers = append(plan.outer.readers, cell.NewReader(column.Type, cell.LikelyPoint, cell.Clock{}))
	}
	options := d.options
	options.Header = new(false)
	if plan.inner, err = New(others, options); err != nil {
		return nil, err
	}
	if options.Format == formatCSV {
		if len(others) == 0 {
			return nil, fault.New(fault.Invalid, "the stream has no column for the fields of a CSV message")
		}
		if plan.layout, err = plan.inner.newPiece().findLayout(nil, true, '\n'); err != nil {
			return nil, err
		}
	}
	kept := plan.inner.keepDialect(plan.layout)
	kept.Message = true
	plan.spelled = kept.spell()
	kept.Options["format"] = formatAvro
	plan.unread = kept.spell()
	return plan, nil
}

// messageRun is one call of DecodeMessages.
type messageRun struct {
	*piece
	plan       *messagePlan
	attributes []Attribute
	// rows has the piece's columns and those of attributes.
	rows      *batch.Batch
	attribute []byte
	avro      *avroMessages
	// isJSON allows addPlain. Ahead is the next messages as lines.
	isJSON bool
	ahead  []byte
}

func (plan *messagePlan) start(attributes []Attribute) *messageRun {
	p := plan.inner.newPiece()
	p.dialect, p.final, p.inArray = dialect{lineEnd: '\n', csv: plan.layout}, true, false
	run := &messageRun{piece: p, plan: plan, attributes: attributes, attribute: make([]byte, 0, 64)}
	run.rows = &batch.Batch{Columns: slices.Clone(p.block.Rows.Columns)}
	for i, at := range plan.filled {
		run.rows.Columns = slices.Insert(run.rows.Columns, at, batch.NewColumn(plan.outer.declared[i].Type))
	}
	if p.options.Format == formatAvro {
		run.avro = new(p.newAvroMessages())
	}
	run.isJSON = run.avro == nil && p.log == nil && p.csv == nil && p.encoding == nil
	return run
}

func (run *messageRun) clear() {
	run.rows.Truncate(0)
	run.begin()
}

// aheadBytes of messages stay in the processor's nearest cache.
const aheadBytes = 16 << 10

// addPlain stores some messages that are just JSON objects which need no care, and counts them and their bytes. If there is
// none it leaves no trace. It is given every message in turn, and copies many at once, which is quicker than to pad each.
func (run *messageRun) addPlain(values [][]byte, index int) (count, bytes int) {
	length := len(values[index])
	if !run.isJSON || length > MaxRecordBytes {
		return 0, 0
	}
	if len(run.ahead) <= len(padding) {
		run.buffer = run.buffer[:0]
		for i := index; i < len(values) && len(run.buffer) < aheadBytes && len(values[i]) <= MaxRecordBytes; i++ {
			run.buffer = append(append(run.buffer, values[i]...), '\n')
		}
		run.buffer = append(run.buffer, padding...)
		run.ahead = run.buffer
	}
	if count, bytes = run.addAlike(values, index); count > 0 {
		return count, bytes
	}
	run.text, run.ahead, run.validUTF8 = run.ahead[:length+1+len(padding)], run.ahead[length+1:], false
	if run.text[0] != '{' || run.quickRecord(0) != length+1 || run.storeAttributes(index) != nil {
		run.rows.Truncate(run.count)
		return 0, 0
	}
	run.count++
	return 1, length
}

// addAlike is addPlain for the messages that follow the pattern.
func (run *messageRun) addAlike(values [][]byte, index int) (count, bytes int) {
	t := &run.alike
	t.lines = t.lines[:0]
	for at, most := 0, run.wantedJSON(); len(t.lines) < most && at+len(padding) < len(run.ahead); {
		end := at + len(values[index+len(t.lines)])
		t.lines, at = append(t.lines, line{at, end, end + 1}), end+1
	}
	if len(t.lines) == 0 {
		return 0, 0
	}
	alike := run.readAlike(run.ahead, t.lines)
	for ; count < alike && run.storeAttributes(index+count) == nil; count++ {
		bytes = t.lines[count].next
	}
	if run.count, run.ahead = run.count+count, run.ahead[bytes:]; count < alike {
		run.rows.Truncate(run.count)
	}
	return count, bytes
}

var flawEmptyMessage = &flaw{cause: "the message is empty"}

func (run *messageRun) add(ctx context.Context, index int, value []byte) (err error) {
	var why *flaw
	text, dialect := value, run.plan.spelled
	switch {
	case len(value) == 0:
		why = flawEmptyMessage
	case len(value) > MaxRecordBytes:
		text, why = value[:KeptPrefixBytes], flawTooLong
	case run.avro != nil:
		if text, why, err = run.avro.spell(ctx, value); why != nil {
			text, dialect = value, run.plan.unread
		}
	case run.encoding != nil:
		text, err = run.encoding.NewDecoder().Bytes(value)
	}
	if err != nil {
		return err
	}
	if why == nil {
		why = run.store(index, bytes.TrimPrefix(text, []byte(byteOrderMark)))
	}
	if why == nil {
		run.count++
		return nil
	}
	run.rows.Truncate(run.count)
	reject := Reject{Line: int64(index) + 1, Column: why.column, Cause: why.cause, Raw: bytes.Clone(text)}
	if why != flawEmptyMessage && why != flawTooLong {
		reject.Dialect = dialect + run.keepAttributes(index)
	}
	run.block.Rejects = append(run.block.Rejects, reject)
	return nil
}

func (run *messageRun) store(index int, text []byte) *flaw {
	run.text, run.validUTF8 = text, utf8.Valid(text)
	if why := run.storeRecord(); why != nil {
		return why
	}
	return run.storeAttributes(index)
}

func (run *messageRun) storeAttributes(index int) *flaw {
	for i, at := range run.plan.filled {
		values, value := run.rows.Columns[at], run.attributes[run.plan.feeding[i]].Of(run.attribute, index)
		if value != nil && values.Type.Kind == schema.Blob {
			values.AppendString(value)
		} else if why := run.plan.outer.store(i, values, value); why != nil {
			return why
		}
	}
	return nil
}

// keepAttributes spells what follows the dialect of a rejected message, so that a retry fills the same columns.
func (run *messageRun) keepAttributes(index int) string {
	if len(run.plan.feeding) == 0 {
		return ""
	}
	kept := map[string][]byte{}
	for _, feeding := range run.plan.feeding {
		kept[run.attributes[feeding].Name] = bytes.Clone(run.attributes[feeding].Of(run.attribute, index))
	}
	spelled, _ := json.Marshal(kept) // bytes always encode
	return "\n" + string(spelled)
}
