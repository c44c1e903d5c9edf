package httpapi

import (
	"mime"
	"strings"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/fault"
)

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
