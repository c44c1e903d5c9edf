package pgwire

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

const (
	readOnly          = "transaction_read_only"
	readOnlyByDefault = "default_transaction_read_only"
	lastCommit        = "freshet.last_commit"
)

// definition is that of a setting. One without check cannot be set.
type definition struct {
	initial string
	// check returns the value as it is shown, or false.
	check func(value string) (string, bool)
	// valid says what check takes.
	valid string
}

var definitions = map[string]definition{
	"timezone":            {"UTC", checkZone, "a name such as UTC or Europe/Madrid, or a number of hours"},
	"statement_timeout":   {"0", checkDuration, "milliseconds, or a time such as '5s'; 0 is no limit"},
	readOnly:              {"off", checkSwitch, "on or off"},
	readOnlyByDefault:     {"off", checkSwitch, "on or off"},
	"client_min_messages": {"notice", func(value string) (string, bool) { return strings.ToLower(value), true }, ""},

	// Values are always sent in these forms.
	"client_encoding":             only("UTF8", `utf-?8|unicode|sql_ascii`),
	"datestyle":                   only("ISO, MDY", `((iso|mdy|dmy|ymd|us|european)[, ]*)+`),
	"intervalstyle":               only("postgres", `postgres`),
	"bytea_output":                only("hex", `hex`),
	"standard_conforming_strings": only("on", `on|true`),

	"transaction_isolation":         only("read committed", `read (un)?committed`),
	"default_transaction_isolation": only("read committed", `read (un)?committed`),

	"server_version":        {initial: "16.0"},
	"server_version_num":    {initial: "160000"},
	"server_encoding":       {initial: "UTF8"},
	"integer_datetimes":     {initial: "on"},
	"in_hot_standby":        {initial: "off"},
	"max_identifier_length": {initial: "255"},
	"max_index_keys":        {initial: "32"},
	"lc_collate":            {initial: "C"},
	"lc_ctype":              {initial: "C"},
	"is_superuser":          {},
	"session_authorization": {},
	lastCommit:              {},

	// These are kept and shown, and change nothing.
	"application_name": kept(""), "search_path": kept(`"$user", public`), "extra_float_digits": kept("1"), "role": kept("none"),
	"lock_timeout": kept("0"), "idle_in_transaction_session_timeout": kept("0"), "idle_session_timeout": kept("0"),
	"transaction_timeout": kept("0"), "synchronous_commit": kept("on"), "work_mem": kept("4MB"), "jit": kept("off"),
	"row_security": kept("on"), "check_function_bodies": kept("on"), "xmloption": kept("content"), "default_tablespace": kept(""),
	"lc_messages": kept("C"), "lc_monetary": kept("C"), "lc_numeric": kept("C"), "lc_time": kept("C"), "geqo": kept("on"),
	"escape_string_warning": kept("on"), "plan_cache_mode": kept("auto"), "enable_seqscan": kept("on"),
}

// reportedSettings are sent at the start and when they change.
var reportedSettings = []string{
	"application_name", "client_encoding", "DateStyle", readOnlyByDefault, "in_hot_standby", "integer_datetimes", "IntervalStyle",
	"is_superuser", "server_encoding", "server_version", "session_authorization", "standard_conforming_strings", "TimeZone",
}

func titleOf(name string) string {
	if i := slices.IndexFunc(reportedSettings, func(title string) bool { return strings.EqualFold(title, name) }); i >= 0 {
		return reportedSettings[i]
	}
	return name
}

func kept(initial string) definition {
	return definition{initial: initial, check: func(value string) (string, bool) { return value, true }}
}

// only defines a setting with one value, which may be asked for in several spellings.
func only(value, spellings string) definition {
	pattern := regexp.MustCompile(`(?i)^'?(` + spellings + `)'?$`)
	return definition{value, func(asked string) (string, bool) { return value, pattern.MatchString(asked) }, "always " + value}
}

// isSetting takes a name with a dot for one of the client's own, as Postgres does.
func isSetting(name string) bool {
	_, known := definitions[name]
	return known || strings.Contains(name, ".")
}

func checkSetting(name, value string) (string, error) {
	d, known := definitions[name]
	if !known {
		d = kept("")
	}
	switch {
	case len(name)+len(value) > mostSettingBytes:
		return "", refusal(overLimit, "a setting is at most %d bytes", mostSettingBytes)
	case d.check == nil:
		return "", refusal(fixedSetting, "parameter %q cannot be changed", name)
	}
	checked, ok := d.check(printable(value))
	if !ok {
		return "", refusal(badSettingValue, "%s cannot be %.80q", titleOf(name), value).hint("it is %s", d.valid)
	}
	return checked, nil
}

func checkSwitch(value string) (string, bool) {
	on, err := readBool(syntax.Option{Value: value})
	if on {
		return "on", true
	}
	return "off", err == nil
}

func readBool(option syntax.Option) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(option.Value)) {
	case "on", "true", "t", "yes", "y", "1":
		return true, nil
	case "off", "false", "f", "no", "n", "0":
		return false, nil
	default:
		return false, fault.New(fault.Invalid, "%s is true or false, not %.40q", option.Name, option.Value).At(option.Offset)
	}
}

func checkDuration(value string) (string, bool) {
	length, err := readDuration(syntax.Option{Value: value})
	switch {
	case length == 0:
		return "0", err == nil
	case length%time.Minute == 0:
		return strconv.Itoa(int(length/time.Minute)) + "min", true
	case length%time.Second == 0:
		return strconv.Itoa(int(length/time.Second)) + "s", true
	default:
		return strconv.FormatInt(length.Milliseconds(), 10) + "ms", true
	}
}

var noTime = regexp.MustCompile(`^0+ *[a-z]*$`)

// readDuration takes a bare number for milliseconds.
func readDuration(option syntax.Option) (time.Duration, error) {
	if noTime.MatchString(option.Value) {
		return 0, nil
	}
	if strings.Trim(option.Value, "0123456789.") == "" {
		option.Value += "ms"
	}
	return option.Interval()
}

func checkZone(value string) (string, bool) {
	zone, ok := readZone(value)
	return zone.String(), ok
}

var zoneOffset = regexp.MustCompile(`^(?i)(<[^>]*>|GMT|UTC)?([+-]?)(\d\d?)(?::([0-5]\d))?$`)

// readZone follows Postgres, in which a bare number counts hours to the east, and any other offset to the west.
func readZone(name string) (*time.Location, bool) {
	if slices.Contains([]string{"utc", "gmt", "z", "etc/utc"}, strings.ToLower(name)) {
		return time.UTC, true
	}
	parts := zoneOffset.FindStringSubmatch(name)
	if parts == nil {
		zone, err := time.LoadLocation(name)
		return zone, err == nil && name != "" && name != "Local"
	}
	hours, _ := strconv.Atoi(parts[3])
	minutes, _ := strconv.Atoi(parts[4])
	east := (hours*60 + minutes) * 60
	if bare := parts[1]+parts[4] == ""; bare == (parts[2] == "-") {
		east = -east
	}
	if east == 0 {
		return time.UTC, true
	}
	return time.FixedZone("<"+string(appendOffset(nil, east))+">"+string(appendOffset(nil, -east)), east), hours < 16
}
