package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

// Code names a kind of failure. A later server may send codes that are not listed here.
type Code string

// The codes.
const (
	CodeSyntax           Code = "syntax_error"           // SQL that does not parse
	CodeInvalid          Code = "invalid"                // a request, option or statement that makes no sense
	CodeBadData          Code = "bad_data"               // input that cannot be read
	CodeQueryFailed      Code = "query_failed"           // an expression failed while a query ran
	CodeUnsupported      Code = "unsupported"            // valid elsewhere, but not in Freshet
	CodeUnauthorized     Code = "unauthorized"           // the token is missing or wrong
	CodeForbidden        Code = "forbidden"              // refused for safety, or the server's certificate is not trusted
	CodeNotFound         Code = "not_found"              // no such stream, view, row or commit
	CodeCanceled         Code = "canceled"               // the context ended, or the upload stalled
	CodeAlreadyExists    Code = "already_exists"         // the name is taken
	CodeConflict         Code = "conflict"               // the request contradicts what is stored
	CodeTooLarge         Code = "too_large"              // past a limit
	CodeUnsupportedMedia Code = "unsupported_media_type" // an unknown compression
	CodeBusy             Code = "busy"                   // writes outrun the server; nothing was stored
	CodeUnavailable      Code = "unavailable"            // no answer came, or the server is stopping
	CodeDiskFull         Code = "disk_full"              // there is no room to store it
	CodeDamaged          Code = "damaged"                // a stored file fails its checksum
	CodeInternal         Code = "internal"               // anything else
)

// Error is a failure, as the server explained it or as the client met it.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Hint says what to do next. It may be empty.
	Hint string `json:"hint"`
	// Position (in bytes), Line and Column (in characters) point into the SQL. Each counts from 1, and is 0 if there is no place.
	Position int `json:"position"`
	Line     int `json:"line"`
	Column   int `json:"column"`

	cause error
	// retryAfter is the pause that the server asked for.
	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error of the network or the context, if that was the cause.
func (e *Error) Unwrap() error { return e.cause }

// CodeOf returns the code of the [*Error] in err, or "" if there is none.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	return ""
}

func newError(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

func (e *Error) withHint(hint string) *Error {
	e.Hint = hint
	return e
}

// canceled wraps both errors of an ended context, since a cause need not be its Err.
func canceled(ctx context.Context) *Error {
	return &Error{Code: CodeCanceled, Message: context.Cause(ctx).Error(), cause: errors.Join(ctx.Err(), context.Cause(ctx))}
}

func (c *Client) unanswered(ctx context.Context, err error) *Error {
	var dial *net.OpError
	var certificate *tls.CertificateVerificationError
	switch {
	case ctx.Err() != nil:
		return canceled(ctx)
	case errors.As(err, &certificate):
		return &Error{Code: CodeForbidden, Message: fmt.Sprintf("%s is not trusted: %v", c.url, certificate.Err), cause: err}
	case errors.As(err, &dial) && dial.Op == "dial":
		return &Error{Code: CodeUnavailable, Message: fmt.Sprintf("no server answers at %s: %v", c.url, dial.Err), cause: err}
	default:
		return newError(CodeUnavailable, "no answer came from %s: %w", c.url, err)
	}
}
