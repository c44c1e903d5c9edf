package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
)

// Result is a statement's answer, and the commit that it saw or made.
type Result struct {
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`
	Commit  int64    `json:"commit"`
}

// Query runs statements in order, and returns the last one's result. The parameters are $1, $2 and so on, each
// sent as encoding/json spells it. Since a statement may write, it is never sent again.
func (c *Client) Query(ctx context.Context, sql string, params ...any) (*Result, error) {
	request, err := c.sqlRequest(ctx, nil, sql, params)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	err = c.send(request, func(response *http.Response) error {
		if err := json.NewDecoder(response.Body).Decode(result); err != nil {
			return c.unanswered(ctx, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Form is a way to spell an exported result.
type Form int

// The forms.
const (
	NDJSON Form = iota // an object a line
	CSV                // with a header, and an apostrophe before text that a spreadsheet would run as a formula
	RawCSV             // with a header, and text exactly as stored
)

// Export is like [Client.Query], but copies the result to out without holding it.
func (c *Client) Export(ctx context.Context, out io.Writer, form Form, sql string, params ...any) error {
	media, parameters := "text/csv", url.Values{}
	switch form {
	case NDJSON:
		media = "application/x-ndjson"
	case RawCSV:
		parameters.Set("escape_formulas", "false")
	}
	request, err := c.sqlRequest(ctx, parameters, sql, params)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", media)
	return c.send(request, func(response *http.Response) error {
		_, err := io.Copy(out, c.explaining(ctx, response.Body))
		return err
	})
}

// explaining tells the failures of an answer's body from those of whatever it is copied to.
func (c *Client) explaining(ctx context.Context, body io.Reader) io.Reader {
	return readerFunc(func(buffer []byte) (int, error) {
		n, err := body.Read(buffer)
		if err != nil && err != io.EOF {
			return n, c.unanswered(ctx, err)
		}
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

func (c *Client) sqlRequest(ctx context.Context, parameters url.Values, sql string, params []any) (request *http.Request, err error) {
	body, media := []byte(sql), "text/plain; charset=utf-8"
	if len(params) > 0 {
		media = "application/json"
		if body, err = encodeJSON(map[string]any{"sql": sql, "params": params}); err != nil {
			return nil, err
		}
	}
	if request, err = c.newRequest(ctx, http.MethodPost, "/v1/sql", parameters, bytes.NewReader(body)); err == nil {
		request.Header.Set("Content-Type", media)
	}
	return request, err
}

// encodeJSON spells a value as one line. It leaves < and > alone, since a JSON column keeps the spelling.
func encodeJSON(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, newError(CodeInvalid, "the value cannot be sent: %w", err)
	}
	return line.Bytes(), nil
}
