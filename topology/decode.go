package topology

import (
	"bytes"
	"encoding/json"
)

// newDecoder gives an interface a number as a json.Number, which keeps all its digits.
func newDecoder(text []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder
}

func decode[T any](text []byte) (tuple T, err error) {
	err = newDecoder(text).Decode(&tuple)
	return tuple, err
}
