package pgwire

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgcatalog"
)

// state is a SQLSTATE.
type state string

var stateOfCode = map[fault.Code]state{
	fault.Syntax:       "42601", // syntax_error
	fault.Invalid:      "42000", // syntax_error_or_access_rule_violation
	fault.BadData:      "22P02", // invalid_text_representation
	fault.Query:        "22000", // data_exception
	fault.NotFound:     "42P01", // undefined_table
	fault.Exists:       "42P07", // duplicate_table
	fault.Conflict:     "55000", // object_not_in_prerequisite_state
	fault.Unauthorized: "28P01", // invalid_password
	fault.Forbidden:    "42501", // insufficient_privilege
	fault.Unsupported:  notSupported,
	fault.TooLarge:     overLimit,
	fault.Busy:         "53000", // insufficient_resources
	fault.Canceled:     queryCanceled,
	fault.Unavailable:  "57P03", // cannot_connect_now
	fault.DiskFull:     "53100", // disk_full
	fault.Damaged:      "XX001", // data_corrupted
}

// The states of failures that only this door knows.
const (
	plainWarning        state = "01000"
	connectionFailure   state = "08006"
	protocolViolation   state = "08P01"
	notSupported        state = "0A000"
	badSettingValue     state = "22023"
	badCopyFormat       state = "22P04"
	inTransaction       state = "25001"
	readOnlyTransaction state = "25006"
	noTransaction       state = "25P01"
	failedTransaction   state = "25P02"
	noSuchStatement     state = "26000"
	needsTLS            state = "28000"
	noSuchCursor        state = "34000"
	noSuchSavepoint     state = "3B001"
	noSuchSetting       state = "42704"
	cursorExists        state = "42P03"
	statementExists     state = "42P05"
	tooManyConnections  state = "53300"
	overLimit           state = "54000"
	fixedSetting        state = "55P02"
	queryCanceled       state = "57014"
	adminShutdown       state = "57P01"
	internalError       state = "XX000"
)

// stateError is a failure that drivers know by a state of its own.
type stateError struct {
	state state
	cause *fault.Error
	// routine is where Postgres raises it, if drivers look at that.
	routine string
}

func (e stateError) Error() string { return e.cause.Message }
func (e stateError) Unwrap() error { return e.cause }

func refusal(state state, format string, args ...any) stateError {
	return stateError{state: state, cause: fault.New(fault.Invalid, format, args...)}
}

func (e stateError) hint(format string, args ...any) stateError {
	e.cause = e.cause.WithHint(format, args...)
	return e
}

var (
	errCanceled = refusal(queryCanceled, "canceling statement due to user request")
	errTimedOut = refusal(queryCanceled, "canceling statement due to statement timeout")
	errShutdown = refusal(adminShutdown, "the server is shutting down")
	errGone     = refusal(connectionFailure, "the client has gone")
	// Drivers know errStale by these words, and prepare the statement again.
	errStale = stateError{
		state: notSupported, routine: "RevalidateCachedQuery",
		cause: fault.New(fault.Conflict, "cached plan must not change result type").WithHint("prepare the statement again"),
	}
)

// shifted moves an error's position from a part of a text to the whole. A negative offset drops it.
func shifted(err error, offset int) error {
	if err == nil || fault.From(err).Position == 0 {
		return err
	}
	if offset < 0 {
		return fault.From(err).At(-1)
	}
	return fault.From(err).Shifted(offset)
}

// report explains an error, whose position is in sql.
func report(severity string, err error, sql string) *pgproto3.ErrorResponse {
	known, own := fault.From(err), stateError{}
	errors.As(err, &own)
	own.state = cmp.Or(own.state, state(pgcatalog.State(known.Message)))
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(cmp.Or(own.state, narrowState(known), stateOfCode[known.Code], internalError)),
		Message: printable(known.Message), Hint: printable(known.Hint), Routine: own.routine,
	}
	if known.Position > 0 && known.Position <= len(sql)+1 && sql != "" {
		response.Position = int32(utf8.RuneCountInString(sql[:known.Position-1])) + 1
	}
	return response
}

// printable keeps users' values from ending a field of a message, or from being unreadable to a driver.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}
