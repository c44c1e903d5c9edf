package pgwire

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Postgres counts from the year 2000.
const (
	epochSeconds = 946_684_800
	daySeconds   = 24 * 60 * 60
)

func isInfinite(value []byte) bool { return bytes.HasSuffix(value, []byte("infinity")) }

// readInstant reads Freshet's spelling of a date or a timestamp, whose year may have a sign or a fifth digit.
func readInstant(value []byte) (time.Time, error) {
	layout := time.RFC3339
	if !bytes.HasSuffix(value, []byte("Z")) {
		layout = time.DateOnly
	}
	instant, err := time.Parse(layout, string(value))
	end := bytes.IndexByte(value[min(len(value), 1):], '-') + 1
	if err == nil || end == 0 {
		return instant, err
	}
	const leapYear = 2000
	year, badYear := strconv.Atoi(string(value[:end]))
	instant, err = time.Parse(layout, strconv.Itoa(leapYear)+string(value[end:]))
	return instant.AddDate(year-leapYear, 0, 0), cmp.Or(badYear, err)
}

func appendTextInstant(out []byte, oid uint32, value []byte, zone *time.Location) ([]byte, error) {
	if isInfinite(value) {
		return append(out, value...), nil
	}
	// Nearly all need only other punctuation.
	const date, longest = len(time.DateOnly), len("2006-01-02T15:04:05.999999Z")
	if oid != pgtype.DateOID && (oid == pgtype.TimestampOID || zone == time.UTC) &&
		len(value) > date && len(value) <= longest && value[date] == 'T' && string(value[:4]) != "0000" {
		if out = append(append(append(out, value[:date]...), ' '), value[date+1:len(value)-1]...); oid == pgtype.TimestamptzOID {
			out = append(out, "+00"...)
		}
		return out, nil
	}
	instant, err := readInstant(value)
	if oid == pgtype.TimestamptzOID {
		instant = instant.In(zone)
	}
	year, era := instant.Year(), ""
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	if out = instant.AppendFormat(fmt.Appendf(out, "%04d", year), "-01-02"); oid != pgtype.DateOID {
		out = instant.AppendFormat(out, " 15:04:05.999999")
	}
	if _, east := instant.Zone(); oid == pgtype.TimestamptzOID {
		out = appendOffset(out, east)
	}
	return append(out, era...), err
}

// appendOffset spells seconds east of UTC as +01, +05:30 or -00:14:44.
func appendOffset(out []byte, east int) []byte {
	sign := '+'
	if east < 0 {
		sign, east = '-', -east
	}
	if out = fmt.Appendf(out, "%c%02d", sign, east/3600); east%3600 != 0 {
		out = fmt.Appendf(out, ":%02d", east/60%60)
	}
	if east%60 != 0 {
		out = fmt.Appendf(out, ":%02d", east%60)
	}
	return out
}

func appendBinaryInstant(out []byte, oid uint32, value []byte) ([]byte, error) {
	// The infinities are the ends of each integer's range.
	days, micros, err := int32(math.MaxInt32), int64(math.MaxInt64), error(nil)
	if !isInfinite(value) {
		var instant time.Time
		instant, err = readInstant(value)
		seconds := instant.Unix() - epochSeconds
		if days, micros = int32(seconds/daySeconds), seconds*1e6+int64(instant.Nanosecond()/1e3); oid != pgtype.DateOID && seconds < math.MinInt64/int64(1e6) {
			err = errMisfit
		}
	} else if value[0] == '-' {
		days, micros = math.MinInt32, math.MinInt64
	}
	if oid == pgtype.DateOID {
		return order.AppendUint32(out, uint32(days)), err
	}
	return order.AppendUint64(out, uint64(micros)), err
}

// appendSpelledInstant reads the binary form, which has the right length.
func appendSpelledInstant(out []byte, oid uint32, data []byte) []byte {
	var count, most int64
	if oid == pgtype.DateOID {
		count, most = int64(int32(order.Uint32(data))), math.MaxInt32
	} else {
		count, most = int64(order.Uint64(data)), math.MaxInt64
	}
	switch {
	case count == most:
		return append(out, "infinity"...)
	case count == -most-1:
		return append(out, "-infinity"...)
	case oid == pgtype.DateOID:
		return time.Unix(epochSeconds+count*daySeconds, 0).UTC().AppendFormat(out, time.DateOnly)
	default:
		return time.Unix(epochSeconds+count/1e6, count%1e6*1e3).UTC().AppendFormat(out, time.RFC3339Nano)
	}
}

// isoTime has a date, a time of day, an offset and an era, each of which may be missing.
var isoTime = regexp.MustCompile(`^(-?\d{4,}-\d\d-\d\d)?[ T]?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)? ?(Z|[+-]\d\d(?::?\d\d(?::\d\d)?)?)?( BC)?$`)

// appendZoned applies Postgres's rules to a time in text: a type with no zone ignores an offset, which drivers add
// to all, and a timestamptz without one is in the connection's zone. Other spellings are passed on.
func appendZoned(out []byte, oid uint32, text []byte, zone *time.Location) []byte {
	const date = len(time.DateOnly)
	// Most of what COPY reads needs no change, and is spared the pattern.
	if tail := text[min(len(text), date):]; oid != pgtype.TimeOID && !bytes.HasSuffix(text, []byte("BC")) {
		if zoned := bytes.ContainsAny(tail, "Z+-"); oid == pgtype.TimestamptzOID && (zoned || zone == time.UTC) || oid != pgtype.TimestamptzOID && !zoned {
			return append(out, text...)
		}
	}
	parts := isoTime.FindSubmatch(text)
	if parts == nil || (oid == pgtype.TimeOID) != (parts[1] == nil) {
		return append(out, text...)
	}
	day, clock, offset := string(parts[1]), cmp.Or(string(parts[2]), "00:00"), string(parts[3])
	if len(clock) == len("15:04") {
		clock += ":00"
	}
	if parts[4] != nil && day != "" {
		year, _ := strconv.Atoi(day[:len(day)-6])
		day = fmt.Sprintf("%05d%s", 1-year, day[len(day)-6:])
	}
	switch {
	case oid == pgtype.DateOID:
		return append(out, day...)
	case oid == pgtype.TimeOID:
		return append(out, clock...)
	case oid == pgtype.TimestampOID:
		offset = ""
	case offset == "":
		if instant, err := time.ParseInLocation(time.DateTime, day+" "+clock, zone); err == nil {
			return instant.UTC().AppendFormat(out, time.RFC3339Nano)
		}
	}
	return append(out, day+" "+clock+offset...)
}
