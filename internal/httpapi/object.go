package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/freshetdb/freshet/internal/fault"
)

// decodeObject refuses unknown fields. The shape is the hint of its errors.
func decodeObject(body []byte, into any, shape string) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fault.New(fault.Invalid, "the JSON request cannot be read: %.200v", err).WithHint("%s", shape)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return fault.New(fault.Invalid, "text follows the JSON request").WithHint("%s", shape)
	}
	return nil
}

func (x *exchange) readObject(into any, maxBytes int64, shape string) error {
	if err := x.body.bound(maxBytes, shape); err != nil {
		return err
	}
	body, err := io.ReadAll(&x.body)
	if err != nil {
		return err
	}
	return decodeObject(body, into, shape)
}

func (x *exchange) replyObject(value any) error {
	out, err := json.Marshal(value)
	if err == nil {
		x.reply(http.StatusOK, append(out, '\n'))
	}
	return err
}
