package decode

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
)

const (
	// So many lines of up to so many bytes are read at once, and stay in the processor's nearest cache.
	mostAlike, mostAlikeBytes, longestAlike = 64, 16 << 10, 8 << 10
	// mostPause is how many records go by between attempts, where few are alike.
	mostPause = 256
)

// pattern is the members of a record that had only plain values of columns. Programs write every line the same way,
// so many lines can be read a member at a time, in loops that have little to decide.
type pattern struct {
	members []step
	absent  []*target
	lines   []line
	// width is how many lines to try next, after wait more records. Pause is what wait was last set to.
	width, wait, pause int
}

// step's lead starts with its brace or comma.
type step struct {
	lead
	*target
}

// line has been read as far as at. Its record ends at end, and the next line starts at next.
type line struct{ at, end, next int }

// learn takes the record that quickRecord has just read, if a pattern is wanted and the record is plain.
func (t *pattern) learn(p *piece) {
	r := &p.json
	if t.wait = max(t.wait-1, 0); t.wait > 0 || len(t.members) > 0 || !r.ascii {
		return
	}
	t.absent = t.absent[:0]
	for i := range p.targets {
		if p.targets[i].filledIn != r.record {
			t.absent = append(t.absent, &p.targets[i])
		}
	}
	given := len(p.targets) - len(t.absent)
	t.members = slices.Grow(t.members, given)[:given]
	for i, k, opening := 0, r.root.first, byte('{'); i < given; i, k, opening = i+1, k.next, ',' {
		t.members[i].target = k.target
		t.members[i].set(append(append(t.members[i].text[:0], opening), k.text...))
	}
}

// wanted is how many lines to offer readAlike.
func (t *pattern) wanted() int {
	if t.wait > 0 || len(t.members) == 0 {
		return 0
	}
	return t.width + 1
}

// tried keeps the work that is wasted in proportion to what is gained.
func (t *pattern) tried(offered, alike int) {
	switch {
	case alike > 0 && alike == offered:
		t.width = min(2*t.width+1, mostAlike-1)
	case alike >= mostAlike/8:
		t.width = alike / 2
	default:
		t.pause = min(2*t.pause+1, mostPause)
		t.members, t.width, t.wait = t.members[:0], 0, t.pause
	}
	t.pause = max(t.pause-alike/8, 0)
}

// readAlikeLines stores the next lines for as long as they follow the pattern, and reports whether any did.
func (p *piece) readAlikeLines() bool {
	t, text := &p.json.pattern, p.text
	if t.wanted() == 0 || p.inArray || p.lineEnd != '\n' {
		return false
	}
	lines := t.lines[:0]
	for at, most := p.used, t.wanted(); len(lines) < most && at-p.used < mostAlikeBytes; {
		length := bytes.IndexByte(text[at:min(at+longestAlike, len(text))], '\n')
		if length <= 0 || at+length+len(padding) > len(text) {
			break
		}
		l := line{at: at, end: at + length, next: at + length + 1}
		if text[l.end-1] == '\r' {
			l.end--
		}
		lines, at = append(lines, l), l.next
	}
	if t.lines = lines; len(lines) == 0 && len(text)-p.used < longestAlike {
		return false // the end of the text says nothing against the pattern
	}
	alike := p.readAlike(text, lines)
	if alike > 0 {
		p.countLines(p.used)
		p.count, p.lines, p.used = p.count+alike, p.lines+int64(alike), lines[alike-1].next
		p.counted = p.used
	}
	return alike > 0
}

// readAlike adds a row for each of the first lines that follow the pattern, and counts those. Padding follows the last line.
func (p *piece) readAlike(text []byte, lines []line) int {
	t, offered := &p.json.pattern, len(lines)
	for i := range t.members {
		switch m := &t.members[i]; {
		case m.isText:
			lines = m.readTexts(text, m.skip(text, lines))
		case m.TakesWords():
			lines = m.readIntegers(text, m.skip(text, lines))
		default:
			lines = m.readValues(text, m.skip(text, lines))
		}
	}
	alike := 0
	for alike < len(lines) && lines[alike].at+1 == lines[alike].end && text[lines[alike].at] == '}' {
		alike++
	}
	for _, into := range t.absent {
		into.values.AppendNulls(alike)
	}
	if p.extra.AppendNulls(alike); alike < offered {
		p.block.Rows.Truncate(p.count + alike)
	}
	t.tried(offered, alike)
	return alike
}

// Each of these moves the lines past something, and returns those before the first that lacks it.

func (l *lead) skip(text []byte, lines []line) []line {
	words, masks, length := l.words, l.masks, len(l.text)
	for i := range lines {
		at := lines[i].at
		if at+length >= lines[i].end {
			return lines[:i]
		}
		start := (*[16]byte)(text[at : at+16 : at+16])
		if (binary.LittleEndian.Uint64(start[:])^words[0])&masks[0]|(binary.LittleEndian.Uint64(start[8:])^words[1])&masks[1] != 0 {
			return lines[:i]
		}
		lines[i].at = at + length
	}
	for i := 0; length > 16 && i < len(lines); i++ {
		if !bytes.HasSuffix(text[:lines[i].at], l.text) {
			return lines[:i]
		}
	}
	return lines
}

func (into *target) readValues(text []byte, lines []line) []line {
	for i := range lines {
		length := into.quickJSON(text[lines[i].at:])
		if lines[i].at += length; length == 0 {
			return lines[:i]
		}
	}
	return lines
}

func (into *target) readIntegers(text []byte, lines []line) []line {
	short := shortIntegers(into.values, text, lines)
	return lines[:short+len(into.readValues(text, lines[short:]))]
}

// shortIntegers counts the first lines that are at up to eight digits.
func shortIntegers(c *batch.Column, text []byte, lines []line) int {
	had := len(c.Ints)
	c.Ints = slices.Grow(c.Ints, len(lines))[:had+len(lines)]
	values := c.Ints[had:][:len(lines)]
	for i := range lines {
		at := lines[i].at
		start := (*[16]byte)(text[at : at+16 : at+16])
		word := binary.LittleEndian.Uint64(start[:])
		digits := cell.LeadingDigits(word)
		if digits == 0 || byte(word) == '0' && digits > 1 || start[digits&15]-'0' <= 9 {
			c.Ints = c.Ints[:had+i]
			return i
		}
		values[i], lines[i].at = int64(cell.ValueOf(word, digits)), at+digits
	}
	return len(lines)
}

func (into *target) readTexts(text []byte, lines []line) []line {
	c := into.values
	for i := range lines {
		l := &lines[i]
		if text[l.at] != '"' {
			if len(into.readValues(text, lines[i:i+1])) == 0 {
				return lines[:i]
			}
			continue
		}
		size := jsontext.CopyASCII(c.Bytes[len(c.Bytes):cap(c.Bytes)], text[l.at+1:])
		end := l.at + size + 2
		if text[end-1] == '"' {
			c.Bytes = c.Bytes[:len(c.Bytes)+size]
			c.Ends = append(c.Ends, uint32(len(c.Bytes)))
		} else if end = finishString(c, text, l.at, size); end == 0 || !utf8.Valid(text[l.at:end]) {
			return lines[:i]
		}
		l.at = end
	}
	return lines
}
