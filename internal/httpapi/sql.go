package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/room"
)

const (
	maxSQLBytes = 16 << 20
	// sqlExpansion guesses how many times its size a statement takes once it is parsed.
	sqlExpansion = 8
)

func (a *api) sql(x *exchange) error {
	escapeFormulas := true
	err := eachParameter(x.r.URL.RawQuery, []string{"escape_formulas"}, func(name, value string) (err error) {
		escapeFormulas, err = parseBool(name, value)
		return err
	})
	if err != nil {
		return err
	}
	ctx, release := a.engine.Intake(x.r.Context())
	defer release()
	x.body.charge = func(read int64) error { return room.Need(ctx, sqlExpansion*read) }
	request, err := readRequest(x)
	if err != nil {
		return err
	}
	result, err := a.engine.Exec(x.r.Context(), request)
	if err != nil {
		return detailed{error: err, sql: request.SQL}
	}
	defer result.Close()
	switch answer := newAnswer(x, result); accepted(x.r.Header.Get("Accept")) {
	case csvMedia:
		answer.sendCSV(escapeFormulas)
	case ndjsonMedia:
		answer.sendObjects(ndjsonMedia)
	default:
		answer.sendJSON()
	}
	return nil
}

func readRequest(x *exchange) (engine.Request, error) {
	request := engine.Request{Origin: origin}
	if encoding := x.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return request, fault.New(wrongMedia, "SQL cannot be sent with the encoding %.40q", encoding).WithHint("send it uncompressed")
	}
	if err := x.body.bound(maxSQLBytes, "send many rows to /v1/streams/NAME, not in an INSERT"); err != nil {
		return request, err
	}
	body, err := io.ReadAll(&x.body)
	if err != nil {
		return request, err
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	// No statement starts with a brace, so the type need not be declared.
	media, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type"))
	if media == jsonMedia || bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		request.SQL, request.Params, err = readJSON(body)
	} else {
		request.SQL = string(body)
	}
	if err == nil && strings.TrimSpace(request.SQL) == "" {
		err = fault.New(fault.Invalid, "the request has no SQL").WithHint(requestShape)
	}
	return request, err
}

const requestShape = `send SQL as text/plain, or {"sql":"SELECT $1","params":[1]} as application/json`

func readJSON(body []byte) (string, []duck.Param, error) {
	var request struct {
		SQL    string            `json:"sql"`
		Params []json.RawMessage `json:"params"`
	}
	if err := decodeObject(body, &request, requestShape); err != nil {
		return "", nil, err
	}
	params := make([]duck.Param, len(request.Params))
	for i, raw := range request.Params {
		var err error
		if params[i], err = readParam(raw); err != nil {
			return "", nil, err
		}
	}
	return request.SQL, params, nil
}

func readParam(raw json.RawMessage) (duck.Param, error) {
	switch raw[0] {
	case 'n':
		return duck.Null(), nil
	case 't', 'f':
		return duck.Bool(raw[0] == 't'), nil
	case '"':
		var text string
		err := json.Unmarshal(raw, &text)
		return duck.Text(text), err
	case '[', '{':
		return duck.Text(string(raw)), nil
	default:
		return duck.Number(string(raw))
	}
}
