package cell

import (
	"encoding/binary"
	"math/bits"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// quickForm reads the spelling that programs use for a type.
type quickForm func(r *Reader, c *batch.Column, text []byte) (length int)

func quickFormOf(t schema.Type, clock Clock) quickForm {
	switch kind := t.Kind; {
	case kind == schema.Boolean:
		return quickBoolean
	case isTimestamp(kind) && clock.pattern == "":
		return quickTimestamp
	case kind == schema.Double, kind == schema.Float:
		return quickFraction
	case batch.LayoutOf(t) != batch.Ints, isTimestamp(kind), kind == schema.Date, kind == schema.Time:
		return quickNever
	case kind == schema.Decimal:
		return quickFraction
	default:
		return quickInteger
	}
}

func isTimestamp(kind schema.Kind) bool {
	return kind == schema.Timestamp || kind == schema.TimestampTZ
}

// quickDigits is how many digits always fit in an int64.
const quickDigits = 18

var powersOfTen = [quickDigits + 1]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// IsTimestamp reports whether Quick reads a timestamp, which JSON would put in quotes.
func (r *Reader) IsTimestamp() bool { return isTimestamp(r.Type.Kind) }

// TakesWords reports whether any number of up to eight digits is a value as it stands.
func (r *Reader) TakesWords() bool {
	return r.Type.Kind == schema.Integer || r.Type.Kind == schema.BigInt
}

// Quick appends the value at the start of text if it is plainly spelled, and returns its length.
// Otherwise it returns 0. It reads the longest prefix that it knows, so the caller must check that the
// field ends there too. Numbers and booleans that it accepts are valid JSON if QuickMark is a point.
func (r *Reader) Quick(c *batch.Column, text []byte) int { return r.quick(r, c, text) }

func quickNever(*Reader, *batch.Column, []byte) int { return 0 }

func quickBoolean(_ *Reader, c *batch.Column, text []byte) int {
	if len(text) < len("false") {
		return 0
	}
	var value int64
	if string(text[:4]) == "true" {
		value = 1
	} else if string(text[:5]) != "false" {
		return 0
	}
	c.Ints = append(c.Ints, value)
	return 5 - int(value)
}

// LeadingDigits counts the digits that eight bytes start with. Working on the word spares the branch
// per digit, which numbers of changing length mispredict.
func LeadingDigits(word uint64) int {
	return bits.TrailingZeros64(((word+0x4646464646464646)|(word-0x3030303030303030))&0x8080808080808080) >> 3
}

// ValueOf reads the first 1 to 8 digits of a word, by pairs, fours and eights.
func ValueOf(word uint64, digits int) uint64 {
	word = word << ((64 - 8*digits) & 63) & 0x0f0f0f0f0f0f0f0f
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// moreDigits adds the digits from text[i] on to a value, which wraps if they are too many.
func moreDigits(value uint64, text []byte, i int) (_ uint64, end int) {
	for ; uint(i) < uint(len(text)) && text[i]-'0' <= 9; i++ {
		value = value*10 + uint64(text[i]-'0')
	}
	return value, i
}

func quickInteger(r *Reader, c *batch.Column, text []byte) int {
	if len(text) < 9 {
		return 0
	}
	sign, most := 0, r.mostPositive.lo
	if text[0] == '-' {
		sign, most = 1, r.mostNegative.lo
	}
	word := binary.LittleEndian.Uint64(text[sign:])
	digits := LeadingDigits(word)
	magnitude, end := ValueOf(word, digits), sign+digits
	if digits == 8 {
		magnitude, end = moreDigits(magnitude, text, end)
	}
	if digits == 0 || word&0xff == '0' && digits > 1 || end-sign > quickDigits || magnitude > most {
		return 0
	}
	c.Ints = append(c.Ints, int64(magnitude)*int64(1-2*sign))
	return end
}

// quickFraction reads a number with or without a fraction as a DOUBLE, FLOAT or DECIMAL.
func quickFraction(r *Reader, c *batch.Column, text []byte) int {
	if len(text) < 9 {
		return 0
	}
	sign := 0
	if text[0] == '-' {
		sign = 1
	}
	word := binary.LittleEndian.Uint64(text[sign:])
	digits, places := LeadingDigits(word), 0
	magnitude, end := ValueOf(word, digits), sign+digits
	if digits == 8 {
		magnitude, end = moreDigits(magnitude, text, end)
		digits = end - sign
	}
	if digits == 0 || word&0xff == '0' && digits > 1 {
		return 0
	}
	if end+9 <= len(text) && text[end] == r.QuickMark && r.QuickMark != 0 {
		word, start := binary.LittleEndian.Uint64(text[end+1:]), end+1
		if places = LeadingDigits(word); places == 0 {
			return 0
		}
		if magnitude, end = magnitude*powersOfTen[places]+ValueOf(word, places), start+places; places == 8 {
			magnitude, end = moreDigits(magnitude, text, end)
			places = end - start
		}
	}
	if digits+places > quickDigits {
		return 0
	}
	// Dividing one exactly held number by another rounds once, and so gives the nearest float.
	switch scale := int(r.Type.Scale); {
	case r.Type.Kind == schema.Double && magnitude <= 1<<53:
		c.Floats = append(c.Floats, float64(int64(magnitude))/float64(int64(powersOfTen[places])*int64(1-2*sign)))
	case r.Type.Kind == schema.Float && magnitude <= 1<<24 && places <= 10:
		c.Floats = append(c.Floats, float64(float32(int64(magnitude))/float32(int64(powersOfTen[places])*int64(1-2*sign))))
	case r.Type.Kind == schema.Decimal && places <= scale && magnitude < powersOfTen[int(r.Type.Precision)-scale+places]:
		c.Ints = append(c.Ints, int64(magnitude*powersOfTen[scale-places])*int64(1-2*sign))
	default:
		return 0
	}
	return end
}

// lastMinute remembers a timestamp's first 16 bytes, which the next event usually repeats.
type lastMinute struct {
	text   [2]uint64
	micros int64
	known  bool
}

// quickTimestamp reads RFC 3339, also with a space for the T or without a zone.
func quickTimestamp(r *Reader, c *batch.Column, text []byte) int {
	if len(text) < len("2006-01-02T15:04:05.00000000") {
		return 0
	}
	head := [2]uint64{binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])}
	if head != r.minute.text || !r.minute.known {
		century, year := pair(text[0], text[1]), pair(text[2], text[3])
		m := moment{year: century*100 + year, month: pair(text[5], text[6]), day: pair(text[8], text[9]),
			hour: pair(text[11], text[12]), minute: pair(text[14], text[15])}
		if text[4] != '-' || text[7] != '-' || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || year > 99 || !m.exists() {
			return 0
		}
		r.minute = lastMinute{head, m.days()*microsPerDay + m.sinceMidnight(), true}
	}
	second := pair(text[17], text[18])
	if text[16] != ':' || second > 59 {
		return 0
	}
	wall, i := r.minute.micros+int64(second)*1e6, 19
	if text[19] == '.' && text[20]-'0' <= 9 {
		word := binary.LittleEndian.Uint64(text[20:])
		digits := LeadingDigits(word)
		if i = 20 + digits; digits == 8 {
			_, i = moreDigits(0, text, i)
		}
		digits = min(digits, 6)
		wall += int64(ValueOf(word, digits) * powersOfTen[6-digits])
	}
	offset, zoned := 0, false
	switch rest := text[i:]; {
	case len(rest) > 0 && rest[0] == 'Z':
		zoned, i = true, i+1
	case len(rest) >= 6 && (rest[0] == '+' || rest[0] == '-') && rest[3] == ':':
		hours, minutes := pair(rest[1], rest[2]), pair(rest[4], rest[5])
		if hours > 23 || minutes > 59 {
			return 0
		}
		if offset, zoned, i = hours*3600+minutes*60, true, i+6; rest[0] == '-' {
			offset = -offset
		}
	}
	value := wall - int64(offset)*1e6
	if r.Clock.zone != nil {
		var err error
		if value, err = r.Clock.place(value, zoned, r.Type.Kind); err != nil {
			return 0
		}
	}
	c.Ints = append(c.Ints, value)
	return i
}

// pair reads two digits. Anything else gives a value too large for any part of a time.
func pair(tens, ones byte) int {
	if tens-'0' > 9 || ones-'0' > 9 {
		return 1000
	}
	return int(tens-'0')*10 + int(ones-'0')
}
