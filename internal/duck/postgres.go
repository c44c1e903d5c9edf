package duck

import "C"

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// postgresMacros are functions of Postgres that dashboards use and DuckDB lacks.
const postgresMacros = `
	CREATE MACRO btrim(s) AS trim(s), (s, characters) AS trim(s, characters);
	CREATE MACRO initcap(s) AS list_aggr(list_transform(regexp_extract_all(s, '[\pL\pN]+|[^\pL\pN]*'),
		lambda freshet_word: upper(freshet_word[1]) || lower(freshet_word[2:])), 'string_agg', '');
	CREATE MACRO regexp_like(s, pattern) AS regexp_matches(s, pattern), (s, pattern, flags) AS regexp_matches(s, pattern, flags);
	CREATE MACRO width_bucket(x, low, high, n) AS CASE WHEN x + low + high + n IS NOT NULL THEN
		greatest(0, least(n + 1, floor((x::DOUBLE - low) * n / (high - low)) + 1))::INTEGER END;
	CREATE MACRO date_bin(stride, t, origin) AS time_bucket(stride::INTERVAL, t, cast_to_type(origin, t));
	CREATE MACRO array_lower(l, dimension) AS CASE WHEN dimension = 1 AND len(l) > 0 THEN 1 END;
	CREATE MACRO array_upper(l, dimension) AS CASE WHEN dimension = 1 THEN nullif(len(l), 0)::INTEGER END;
	CREATE MACRO array_remove(l, x) AS list_filter(l, lambda freshet_x: freshet_x IS DISTINCT FROM x);
	CREATE MACRO make_interval(years := 0, months := 0, weeks := 0, days := 0, hours := 0, mins := 0, secs := 0) AS
		to_months(12 * years + months) + to_days(7 * weeks + days) + to_minutes(60 * hours + mins) + to_seconds(secs);
	CREATE MACRO to_char(t, pattern) AS strftime(t, freshet_time_format(pattern));`

var (
	patternPart = regexp.MustCompile(`(?is)"[^"]*"|(FM)?(Y+|IY+|MONTH|MON|MM|DAY|D{2,3}|DY|HH24|HH12|HH|MI|S{4,5}|SS|MS|US|AM|PM|` +
		`IW|ID|TZH|TZM|TZ|OF|WW|CC|FF\d|[DIJQW])|.`)
	// Words take their letter case from the pattern, and strftime has only one for each. Numbers are keyed in upper case.
	specifiers = map[string]string{
		"Month": "%B", "FMMonth": "%B", "Mon": "%b", "Day": "%A", "FMDay": "%A", "Dy": "%a", "AM": "%p", "PM": "%p", "TZ": "UTC",
		"YYYY": "%Y", "IYYY": "%G", "YY": "%y", "MM": "%m", "FMMM": "%-m", "DDD": "%j", "DD": "%d", "FMDD": "%-d", "IW": "%V", "ID": "%u",
		"HH24": "%H", "FMHH24": "%-H", "HH12": "%I", "HH": "%I", "FMHH12": "%-I", "FMHH": "%-I", "MI": "%M", "SS": "%S",
		"MS": "%g", "FF3": "%g", "US": "%f", "FF6": "%f", "OF": "%z",
	}
)

// timeFormat turns a pattern of to_char into one of strftime.
func timeFormat(pattern string) (string, error) {
	var format strings.Builder
	for _, match := range patternPart.FindAllStringSubmatch(pattern, -1) {
		part, isField := match[0], match[2] != ""
		switch specifier := cmp.Or(specifiers[part], specifiers[strings.ToUpper(part)]); {
		case !isField:
			format.WriteString(strings.ReplaceAll(strings.Trim(part, `"`), "%", "%%"))
		case specifier == "":
			return "", fmt.Errorf("the pattern %.20s is not supported; use strftime", part)
		default:
			format.WriteString(specifier)
		}
	}
	return format.String(), nil
}

//export freshetTimeFormat
func freshetTimeFormat(info, input, output unsafe.Pointer) {
	in, out := capi.DataChunk{Ptr: input}, capi.Vector{Ptr: output}
	rows, patterns := int(capi.DataChunkGetSize(in)), readVector(capi.DataChunkGetVector(in, 0), &shape{id: capi.TypeVarchar})
	for row := range rows {
		if patterns.isNull(row) {
			continue
		}
		format, err := timeFormat(string(patterns.text(row)))
		if err != nil {
			capi.ScalarFunctionSetError(capi.FunctionInfo{Ptr: info}, err.Error())
			return
		}
		capi.VectorAssignStringElement(out, capi.IdxT(row), format)
	}
	copyNulls(capi.DataChunkGetVector(in, 0), out, rows)
}
