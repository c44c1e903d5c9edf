package decode

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
)

var (
	flawNotObject = &flaw{cause: `a record must be a JSON object, such as {"name": 1}`}
	flawOpenArray = &flaw{cause: "the array of records is never closed, so the input may be cut off"}
	flawCutJSON   = &flaw{cause: jsontext.ErrCut.Error()}
)

// readJSON finds records: objects on lines, side by side, spread over lines, or in arrays.
func (p *piece) readJSON() {
	text := p.text
	for p.used < len(text) && p.hasRoom() {
		start := p.used
		switch char := text[start]; {
		case char == '{':
			if p.readAlikeLines(p.wantedJSON(), (*piece).readAlike) {
				continue
			}
			if end := p.quickRecord(start); end > 0 {
				p.count, p.used = p.count+1, end
				continue
			}
			p.undo()
		case char == '\n', char == '\r', char == ' ', char == '\t', char == ',' && p.inArray:
			p.used++
			continue
		case char == ']' && p.inArray:
			p.inArray, p.used = false, start+1
			continue
		case char == '[' && !p.inArray:
			opens, err := opensArray(text, start)
			if errors.Is(err, jsontext.ErrCut) && p.awaits(start) {
				return
			}
			if opens {
				p.inArray, p.used = true, start+1
				continue
			}
		case bytes.HasPrefix(text[start:], []byte(byteOrderMark)): // where files were joined
			p.used += len(byteOrderMark)
			continue
		}
		if !p.carefulRecord(start) {
			return
		}
	}
	if p.final && !p.unclosed && p.inArray && p.stop == stopHungry {
		p.reject(len(text), len(text), flawOpenArray)
		p.inArray = false
	}
}

// opensArray tells an array of records from a line such as [1, 2] or [INFO], which is one bad record.
func opensArray(text []byte, start int) (bool, error) {
	i := jsontext.Space(text, start+1)
	if jsontext.At(text, i) == ']' {
		return true, nil
	}
	for jsontext.At(text, i) != '{' {
		end, err := jsontext.Value(text, i, 1)
		if err != nil {
			return false, err
		}
		if i = jsontext.Space(text, end); i == len(text) {
			return false, jsontext.ErrCut
		} else if text[i] != ',' {
			return false, nil
		}
		i = jsontext.Space(text, i+1)
	}
	return true, nil
}

// afterRecord passes the blanks and the comma after a value. What comes next must be another record,
// for otherwise the value is only the start of a broken line.
func (p *piece) afterRecord(i int) (int, error) {
	for comma := false; i < len(p.text); i++ {
		switch char := p.text[i]; {
		case char == '\n':
			return i + 1, nil
		case char == '\r', char == '{', char == ']' && p.inArray:
			return i, nil
		case char == ',' && p.inArray:
			return i + 1, nil
		case char == ',' && !comma:
			comma = true
		case char != ' ' && char != '\t':
			return i, jsontext.ErrSyntax
		}
	}
	if !p.final {
		return i, jsontext.ErrCut
	}
	return i, nil
}

// carefulRecord stores or rejects whatever is at start. It reports false if more text is needed.
func (p *piece) carefulRecord(start int) bool {
	end, err := jsontext.Value(p.text, start, 0)
	next := end
	if err == nil {
		next, err = p.afterRecord(end)
	}
	if errors.Is(err, jsontext.ErrCut) && p.awaits(start) {
		return false
	}
	if err != nil {
		return p.rejectBroken(start, next, err)
	}
	why := flawTooLong
	if p.text[start] != '{' {
		why = flawNotObject
	} else if end-start <= MaxRecordBytes {
		why = p.storeObject(p.text[start:end])
	}
	if why == nil {
		p.count++
	} else {
		p.undo()
		p.reject(start, end, why)
	}
	p.used = next
	return true
}

// rejectBroken rejects as little as it can of text that is not JSON, so that good records survive it.
func (p *piece) rejectBroken(start, at int, err error) bool {
	if p.inArray {
		if end := balancedEnd(p.text, start); end > 0 {
			p.reject(start, end, p.syntaxFlaw(start, at, end, err))
			return true
		}
	}
	end := endOfLine(p.text, start)
	if end < len(p.text) && p.text[start] == '{' {
		var known bool
		if end, known = p.indentedEnd(start, end); !known && p.awaits(start) {
			return false
		}
	}
	why := p.syntaxFlaw(start, at, end, err)
	if end > endOfLine(p.text, start) {
		p.reject(start, end, why)
	} else if !p.rejectLine(start, why) {
		return false
	}
	if p.stop != stopOverlong && (p.final && end == len(p.text) || bytes.HasSuffix(bytes.TrimSpace(p.text[start:end]), []byte("}]"))) {
		p.inArray = false // this reject already tells of the array's end
	}
	return true
}

func (p *piece) syntaxFlaw(start, at, end int, err error) *flaw {
	switch {
	case errors.Is(err, jsontext.ErrDeep) && at < end:
		return &flaw{cause: err.Error()}
	case p.text[start] != '{':
		return flawNotObject
	case at >= end || len(bytes.TrimSpace(p.text[at:end])) == 0:
		return flawCutJSON
	default:
		rest := p.text[at:min(end, at+20)]
		return &flaw{cause: fmt.Sprintf("invalid JSON at byte %d of the record: unexpected %q", at-start+1, rest)}
	}
}

// balancedEnd finds where a broken element of an array ends on its own line by its brackets alone, or returns 0.
func balancedEnd(text []byte, i int) int {
	for start, depth, inString := i, 0, false; i < len(text) && !isLineEnd(text[i]); i++ {
		switch char := text[i]; {
		case inString && char == '\\' && !isLineEnd(jsontext.At(text, i+1)):
			i++
		case char == '"':
			inString = !inString
		case inString:
		case depth == 0 && (char == ',' || char == ']') && i > start:
			return i
		case char == '{', char == '[':
			depth++
		case char == '}', char == ']':
			depth--
		}
	}
	return 0
}

// indentedEnd extends a broken object past its first line if it is pretty-printed, which shows in a
// second line that starts with a name. It then ends with the brace that is indented no more than that
// name, or before the next line that opens an object or closes the array further left.
func (p *piece) indentedEnd(start, end int) (_ int, known bool) {
	text, depth := p.text, -1
	for {
		first := jsontext.Space(text, end)
		if first == len(text) {
			return end, false
		}
		indent := first - end - bytes.LastIndexByte(text[end:first], p.lineEnd) - 1
		if depth < 0 {
			if alone := jsontext.Space(text, start+1) == first; text[first] != '"' && (!alone || text[first] == '{') {
				return end, true
			}
			depth = max(indent, 1)
		}
		if indent < depth && strings.IndexByte("{[]", text[first]) >= 0 {
			return end, true
		}
		if indent < depth && text[first] == '}' {
			next, err := p.afterRecord(first + 1)
			if err != nil {
				return first + 1, !errors.Is(err, jsontext.ErrCut)
			}
			return next, true
		}
		lineEnd := endOfLine(p.text, first)
		if lineEnd == len(text) && !p.final {
			return end, false
		}
		end = lineEnd
	}
}

// cutJSON guesses where the last record of a text starts.
func cutJSON(text []byte, lineEnd byte, array bool) int {
	if !array {
		return bytes.LastIndex(text, []byte{lineEnd, '{'}) + 1
	}
	// The records of an array look alike, so seek the way that one starts: its indentation and first name.
	first := bytes.IndexByte(text, '{')
	if first < 0 {
		return 0
	}
	name := bytes.IndexByte(text[first:min(len(text), first+256)], ':')
	return bytes.LastIndex(text, text[first:first+max(name, 1)])
}
