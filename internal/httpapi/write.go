package httpapi

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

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
		Stream: x.r.PathValue("name"), Body: &x.body, Origin: origin, IdempotencyKey: x.r.Header.Get("Idempotency-Key"),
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

// unsaid is the format of what tools send when told nothing: JSON, unless other options imply another.
const unsaid = "unsaid"

// formats maps media types to formats.
var formats = map[string]string{
	"":                                   unsaid,
	"application/x-www-form-urlencoded":  unsaid,
	"text/plain":                         unsaid,
	"application/octet-stream":           unsaid,
	"application/json":                   "json",
	"application/x-ndjson":               "json",
	"application/ndjson":                 "json",
	"application/jsonl":                  "json",
	"application/x-jsonlines":            "json",
	"text/csv":                           "csv",
	"application/csv":                    "csv",
	"text/tab-separated-values":          "csv",
	"application/vnd.apache.parquet":     "parquet",
	"application/x-parquet":              "parquet",
	"application/parquet":                "parquet",
	"application/avro":                   "avro",
	"application/x-avro":                 "avro",
	"application/vnd.apache.avro":        "avro",
	"application/vnd.apache.avro+binary": "avro",
	"avro/binary":                        "avro",
}

func readContentType(options *decode.Options, header string) error {
	media, parameters := header, map[string]string(nil)
	if formats[media] == "" {
		media, parameters, _ = mime.ParseMediaType(header)
	}
	if formats[media] == "" || media == "" && header != "" {
		return fault.New(wrongMedia, "a body of type %.100q cannot be read", header).
			WithHint("send application/x-ndjson, application/json, text/csv, application/vnd.apache.parquet or application/avro, or name it with ?format=")
	}
	if formats[media] != unsaid {
		options.Format = formats[media]
	}
	if media == "text/tab-separated-values" {
		options.Delimiter = "\t"
	}
	if charset := parameters["charset"]; charset != "" && !strings.EqualFold(charset, "utf-8") {
		return options.Set("encoding", charset)
	}
	return nil
}

func readContentEncoding(options *decode.Options, header string) error {
	switch encoding := strings.ToLower(header); encoding {
	case "", "identity":
		return nil
	case "gzip", "zstd":
		options.Compression = encoding
		return nil
	default:
		return fault.New(wrongMedia, "the encoding %.40q cannot be read", header).WithHint("use gzip or zstd")
	}
}

// appendReceipt appends a receipt's fields, without the braces.
func appendReceipt(out []byte, r *engine.Receipt) []byte {
	if r.Commit == 0 {
		out = append(out, `"commit":null`...)
	} else {
		out = appendNumber(out, `"commit":`, r.Commit)
	}
	out = appendNumber(out, `,"rows":`, r.Rows)
	out = appendNumber(out, `,"duplicates":`, r.Duplicates)
	out = appendNumber(out, `,"rejected":`, r.Rejected)
	out = append(out, `,"errors":[`...)
	for i, row := range r.Errors {
		out = appendNumber(separate(out, i), `{"line":`, row.Line)
		if row.Column != "" {
			out = appendString(out, `,"column":`, row.Column)
		}
		out = append(appendString(out, `,"cause":`, row.Cause), '}')
	}
	out = append(out, ']')
	if r.Skipped {
		out = append(out, `,"skipped":true`...)
	}
	if r.Definition != "" {
		out = appendString(out, `,"definition":`, r.Definition)
	}
	if r.Sample != nil {
		out = appendSample(append(out, `,"sample":`...), r.Sample)
	}
	return out
}

func appendSample(out []byte, sample *engine.Sample) []byte {
	table := sample.Table()
	defer table.Close()
	columns, index := table.Columns(), 0
	out = append(appendColumns(append(out, '{'), columns), `"rows":[`...)
	for row := range table.Rows() {
		out = appendArray(separate(out, index), row, len(columns))
		index++
	}
	return append(out, "]}"...)
}
