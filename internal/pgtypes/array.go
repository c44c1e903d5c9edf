package pgtypes

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	arraySpace     = " \t\n\r\v\f"
	mostDimensions = 8
)

// bounds may come before an array that does not count from 1.
var bounds = regexp.MustCompile(`^\s*(\[-?\d+(:-?\d+)?\])+\s*=`)

// SplitArray reads an array in text, such as {{a, "b c"}, {NULL, \\x01}}. It returns the values, with nil for NULL,
// and the length in each dimension. pgx's reader is for what Postgres writes, and keeps spaces and backslashes outside quotes.
func SplitArray(text []byte) (values [][]byte, lengths []int, ok bool) {
	r := arrayReader{rest: text[len(bounds.Find(text)):]}
	ok = r.accept('{') && r.array(0) && len(bytes.Trim(r.rest, arraySpace)) == 0
	return r.values, r.lengths, ok
}

type arrayReader struct {
	rest    []byte
	values  [][]byte
	lengths []int
}

func (r *arrayReader) accept(symbol byte) (found bool) {
	r.rest, found = bytes.CutPrefix(bytes.TrimLeft(r.rest, arraySpace), []byte{symbol})
	return found
}

// array reads what follows an opening brace. The first array at each depth sets the shape of the others.
func (r *arrayReader) array(depth int) bool {
	if r.accept('}') {
		return depth == 0
	}
	first := depth == len(r.lengths)
	if first && (len(r.values) > 0 || depth == mostDimensions) {
		return false
	} else if first {
		r.lengths = append(r.lengths, 0)
	}
	count := 0
	for more := true; more; more = r.accept(',') {
		if nested := r.accept('{'); nested && !r.array(depth+1) || !nested && (depth+1 != len(r.lengths) || !r.value()) {
			return false
		}
		count++
	}
	if first {
		r.lengths[depth] = count
	}
	return count == r.lengths[depth] && r.accept('}')
}

func (r *arrayReader) value() bool {
	quoted, escaped, ends := r.accept('"'), false, `{},"`
	if quoted {
		ends = `"`
	}
	value, kept := []byte{}, 0
	for ; len(r.rest) > 0 && strings.IndexByte(ends, r.rest[0]) < 0; r.rest = r.rest[1:] {
		escapes := r.rest[0] == '\\' && len(r.rest) > 1
		if escapes {
			r.rest, escaped = r.rest[1:], true
		}
		if value = append(value, r.rest[0]); quoted || escapes || strings.IndexByte(arraySpace, r.rest[0]) < 0 {
			kept = len(value)
		}
	}
	if value = value[:kept]; !quoted && !escaped && bytes.EqualFold(value, []byte("NULL")) {
		value = nil
	}
	r.values = append(r.values, value)
	return quoted && r.accept('"') || !quoted && kept > 0
}
