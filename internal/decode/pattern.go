package decode

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
)

// pattern is the members of a record that had only plain values of columns. The next records are likely to be alike.
type pattern struct {
	members []step
	absent  []*target
}

// step's lead starts with its brace or comma.
type step struct {
	lead
	*target
}

// learn takes the record that quickRecord has just read, if a pattern is wanted and the record is plain.
func (t *pattern) learn(p *piece) {
	r := &p.json
	if p.alike.tookOne(); p.alike.wait > 0 || len(t.members) > 0 || !r.ascii {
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

// wantedJSON is how many lines to offer readAlike.
func (p *piece) wantedJSON() int {
	if len(p.json.pattern.members) == 0 || p.inArray {
		return 0
	}
	return p.alike.wanted()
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
	if p.endAlike(offered, alike); p.alike.wait > 0 {
		t.members = t.members[:0]
	}
	return alike
}

// Each of these moves the lines past something, and returns those before the first that lacks it.

func (l *lead) skipByWords(text []byte, lines []line) []line {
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
	return lines
}

// skip takes a lead of any length.
func (l *lead) skip(text []byte, lines []line) []line {
	lines = l.skipByWords(text, lines)
	for i := 0; len(l.text) > 16 && i < len(lines); i++ {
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
