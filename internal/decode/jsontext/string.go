package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// special sets the high bit of the first quote, backslash or control character among eight bytes.
// Bits above that one mean nothing.
func special(word uint64) uint64 {
	// Flipping bit 1 turns a quote into a space and keeps control characters below it.
	return ((word ^ lowBits*2 - lowBits*0x21) | (word ^ lowBits*'\\' - lowBits)) &^ word & highBits
}

// copyWords is CopyASCII for any processor.
func copyWords(room, text []byte) (n int) {
	for ; n+8 <= min(len(room), len(text)); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		binary.LittleEndian.PutUint64(room[n:], word)
		if found := special(word) | word&highBits; found != 0 {
			return n + bits.TrailingZeros64(found)>>3
		}
	}
	return n
}

// plain skips the bytes of a string that stand for themselves.
func plain(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		if found := special(binary.LittleEndian.Uint64(data[i:])); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

// String scans a string.
func String(data []byte, i int) (_ int, err error) {
	for i++; err == nil; {
		switch i = plain(data, i); At(data, i) {
		case '"':
			return i + 1, nil
		case '\\':
			_, i, err = escape(data, i)
		default:
			return unexpected(data, i)
		}
	}
	return i, err
}

// Unquote scans a string and appends its text. Half a surrogate pair becomes U+FFFD, as in encoding/json.
func Unquote(out, data []byte, i int) ([]byte, int, error) {
	for i++; ; {
		end := plain(data, i)
		out = append(out, data[i:end]...)
		if At(data, end) == '"' {
			return out, end + 1, nil
		}
		char, next, err := escape(data, end)
		if err != nil {
			return out, next, err
		}
		out, i = utf8.AppendRune(out, char), next
	}
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape scans an escape, or the two that make a surrogate pair.
func escape(data []byte, i int) (char rune, end int, err error) {
	if At(data, i) != '\\' {
		end, err = unexpected(data, i)
		return 0, end, err
	}
	if short := escaped[At(data, i+1)]; short != 0 {
		return rune(short), i + 2, nil
	}
	if char, end, err = codeUnit(data, i+1); err != nil || !utf16.IsSurrogate(char) {
		return char, end, err
	}
	if At(data, end) == '\\' {
		second, pairEnd, err := codeUnit(data, end+1)
		if pair := utf16.DecodeRune(char, second); err == nil && pair != utf8.RuneError {
			return pair, pairEnd, nil
		}
	}
	return utf8.RuneError, end, nil
}

func codeUnit(data []byte, i int) (unit rune, end int, err error) {
	if At(data, i) != 'u' {
		end, err = unexpected(data, i)
		return 0, end, err
	}
	for end = i + 1; end < i+5; end++ {
		switch digit := At(data, end); {
		case digit-'0' <= 9:
			unit = unit<<4 | rune(digit-'0')
		case digit|0x20-'a' < 6:
			unit = unit<<4 | rune(digit|0x20-'a'+10)
		default:
			end, err = unexpected(data, end)
			return 0, end, err
		}
	}
	return unit, end, nil
}

// Quote appends text as a string. Bytes that are not UTF-8 pass through, for the reader to refuse.
func Quote(out, text []byte) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for i := 0; ; {
		end := plain(text, i)
		out = append(out, text[i:end]...)
		switch {
		case end == len(text):
			return append(out, '"')
		case text[end] < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[text[end]>>4], hex[text[end]&15])
		default:
			out = append(out, '\\', text[end])
		}
		i = end + 1
	}
}

// Compact appends a valid value without its white space. Half a surrogate pair, which DuckDB's JSON
// functions would fail on, becomes U+FFFD.
func Compact(out, valid []byte) []byte {
	if valid[0] != '{' && valid[0] != '[' && bytes.IndexByte(valid, '\\') < 0 {
		return append(out, valid...)
	}
	copied := 0
	for i := 0; i < len(valid); {
		switch {
		case valid[i] <= ' ':
			out = append(out, valid[copied:i]...)
			i = Space(valid, i)
			copied = i
		case valid[i] == '"':
			for i = plain(valid, i+1); valid[i] == '\\'; {
				char, end, _ := escape(valid, i)
				if char == utf8.RuneError {
					out, copied = append(append(out, valid[copied:i]...), `\ufffd`...), end
				}
				i = plain(valid, end)
			}
			i++
		default:
			i++
		}
	}
	return append(out, valid[copied:]...)
}
