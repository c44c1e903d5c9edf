package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/place"
)

// The failures that only HTTP has.
const (
	wrongMethod fault.Code = "method_not_allowed"
	wrongMedia  fault.Code = "unsupported_media_type"
)

// statuses leaves out the codes that are the server's own failure.
var statuses = map[fault.Code]int{
	fault.Syntax:       http.StatusBadRequest,
	fault.Invalid:      http.StatusBadRequest,
	fault.BadData:      http.StatusBadRequest,
	fault.Query:        http.StatusBadRequest,
	fault.Unsupported:  http.StatusBadRequest,
	fault.Unauthorized: http.StatusUnauthorized,
	fault.Forbidden:    http.StatusForbidden,
	fault.NotFound:     http.StatusNotFound,
	wrongMethod:        http.StatusMethodNotAllowed,
	fault.Canceled:     http.StatusRequestTimeout,
	fault.Exists:       http.StatusConflict,
	fault.Conflict:     http.StatusConflict,
	fault.TooLarge:     http.StatusRequestEntityTooLarge,
	wrongMedia:         http.StatusUnsupportedMediaType,
	fault.Busy:         http.StatusTooManyRequests,
	fault.Unavailable:  http.StatusServiceUnavailable,
	fault.DiskFull:     http.StatusInsufficientStorage,
}

// detailed is an error with more to tell: the SQL that it points into, or what became of a write's rows.
type detailed struct {
	error
	sql     string
	receipt *engine.Receipt
}

func (d detailed) Unwrap() error { return d.error }

func (a *api) fail(x *exchange, err error) {
	known := fault.From(err)
	status := cmp.Or(statuses[known.Code], http.StatusInternalServerError)
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		x.w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		a.Logger.Error("a request failed", "path", x.r.URL.Path, "error", err)
	}

	x.reply(status, append(spellError(err), '\n'))
}

func spellError(err error) []byte {
	known := fault.From(err)
	var details detailed
	errors.As(err, &details)
	out := appendString(nil, `{"error":{"code":`, string(known.Code))
	out = appendString(out, `,"message":`, known.Message)
	out = appendString(out, `,"hint":`, known.Hint)
	if known.Position > 0 && details.sql != "" {
		at := place.Find(details.sql, known.Position)
		out = appendNumber(out, `,"position":`, int64(known.Position))
		out = appendNumber(out, `,"line":`, int64(at.Line))
		out = appendNumber(out, `,"column":`, int64(at.Column))
	}
	out = append(out, '}')
	if details.receipt != nil {
		out = appendReceipt(append(out, ','), details.receipt)
	}
	return append(out, '}')
}

func appendString(out []byte, prefix, value string) []byte {
	return duck.AppendJSONString(append(out, prefix...), []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func appendNumber(out []byte, prefix string, value int64) []byte {
	return strconv.AppendInt(append(out, prefix...), value, 10)
}
