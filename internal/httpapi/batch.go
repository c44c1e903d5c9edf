package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

const (
	// batchPatience is how long a read waits for rows, well within what proxies allow.
	batchPatience    = 20 * time.Second
	defaultBatchRows = 10_000
	batchShape       = "send multipart/form-data, with a field of JSON lines named rows/STREAM for each stream, and last one named state, even if it is empty"
)

func (a *api) batch(x *exchange) error {
	if x.r.Method == http.MethodPost {
		return a.commitBatch(x)
	}
	limit := defaultBatchRows
	err := eachParameter(x.r.URL.RawQuery, []string{"limit"}, func(name, value string) (err error) {
		limit, err = parseInt(name, value)
		return err
	})
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(a.Draining, batchPatience)
	defer cancel()
	batch, err := a.engine.ReadBatch(x.r.Context(), x.r.PathValue("position"), limit, patience.Done())
	if err != nil {
		return err
	}
	header := x.w.Header()
	header.Set(positionHeader, batch.Position)
	header.Set("Freshet-Missed", strconv.FormatInt(batch.Missed, 10))
	header.Set("Content-Type", ndjsonMedia)
	header.Set("Content-Length", strconv.Itoa(len(batch.Rows)))
	header.Set("Cache-Control", "no-store")
	(&answer{exchange: x, out: batch.Rows}).flush()
	return nil
}

func (a *api) commitBatch(x *exchange) error {
	derived := engine.Derived{Position: x.r.PathValue("position")}
	err := eachParameter(x.r.URL.RawQuery, []string{"tag"}, func(_, value string) error {
		derived.Tag = value
		return nil
	})
	if err := cmp.Or(err, x.body.bound(a.MaxBodyBytes, "read smaller batches, or raise the server's --max-body")); err != nil {
		return err
	}
	x.r.Body = io.NopCloser(&x.body)
	form := &batchForm{}
	form.fields, form.unreadable = x.r.MultipartReader()
	derived.Next = form.next
	receipt, err := a.engine.CommitBatch(x.r.Context(), derived)
	if err != nil {
		return cmp.Or(x.body.failure(), err)
	}
	x.reply(http.StatusOK, append(appendReceipt([]byte{'{'}, receipt), "}\n"...))
	return nil
}

// batchForm reads a batch's fields. The state comes last, since a multipart.Reader takes a form that is cut off for one that has ended.
type batchForm struct {
	fields     *multipart.Reader
	unreadable error
	sawState   bool
}

func (f *batchForm) next() (stream string, rows io.Reader, _ error) {
	if f.unreadable != nil {
		return "", nil, badBatch(f.unreadable)
	}
	field, err := f.fields.NextRawPart()
	switch {
	case f.sawState && errors.Is(err, io.EOF):
		return "", nil, io.EOF
	case f.sawState || errors.Is(err, io.EOF):
		return "", nil, badBatch(errors.New("it does not end with the state"))
	case err != nil:
		return "", nil, badBatch(err)
	}
	escaped, isRows := strings.CutPrefix(field.FormName(), "rows/")
	if stream, _ := url.PathUnescape(escaped); isRows && stream != "" {
		return stream, fieldReader{field}, nil
	}
	if f.sawState = field.FormName() == "state"; !f.sawState {
		return "", nil, badBatch(fmt.Errorf("it has the field %.80q", field.FormName()))
	}
	return "", fieldReader{field}, nil
}

func badBatch(cause error) error {
	return fault.New(fault.Invalid, "the batch cannot be read: %.200v", cause).WithHint(batchShape)
}

// fieldReader blames the request for a field that is cut off.
type fieldReader struct{ io.Reader }

func (f fieldReader) Read(buffer []byte) (int, error) {
	n, err := f.Reader.Read(buffer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = badBatch(err)
	}
	return n, err
}
