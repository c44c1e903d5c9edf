package pgwire

import (
	"regexp"

	"github.com/freshetdb/freshet/internal/fault"
)

// narrowStates are those that programs catch, and that share a code with other failures. They go by the message,
// which is all that tells DuckDB's errors apart.
var narrowStates = []struct {
	code    fault.Code
	message *regexp.Regexp
	state   state
}{
	{fault.Invalid, regexp.MustCompile(`^Referenced column |^\S+ has no column |^[^"]*"[^"]*" does not have a column named`), "42703"}, // undefined_column
	{fault.Invalid, regexp.MustCompile(`^there is no function |^No function matches `), "42883"},                                       // undefined_function
	{fault.Invalid, regexp.MustCompile(`^Ambiguous reference to column `), "42702"},                                                    // ambiguous_column
	{fault.Invalid, regexp.MustCompile(`^column .* must appear in the GROUP BY `), "42803"},                                            // grouping_error
	{fault.Exists, regexp.MustCompile(`^\S+ already has a column `), "42701"},                                                          // duplicate_column
	{fault.Exists, regexp.MustCompile(`^(token|alert|source|sink) `), "42710"},                                                         // duplicate_object
	{fault.NotFound, regexp.MustCompile(`^there is no (token|alert|source|sink|commit|open incident) `), "42704"},                      // undefined_object
	{fault.Conflict, regexp.MustCompile(`^\S+ is read by `), "2BP01"},                                                                  // dependent_objects_still_exist
	{fault.Conflict, regexp.MustCompile(`^nothing was stored: two rows of `), "23505"},                                                 // unique_violation
	{fault.BadData, regexp.MustCompile(`^[^"]*column [^"]* is NOT NULL, and its value is missing`), "23502"},                           // not_null_violation
	{fault.Query, regexp.MustCompile(`^Overflow in |^Type \w+ with value .* out of range`), "22003"},                                   // numeric_value_out_of_range
	{fault.Query, regexp.MustCompile(`^Could not convert string `), "22P02"},                                                           // invalid_text_representation
}

// narrowState is "" if the code says all that is known.
func narrowState(err *fault.Error) state {
	for _, narrow := range narrowStates {
		if narrow.code == err.Code && narrow.message.MatchString(err.Message) {
			return narrow.state
		}
	}
	return ""
}
