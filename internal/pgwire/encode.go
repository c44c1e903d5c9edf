package pgwire

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgtypes"
)

// codec turns values between Postgres's forms and Freshet's own spelling, which is that of duck.Value.AppendText:
// times in RFC 3339, a BLOB in base64, a list in JSON. Results, subscriptions and writes all have that one.
type codec struct {
	types    *pgtype.Map
	settings *settings
}

var order = binary.BigEndian

// appendField adds a value, which is nil for NULL, after its length.
func (c *codec) appendField(out []byte, t *pgtypes.Type, value []byte, inBinary bool) (_ []byte, err error) {
	field := order.AppendUint32(out, math.MaxUint32)
	switch {
	case value == nil:
		return field, nil
	case inBinary:
		field, err = c.appendBinary(field, t, value)
	default:
		field, err = c.appendText(field, t, value)
	}
	if err != nil {
		return out, fault.New(fault.Query, "%.40q cannot be sent as a value of the type %s", value, t.Title).WithHint("cast it to text")
	}
	order.PutUint32(field[len(out):], uint32(len(field)-len(out)-4))
	return field, nil
}

func (c *codec) appendText(out []byte, t *pgtypes.Type, value []byte) ([]byte, error) {
	if t.Elem != 0 {
		return c.appendTextArray(out, t, value)
	}
	switch t.OID {
	case pgtype.BoolOID:
		return append(out, value[:min(len(value), 1)]...), nil
	case pgtype.ByteaOID:
		raw, err := base64.StdEncoding.AppendDecode(nil, value)
		return hex.AppendEncode(append(out, `\x`...), raw), err
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendTextInstant(out, t.OID, value, c.settings.zone)
	case pgtype.IntervalOID:
		interval, err := readInterval(value)
		return appendTextInterval(out, interval), err
	default:
		return append(out, value...), nil
	}
}

func (c *codec) appendBinary(out []byte, t *pgtypes.Type, value []byte) ([]byte, error) {
	if t.Elem != 0 {
		return c.appendBinaryArray(out, t, value)
	}
	switch t.OID {
	case pgtype.BoolOID:
		if string(value) == "true" {
			return append(out, 1), nil
		}
		return append(out, 0), nil
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		n, err := strconv.ParseInt(string(value), 10, 8*int(t.Size))
		return order.AppendUint64(out, uint64(n)<<(64-8*t.Size))[:len(out)+int(t.Size)], err
	case pgtype.Float4OID:
		f, err := strconv.ParseFloat(string(value), 32)
		return order.AppendUint32(out, math.Float32bits(float32(f))), err
	case pgtype.Float8OID:
		f, err := strconv.ParseFloat(string(value), 64)
		return order.AppendUint64(out, math.Float64bits(f)), err
	case pgtype.NumericOID:
		var number pgtype.Numeric
		if err := number.Scan(string(value)); err != nil && number.ScanScientific(string(value)) != nil {
			return out, err
		}
		return c.types.Encode(t.OID, pgtype.BinaryFormatCode, number, out)
	case pgtype.ByteaOID:
		return base64.StdEncoding.AppendDecode(out, value)
	case pgtype.UUIDOID:
		return hex.AppendDecode(out, bytes.ReplaceAll(value, []byte("-"), nil))
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendBinaryInstant(out, t.OID, value)
	case pgtype.TimeOID:
		micros, err := readClock(string(value))
		return order.AppendUint64(out, uint64(micros)), err
	case pgtype.IntervalOID:
		interval, err := readInterval(value)
		return order.AppendUint32(order.AppendUint32(order.AppendUint64(out, uint64(interval.Microseconds)), uint32(interval.Days)), uint32(interval.Months)), err
	default:
		return append(out, value...), nil
	}
}

// appendItem spells a value that stands in JSON, and is not null.
func appendItem(out []byte, oid uint32, item []byte) []byte {
	if item[0] != '"' || oid == pgtype.JSONOID {
		return append(out, item...)
	}
	out, _, _ = jsontext.Unquote(out, item, 0) // it was spelled by the engine
	return out
}
