package pgwire

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// readClock reads [-]hours:minutes:seconds, with any number of hours, as microseconds.
func readClock(text string) (int64, error) {
	text, negative := strings.CutPrefix(text, "-")
	hoursText, rest, _ := strings.Cut(text, ":")
	hours, err := strconv.ParseInt(hoursText, 10, 64)
	if err != nil {
		return 0, err
	}
	part, err := time.ParseDuration(strings.Replace(rest, ":", "m", 1) + "s")
	micros := hours*time.Hour.Microseconds() + part.Microseconds()
	if negative {
		micros = -micros
	}
	return micros, err
}

func appendClock(out []byte, micros int64) []byte {
	size := uint64(micros)
	if micros < 0 {
		out, size = append(out, '-'), -size
	}
	seconds := size / 1e6
	if out = fmt.Appendf(out, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60); size%1e6 != 0 {
		out = bytes.TrimRight(fmt.Appendf(out, ".%06d", size%1e6), "0")
	}
	return out
}

// readInterval reads DuckDB's spelling: 1 year 2 months -3 days 04:05:06.7.
func readInterval(value []byte) (interval pgtype.Interval, err error) {
	words := strings.Fields(string(value))
	for ; len(words) >= 2; words = words[2:] {
		count, err := strconv.ParseInt(words[0], 10, 32)
		switch unit := strings.TrimSuffix(words[1], "s"); {
		case err == nil && unit == "year":
			interval.Months += 12 * int32(count)
		case err == nil && unit == "month":
			interval.Months += int32(count)
		case err == nil && unit == "day":
			interval.Days = int32(count)
		default:
			return interval, errMisfit
		}
	}
	if len(words) == 1 {
		interval.Microseconds, err = readClock(words[0])
	}
	return interval, err
}

// appendTextInterval spells it in Postgres's own style, in which a part after a negative one has a sign.
func appendTextInterval(out []byte, interval pgtype.Interval) []byte {
	start, afterNegative := len(out), false
	begin := func(count int64) {
		if len(out) > start {
			out = append(out, ' ')
		}
		if afterNegative && count > 0 {
			out = append(out, '+')
		}
		afterNegative = count < 0
	}
	for i, count := range []int32{interval.Months / 12, interval.Months % 12, interval.Days} {
		if count == 0 {
			continue
		}
		begin(int64(count))
		if out = fmt.Appendf(out, "%d %s", count, []string{"year", "mon", "day"}[i]); count != 1 {
			out = append(out, 's')
		}
	}
	if interval.Microseconds != 0 || len(out) == start {
		begin(interval.Microseconds)
		out = appendClock(out, interval.Microseconds)
	}
	return out
}
