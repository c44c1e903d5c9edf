package httpapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

// origin is what sys.commits shows for a request that names none.
const origin = "http"

var writeParameters = slices.Concat(
	[]string{"tag", "origin", "on_error", "create", "columns", "dry_run", "sample", "load", "digest", "unlimited"}, decode.OptionNames)

func (a *api) write(x *exchange) error {
	w := engine.Write{
		Stream: x.r.PathValue("name"), Body: &x.body, Length: x.r.ContentLength, Origin: origin, IdempotencyKey: x.r.Header.Get("Idempotency-Key"),
		Options: decode.Options{MaxBytes: a.MaxBodyBytes},
	}
	// Parameters come second, so that they overrule headers.
	mediaErr := readContentType(&w.Options, x.r.Header.Get("Content-Type"))
	if err := readContentEncoding(&w.Options, x.r.Header.Get("Content-Encoding")); err != nil {
		return err
	}
	err := eachParameter(x.r.URL.RawQuery, writeParameters, func(name, value string) error {
		if name == "format" {
			mediaErr = nil
		}
		return setParameter(&w, name, value)
	})
	if err := cmp.Or(err, mediaErr); err != nil {
		return err
	}
	if w.Options.MaxBytes > 0 {
		const remedy = "send it in parts, use freshet load or ?unlimited=true, or raise the server's --max-body"
		if err := x.body.bound(w.Options.MaxBytes, remedy); err != nil {
			return err
		}
	}

	receipt, err := a.engine.Write(x.r.Context(), w)
	if err != nil {
		return detailed{error: cmp.Or(x.body.failure(), err), receipt: receipt}
	}
	out := append(make([]byte, 0, 96), '{')
	x.reply(http.StatusOK, append(appendReceipt(out, receipt), "}\n"...))
	return nil
}

func setParameter(w *engine.Write, name, value string) (err error) {
	switch name {
	case "tag":
		w.Tag = value
	case "origin":
		w.Origin = value
	case "digest":
		w.Digest = value
	case "on_error":
		w.Abort, err = parseChoice(name, value, "reject", "abort")
	case "create":
		w.Create, err = parseBool(name, value)
	case "columns":
		w.NewColumns = value
	case "dry_run":
		w.DryRun, err = parseBool(name, value)
	case "sample":
		if w.SampleRows, err = strconv.Atoi(value); err != nil {
			err = fault.New(fault.Invalid, "sample is a number of rows, not %.40q", value)
		}
	case "load":
		w.Load = true
		w.SkipIfLoaded, err = parseChoice(name, value, "again", "once")
	case "unlimited":
		var unlimited bool
		if unlimited, err = parseBool(name, value); unlimited {
			w.Options.MaxBytes = 0
		}
	default:
		err = w.Options.Set(name, value)
	}
	return err
}
