package avrojson

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/schema"
)

// MaxDepth is well past what JSON may have, so that most records that are too deep can be rejected alone.
const MaxDepth = 1000

// The ways in which a record fails to be spelled. They finish a sentence that starts with it.
var (
	ErrCut  = errors.New("is cut off, or was written with another schema")
	ErrLong = errors.New("is too long")
	ErrDeep = fmt.Errorf("nests more than %d deep", MaxDepth)

	errDamaged = errors.New("is damaged, or was written with another schema")
)

// wish is how a column would have a value spelled, where there is more than one way.
type wish uint8

const (
	asUsual  wish = iota
	asText        // bytes, and not in base64
	asBlob        // a string, in base64
	asNumber      // a date or time, as its count
)

// Speller spells records for some columns. It is not safe for concurrent use.
type Speller struct {
	byName map[string]wish
	// wishes holds them by field, for the top-level record that was met last.
	wishes []wish
	latest *Schema

	data, out []byte
	limit     int // of len(out)
	err       error
}

// NewSpeller returns a speller for the columns that records are going to.
func NewSpeller(declared []schema.Column) *Speller {
	s := &Speller{byName: map[string]wish{}}
	for _, column := range declared {
		s.byName[schema.NameKey(cmp.Or(column.Field, column.Name))] = map[schema.Kind]wish{schema.Text: asText, schema.Blob: asBlob,
			schema.Integer: asNumber, schema.BigInt: asNumber, schema.HugeInt: asNumber}[column.Type.Innermost().Kind]
	}
	return s
}

// Spell appends the record that data starts with, as a JSON object of about most bytes at most, and returns the rest of data.
// Top-level fields that may be null, and are, are left out, so that they do not fill _extra.
func (s *Speller) Spell(out []byte, t *Schema, data []byte, most int) (spelled, rest []byte, err error) {
	s.data, s.out, s.limit, s.err = data, out, len(out)+most, nil
	switch t = s.branch(t); t.kind {
	case kindRecord:
		s.topRecord(t)
	case kindMap:
		s.value(t, asUsual, 0)
	default:
		s.out = append(s.out, `{"`+valueName+`":`...)
		s.value(t, s.byName[valueName], 1)
		s.out = append(s.out, '}')
	}
	if s.err != nil {
		return s.out[:len(out)], nil, s.err
	}
	return s.out, s.data, nil
}

func (s *Speller) topRecord(t *Schema) {
	if t != s.latest {
		s.latest, s.wishes = t, s.wishes[:0]
		for _, name := range t.names {
			s.wishes = append(s.wishes, s.byName[schema.NameKey(name)])
		}
	}
	s.out = append(s.out, '{')
	for i, field := range t.inner {
		if branch := s.branch(field); branch.kind != kindNull || branch == field {
			s.member(t.quoted[i], branch, s.wishes[i], 1)
		}
	}
	s.out = jsontext.Close(s.out, '}')
}

func (s *Speller) member(quotedName []byte, t *Schema, how wish, depth int) {
	s.out = append(append(s.out, quotedName...), ':')
	s.value(t, how, depth)
	s.out = append(s.out, ',')
}

// fail keeps the first error. From then on, reading gives zeros.
func (s *Speller) fail(err error) {
	if s.data = nil; s.err == nil {
		s.err = err
	}
}

func (s *Speller) long() int64 {
	value, length := binary.Varint(s.data)
	if length == 0 {
		s.fail(ErrCut)
	} else if length < 0 {
		s.fail(errDamaged)
	} else {
		s.data = s.data[length:]
	}
	return value
}

func (s *Speller) take(length int64) (taken []byte) {
	switch {
	case length < 0:
		s.fail(errDamaged)
	case length > int64(len(s.data)):
		s.fail(ErrCut)
	case length > int64(s.limit-len(s.out)):
		s.fail(ErrLong)
	default:
		taken, s.data = s.data[:length], s.data[length:]
	}
	return taken
}

// index reads which of so many branches or symbols is meant, or returns -1.
func (s *Speller) index(among int) int {
	i := s.long()
	if i < 0 || i >= int64(among) {
		s.fail(errDamaged)
	}
	if s.err != nil {
		return -1
	}
	return int(i)
}

var null = &Schema{kind: kindNull}

// branch reads which type a union's value has. Any other type is its own.
func (s *Speller) branch(t *Schema) *Schema {
	if t.kind != kindUnion {
		return t
	}
	if i := s.index(len(t.inner)); i >= 0 {
		return t.inner[i]
	}
	return null
}

// value does work only in proportion to what it appends, so the limit bounds its time whatever the data claims.
func (s *Speller) value(t *Schema, how wish, depth int) {
	if len(s.out) > s.limit {
		s.fail(ErrLong)
	} else if depth >= MaxDepth {
		s.fail(ErrDeep)
	}
	if t = s.branch(t); s.err != nil {
		return
	}
	switch t.kind {
	case kindNull:
		s.out = append(s.out, "null"...)
	case kindBoolean:
		if b := s.take(1); b != nil && b[0] <= 1 {
			s.out = strconv.AppendBool(s.out, b[0] == 1)
		} else {
			s.fail(errDamaged)
		}
	case kindInt, kindLong:
		s.integer(t, how)
	case kindFloat:
		if b := s.take(4); b != nil {
			s.out = jsontext.Float(s.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case kindDouble:
		if b := s.take(8); b != nil {
			s.out = jsontext.Float(s.out, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case kindString, kindBytes:
		s.bytes(t, s.take(s.long()), how)
	case kindFixed:
		s.bytes(t, s.take(int64(t.size)), how)
	case kindEnum:
		if i := s.index(len(t.quoted)); i >= 0 {
			s.out = append(s.out, t.quoted[i]...)
		}
	case kindArray, kindMap:
		s.collection(t, how, depth+1)
	case kindRecord:
		s.out = append(s.out, '{')
		for i := 0; i < len(t.inner) && s.err == nil; i++ {
			s.member(t.quoted[i], t.inner[i], asUsual, depth+1)
		}
		s.out = jsontext.Close(s.out, '}')
	}
}

func (s *Speller) integer(t *Schema, how wish) {
	switch count := s.long(); {
	case t.kind == kindInt && count != int64(int32(count)):
		s.fail(errDamaged)
	case t.meaning == plain, how == asNumber:
		s.out = strconv.AppendInt(s.out, count, 10)
	case t.meaning == date:
		s.out = jsontext.Date(s.out, count)
	case t.meaning == timeOfDay:
		s.out = jsontext.TimeOfDay(s.out, count, t.unit)
	case t.meaning == instant:
		s.out = jsontext.SinceEpoch(s.out, count, t.unit, time.RFC3339Nano)
	default:
		s.out = jsontext.SinceEpoch(s.out, count, t.unit, jsontext.WallClock)
	}
}

func (s *Speller) bytes(t *Schema, data []byte, how wish) {
	switch isString := t.kind == kindString; {
	case s.err != nil:
	case how == asBlob:
		s.out = jsontext.Base64(s.out, data)
	case isString, how == asText && t.meaning == plain:
		s.text(data)
	case t.meaning == decimal && len(data) > mostDecimalDigits: // spelling it would take quadratic time
		s.fail(errDamaged)
	case t.meaning == decimal:
		s.out = jsontext.LongDecimal(s.out, data, t.scale)
	case t.meaning == uuid:
		s.out = jsontext.UUID(s.out, data)
	case t.meaning == duration:
		word := binary.LittleEndian.Uint32
		s.out = fmt.Appendf(s.out, `{"months":%d,"days":%d,"milliseconds":%d}`, word(data), word(data[4:]), word(data[8:]))
	default:
		s.out = jsontext.Base64(s.out, data)
	}
}

// text checks the limit first, since an escape takes six bytes.
func (s *Speller) text(data []byte) {
	if room := s.limit - len(s.out); 6*len(data) > room {
		for _, char := range data {
			if room--; char < ' ' {
				room -= 5
			}
		}
		if room < 0 {
			s.fail(ErrLong)
			return
		}
	}
	s.out = jsontext.Quote(s.out, data)
}

// collection reads blocks of items up to an empty one. A negative count is followed by the block's size.
func (s *Speller) collection(t *Schema, how wish, depth int) {
	brackets := "[]"
	if t.kind == kindMap {
		brackets, how = "{}", asUsual
	}
	s.out = append(s.out, brackets[0])
	for count := s.long(); count != 0; count = s.long() {
		if count < 0 {
			count = -count
			s.long()
		}
		for ; count > 0 && s.err == nil; count-- {
			if t.kind == kindMap {
				s.text(s.take(s.long()))
				s.out = append(s.out, ':')
			}
			s.value(t.inner[0], how, depth)
			s.out = append(s.out, ',')
		}
	}
	s.out = jsontext.Close(s.out, brackets[1])
}
