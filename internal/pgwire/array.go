package pgwire

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/schema"
)

var errNotArray = errors.New("not an array")

func elemOf(t *pgtypes.Type) *pgtypes.Type {
	elem, _ := pgtypes.ByOID(t.Elem)
	return &elem
}

// eachItem visits the values of a list that is spelled in JSON. NULL is nil.
func eachItem(list []byte, elem *pgtypes.Type, visit func(value []byte) error) error {
	list, err := jsontext.Whole(list)
	if err != nil || list[0] != '[' {
		return errNotArray
	}
	value := []byte{}
	for items := jsontext.ItemsOf(list); items.Next() && err == nil; {
		if items.Value[0] == 'n' {
			err = visit(nil)
		} else {
			value = appendItem(value[:0], elem.OID, items.Value)
			err = visit(value)
		}
	}
	return err
}

func (c *codec) appendTextArray(out []byte, t *pgtypes.Type, list []byte) ([]byte, error) {
	var text []byte
	elem, separator := elemOf(t), ""
	out = append(out, '{')
	err := eachItem(list, elem, func(value []byte) (err error) {
		if out, separator = append(out, separator...), ","; value == nil {
			out = append(out, "NULL"...)
			return nil
		}
		text, err = c.appendText(text[:0], elem, value)
		if len(text) > 0 && !bytes.ContainsAny(text, "{},\"\\ \t\n\r\v\f") && !bytes.EqualFold(text, []byte("NULL")) {
			out = append(out, text...)
		} else {
			out = appendQuoted(out, text, '"', '\\')
		}
		return err
	})
	return append(out, '}'), err
}

// appendQuoted puts text in quotes, with an escape before each quote and each escape in it.
func appendQuoted(out, text []byte, quote, escape byte) []byte {
	out = append(out, quote)
	for _, b := range text {
		if b == quote || b == escape {
			out = append(out, escape)
		}
		out = append(out, b)
	}
	return append(out, quote)
}

// appendBinaryArray writes the dimensions, whether any is NULL, the type, then the length and first index, and the values.
func (c *codec) appendBinaryArray(out []byte, t *pgtypes.Type, list []byte) ([]byte, error) {
	elem, start, count := elemOf(t), len(out), uint32(0)
	for _, word := range []uint32{1, 0, t.Elem, 0, 1} {
		out = order.AppendUint32(out, word)
	}
	err := eachItem(list, elem, func(value []byte) (err error) {
		if count++; value == nil {
			order.PutUint32(out[start+4:], 1)
		}
		out, err = c.appendField(out, elem, value, true)
		return err
	})
	if order.PutUint32(out[start+12:], count); count == 0 {
		order.PutUint32(out[start:], 0)
		out = out[:start+12]
	}
	return out, err
}

// splitArray returns an array's values, still in Postgres's form, and its length in each dimension.
func splitArray(data []byte, inBinary bool) (values [][]byte, lengths []int, err error) {
	if inBinary {
		return splitBinaryArray(data)
	}
	values, lengths, ok := pgtypes.SplitArray(data)
	if !ok {
		return nil, nil, errNotArray
	}
	return values, lengths, nil
}

// splitBinaryArray makes room only for the values that are there, whatever the lengths claim.
func splitBinaryArray(data []byte) (values [][]byte, lengths []int, err error) {
	if len(data) < 12 || uint64(len(data)-12) < 8*uint64(order.Uint32(data)) {
		return nil, nil, errNotArray
	}
	dimensions := order.Uint32(data)
	for data = data[12:]; len(lengths) < int(dimensions); data = data[8:] {
		lengths = append(lengths, int(order.Uint32(data)))
	}
	for len(data) > 0 {
		value, rest, whole := cutField(data)
		if !whole {
			return nil, nil, errNotArray
		}
		values, data = append(values, value), rest
	}
	return values, lengths, nil
}

// cutField takes a value, which is nil for NULL, that follows its length.
func cutField(data []byte) (value, rest []byte, whole bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	switch length := int(int32(order.Uint32(data))); {
	case length == -1:
		return nil, data[4:], true
	case length < 0 || length > len(data)-4:
		return nil, nil, false
	default:
		return data[4 : 4+length], data[4+length:], true
	}
}

// appendList spells an array as JSON, with a list inside for each further dimension.
func (c *codec) appendList(out []byte, elem *pgtypes.Type, values [][]byte, lengths []int, inBinary bool) (_ []byte, err error) {
	if len(values) == 0 {
		return append(out, "[]"...), nil
	}
	if len(lengths) == 0 || len(lengths) > schema.MaxListDepth || lengths[0] <= 0 || len(values)%lengths[0] != 0 || len(lengths) == 1 && len(values) != lengths[0] {
		return out, errNotArray
	}
	var text []byte
	out = append(out, '[')
	for part := range slices.Chunk(values, len(values)/lengths[0]) {
		switch {
		case len(lengths) > 1:
			out, err = c.appendList(out, elem, part, lengths[1:], inBinary)
		case part[0] == nil:
			out = append(out, "null"...)
		case elem.OID == pgtype.JSONOID || elem.OID == pgtype.JSONBOID:
			if text, err = c.appendSpelled(text[:0], elem, part[0], inBinary); err == nil {
				text, err = jsontext.Whole(text)
			}
			out = append(out, text...)
		default:
			if text, err = c.appendSpelled(text[:0], elem, part[0], inBinary); !utf8.Valid(text) {
				err = errNotArray
			}
			out = jsontext.Quote(out, text)
		}
		if out = append(out, ','); err != nil {
			return out, err
		}
	}
	return jsontext.Close(out, ']'), nil
}
