package httpapi

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

// eachParameter visits a query string. It refuses unknown names, since ignoring a mistyped
// on_error or dry_run would store what the caller meant not to.
func eachParameter(query string, known []string, set func(name, value string) error) error {
	if query == "" {
		return nil
	}
	// A semicolon is a common delimiter, which ParseQuery takes only escaped.
	parameters, err := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	if err != nil {
		return fault.New(fault.Invalid, "the query string cannot be read: %v", err).WithHint("write %% as %%25")
	}
	for name, values := range parameters {
		if !slices.Contains(known, name) {
			return fault.New(fault.Invalid, "unknown parameter %.80q", name).
				WithHint("the parameters are %s", strings.Join(known, ", ")).Suggest(name, known)
		}
		if len(values) > 1 {
			return fault.New(fault.Invalid, "parameter %s is given %d times", name, len(values))
		}
		if err := set(name, values[0]); err != nil {
			return err
		}
	}
	return nil
}

func parseBool(name, value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fault.New(fault.Invalid, "%s is true or false, not %.40q", name, value)
	}
	return on, nil
}

func parseInt(name, value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil {
		return 0, fault.New(fault.Invalid, "%s is a whole number, not %.40q", name, value)
	}
	return n, nil
}

// parseChoice reports whether a value is the second of two.
func parseChoice(name, value, first, second string) (bool, error) {
	if value != first && value != second {
		return false, fault.New(fault.Invalid, "%s is %s or %s, not %.40q", name, first, second, value)
	}
	return value == second, nil
}
