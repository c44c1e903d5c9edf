// Package fault is the one error type that users see: a code, a message, a place and a hint.
package fault

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// Code names a kind of failure. Codes are part of the HTTP API and never change.
type Code string

// The codes. Each front door maps them once to its own statuses.
const (
	Syntax       Code = "syntax_error"   // SQL that does not parse
	Invalid      Code = "invalid"        // a request, option or statement that makes no sense
	BadData      Code = "bad_data"       // input that cannot be read
	Query        Code = "query_failed"   // an expression failed while a query ran
	NotFound     Code = "not_found"      // no such stream, view, commit or route
	Exists       Code = "already_exists" // the name is taken
	Conflict     Code = "conflict"       // the request contradicts what is stored
	Unauthorized Code = "unauthorized"   // the token is missing, wrong or dropped
	Forbidden    Code = "forbidden"      // refused for safety, or to this role
	Unsupported  Code = "unsupported"    // valid elsewhere, but not here
	TooLarge     Code = "too_large"      // past a limit of size or nesting
	Busy         Code = "busy"           // writes outrun the server; retry
	Canceled     Code = "canceled"       // the caller left or ran out of time
	Unavailable  Code = "unavailable"    // closing, or the directory is in use
	Damaged      Code = "damaged"        // a stored file fails its checksum
	DiskFull     Code = "disk_full"      // there is no room to store it; retry when there is
	Internal     Code = "internal"       // anything else
)

// Error is a failure explained for a user.
type Error struct {
	Code    Code
	Message string
	Hint    string
	// Position is the 1-based byte offset in the SQL text that is at fault, or 0.
	Position int
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// WithHint returns a copy that says what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// At returns a copy that points at a 0-based byte offset in SQL text, or nowhere if it is negative.
func (e *Error) At(offset int) *Error {
	placed := *e
	placed.Position = max(offset+1, 0)
	return &placed
}

// Shifted returns a copy whose position, if it has one, is in a text that holds the failed part at an offset.
func (e *Error) Shifted(offset int) *Error {
	shifted := *e
	if shifted.Position > 0 {
		shifted.Position += offset
	}
	return &shifted
}

// From explains any non-nil error, keeping the context that wrapping added to its message.
func From(err error) *Error {
	var known *Error
	switch {
	case errors.As(err, &known):
		wrapped := *known
		wrapped.Message = err.Error()
		return &wrapped
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return &Error{Code: Canceled, Message: err.Error()}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return NoRoom(err.Error())
	default:
		return &Error{Code: Internal, Message: err.Error()}
	}
}

// NoRoom explains a failure to write that a full disk has caused.
func NoRoom(cause string) *Error {
	return New(DiskFull, "the disk is full: %s", cause).WithHint("make room on it, and retry; what was acknowledged is safe")
}

// Is reports whether err has the code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
