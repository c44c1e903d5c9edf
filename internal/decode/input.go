package decode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freshetdb/freshet/internal/decode/avrojson"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/room"
)

const byteOrderMark = "\ufeff"

// input is a body, decompressed and held to Options.MaxBytes.
type input struct {
	ctx     context.Context
	body    watchedReader
	plain   io.Reader
	options *Options
	count   int64
	zstd    *zstd.Decoder
}

// watchedReader remembers how its reader failed, to tell that from a failure to decompress.
type watchedReader struct {
	io.Reader
	failure error
}

func (w *watchedReader) Read(buffer []byte) (int, error) {
	n, err := w.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}

func openInput(ctx context.Context, body io.Reader, options *Options) (*input, error) {
	in := &input{ctx: ctx, body: watchedReader{Reader: body}, options: options}
	var err error
	switch in.plain = &in.body; options.Compression {
	case "gzip":
		in.plain, err = gzip.NewReader(&in.body)
	case "zstd":
		in.zstd, err = zstd.NewReader(&in.body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindowBytes))
		in.plain = in.zstd
	}
	if err != nil {
		return nil, in.explain(err)
	}
	return in, nil
}

func (in *input) Read(buffer []byte) (int, error) {
	n, err := in.plain.Read(buffer)
	if in.count += int64(n); in.options.MaxBytes > 0 && in.count > in.options.MaxBytes {
		return 0, tooLarge(in.options.MaxBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, in.explain(err)
	}
	return n, cmp.Or(room.Need(in.ctx, in.memory()), err)
}

// steadyBytes is about what an input of any length takes: its pieces, their rows, and a row group on its way to a file.
var steadyBytes = int64(mostWorkers()+2)*3*headBytes + 16<<20

// memory guesses what has been taken for the input so far.
func (in *input) memory() int64 {
	bytes := min(4*in.count, steadyBytes)
	if in.zstd != nil {
		bytes += min(in.count, MaxWindowBytes)
	}
	return bytes
}

func tooLarge(limit int64) error {
	return fault.New(fault.TooLarge, "the input is larger than %d bytes, uncompressed", limit).
		WithHint("send it in several parts")
}

func (in *input) explain(err error) error {
	switch {
	case errors.Is(in.body.failure, io.ErrUnexpectedEOF):
		return fault.New(fault.BadData, "the input is cut off")
	case in.body.failure != nil:
		return in.body.failure
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fault.New(fault.TooLarge, "the zstd input needs a window of more than %d MiB", MaxWindowBytes>>20).
			WithHint("compress it without --long or --ultra")
	default:
		return fault.New(fault.BadData, "the input is not %s, or is cut off or damaged: %v", in.options.Compression, err)
	}
}

func (in *input) Close() {
	if in.zstd != nil {
		in.zstd.Close()
	}
}

// textReader reads an input's text as UTF-8.
type textReader struct {
	source io.Reader
	ended  bool
}

// fill appends to a buffer until it holds size bytes or the text ends. Small inputs keep it small.
func (t *textReader) fill(buffer []byte, size int) ([]byte, error) {
	for len(buffer) < size && !t.ended {
		if len(buffer) == cap(buffer) {
			buffer = append(make([]byte, 0, min(max(16*len(buffer), 4096), size)), buffer...)
		}
		n, err := t.source.Read(buffer[len(buffer):min(cap(buffer), size)])
		buffer = buffer[:len(buffer)+n]
		if t.ended = errors.Is(err, io.EOF); err != nil && !t.ended {
			return buffer, err
		}
	}
	return buffer, nil
}

// head reads the first piece of text, of which the buffer may have the start. Plain UTF-8, the usual case, is not copied through a decoder.
func (t *textReader) head(buffer []byte, size int, encoding string) ([]byte, error) {
	buffer, err := t.fill(buffer, size)
	if err == nil && bytes.IndexByte(buffer, '\n') < 0 { // how lines end is not yet known
		size = headBytes
		buffer, err = t.fill(buffer, size)
	}
	if err != nil || len(buffer) == 0 {
		return buffer, err
	}
	if encoding != "" || buffer[0] >= byteOrderMark[0] {
		var fallback transform.Transformer = transform.Nop
		if named := encodingOf(encoding); named != nil {
			fallback = named.NewDecoder()
		}
		var raw io.Reader = bytes.NewReader(bytes.Clone(buffer))
		if !t.ended {
			raw = io.MultiReader(raw, t.source)
		}
		*t = textReader{source: transform.NewReader(raw, unicode.BOMOverride(fallback))}
		if buffer, err = t.fill(buffer[:0], size); err != nil {
			return nil, err
		}
	}
	return buffer, refuseBinary(buffer)
}

// encodingOf returns nil for UTF-8, whose decoder would hide bad bytes. The name is empty, or one that Options.Set accepts.
func encodingOf(name string) encoding.Encoding {
	if named, err := htmlindex.Get(name); err == nil && named != unicode.UTF8 {
		return named
	}
	return nil
}

var signatures = [...]struct{ magic, what, hint string }{
	{"\x1f\x8b", "gzip", "name the file .gz, or send Content-Encoding: gzip"},
	{"\x28\xb5\x2f\xfd", "zstd", "name the file .zst, or send Content-Encoding: zstd"},
	{"PAR1\x15", "Parquet", "set format = 'parquet'"},
	{avrojson.Magic, "Avro", "set format = 'avro'"},
	{"PK\x03\x04", "a ZIP archive or a spreadsheet", "unpack it, or save it as CSV"},
}

// refuseBinary gives one clear error for what would be a reject on every line.
func refuseBinary(head []byte) error {
	for _, signature := range signatures {
		if bytes.HasPrefix(head, []byte(signature.magic)) {
			return fault.New(fault.BadData, "the input is %s, not text", signature.what).WithHint("%s", signature.hint)
		}
	}
	if bytes.Count(head[:min(len(head), 16)], []byte{0}) > 1 {
		return fault.New(fault.BadData, "the input is not UTF-8 text and has no byte-order mark").
			WithHint("if it is text, set encoding, such as encoding = 'utf-16le'")
	}
	return nil
}

// lineEndOf returns the byte by which lines are counted: CR only where they end with nothing else.
func lineEndOf(head []byte) byte {
	first := bytes.IndexByte(head, '\n')
	if first < 0 {
		first = len(head)
	}
	if bytes.IndexByte(head[:max(first-2, 0)], '\r') >= 0 && bytes.Count(head, []byte{'\r'}) > 2*bytes.Count(head, []byte{'\n'}) {
		return '\r'
	}
	return '\n'
}
