package pgwire

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/pgtypes"
)

var errMisfit = errors.New("not of its type")

// appendSpelled gives Freshet's spelling of a value that a client sent, which is not NULL. Most text is passed on unread.
func (c *codec) appendSpelled(out []byte, t *pgtypes.Type, data []byte, inBinary bool) ([]byte, error) {
	switch {
	case t.Elem != 0 && !inBinary && bytes.HasPrefix(data, []byte("[")) && !bytes.HasSuffix(data, []byte("}")):
		return append(out, data...), nil // JSON already
	case t.Elem != 0:
		values, lengths, err := splitArray(data, inBinary)
		if err != nil {
			return out, err
		}
		return c.appendList(out, elemOf(t), values, lengths, inBinary)
	case inBinary:
		return c.appendSpelledBinary(out, t, data)
	}
	switch t.OID {
	case pgtype.ByteaOID:
		raw, err := readBytea(data)
		return base64.StdEncoding.AppendEncode(out, raw), err
	case pgtype.DateOID, pgtype.TimeOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendZoned(out, t.OID, data, c.settings.zone), nil
	case pgtype.IntervalOID: // DuckDB reads no plus sign
		return append(out, bytes.ReplaceAll(data, []byte("+"), nil)...), nil
	default:
		return append(out, data...), nil
	}
}

func (c *codec) appendSpelledBinary(out []byte, t *pgtypes.Type, data []byte) ([]byte, error) {
	if t.Category == 'S' || t.OID == pgtype.JSONOID || t.OID == pgtype.QCharOID {
		return append(out, data...), nil
	}
	if t.Size >= 0 && len(data) != int(t.Size) {
		return out, errMisfit
	}
	switch t.OID {
	case pgtype.BoolOID:
		return strconv.AppendBool(out, data[0] != 0), nil
	case pgtype.Int2OID:
		return strconv.AppendInt(out, int64(int16(order.Uint16(data))), 10), nil
	case pgtype.Int4OID:
		return strconv.AppendInt(out, int64(int32(order.Uint32(data))), 10), nil
	case pgtype.OIDOID:
		return strconv.AppendInt(out, int64(order.Uint32(data)), 10), nil
	case pgtype.Int8OID:
		return strconv.AppendInt(out, int64(order.Uint64(data)), 10), nil
	case pgtype.Float4OID:
		return strconv.AppendFloat(out, float64(math.Float32frombits(order.Uint32(data))), 'g', -1, 32), nil
	case pgtype.Float8OID:
		return strconv.AppendFloat(out, math.Float64frombits(order.Uint64(data)), 'g', -1, 64), nil
	case pgtype.NumericOID:
		var number pgtype.Numeric
		if err := c.types.Scan(t.OID, pgtype.BinaryFormatCode, data, &number); err != nil {
			return out, err
		}
		return c.types.Encode(t.OID, pgtype.TextFormatCode, number, out)
	case pgtype.ByteaOID:
		return base64.StdEncoding.AppendEncode(out, data), nil
	case pgtype.UUIDOID:
		return append(out, bytes.Trim(jsontext.UUID(nil, data), `"`)...), nil
	case pgtype.JSONBOID:
		text, known := bytes.CutPrefix(data, []byte{1}) // its version
		if !known {
			return out, errMisfit
		}
		return append(out, text...), nil
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendSpelledInstant(out, t.OID, data), nil
	case pgtype.TimeOID:
		return appendClock(out, int64(order.Uint64(data))), nil
	case pgtype.TimetzOID:
		return appendOffset(appendClock(out, int64(order.Uint64(data))), -int(int32(order.Uint32(data[8:])))), nil
	case pgtype.IntervalOID:
		return fmt.Appendf(out, "%d months %d days %d microseconds", int32(order.Uint32(data[12:])), int32(order.Uint32(data[8:])), int64(order.Uint64(data))), nil
	default:
		return out, errMisfit
	}
}

// readBytea reads hexadecimal after \x, or else bytes among which a backslash begins three octal digits or is doubled.
func readBytea(text []byte) (raw []byte, err error) {
	if digits, isHex := bytes.CutPrefix(text, []byte(`\x`)); isHex {
		return hex.AppendDecode(nil, digits)
	}
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] != '\\':
			raw = append(raw, rest[0])
		case bytes.HasPrefix(rest, []byte(`\\`)):
			raw, i = append(raw, '\\'), i+1
		case len(rest) < 4:
			return nil, errMisfit
		default:
			b, err := strconv.ParseUint(string(rest[1:4]), 8, 8)
			if err != nil {
				return nil, err
			}
			raw, i = append(raw, byte(b)), i+3
		}
	}
	return raw, nil
}
