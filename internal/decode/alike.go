package decode

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
)

// Programs write every line the same way, so many lines can be read a column at a time, in loops that have little to decide.

const (
	// So many lines of up to so many bytes are read at once, and stay in the processor's nearest cache.
	mostAlike, mostAlikeBytes, longestAlike = 64, 16 << 10, 8 << 10
	// mostPause is how many records go by between attempts, where few are alike.
	mostPause = 256
)

// line has been read as far as at. Its record ends at end, and the next line starts at next.
type line struct{ at, end, next int }

// attempts keeps the work that is wasted on lines that are not alike in proportion to what is gained.
type attempts struct {
	lines []line
	// width is how many more lines than one to try next, after wait more records. Pause is what wait was last set to.
	width, wait, pause int
}

func (a *attempts) wanted() int {
	if a.wait > 0 {
		return 0
	}
	return a.width + 1
}

// tookOne notes a record that was read by itself.
func (a *attempts) tookOne() { a.wait = max(a.wait-1, 0) }

func (a *attempts) tried(offered, alike int) {
	switch {
	case alike > 0 && alike == offered:
		a.width = min(2*a.width+1, mostAlike-1)
	case alike >= mostAlike/8:
		a.width = alike / 2
	default:
		a.pause = min(2*a.pause+1, mostPause)
		a.width, a.wait = 0, a.pause
	}
	a.pause = max(a.pause-alike/8, 0)
}

// readAlikeLines offers so many of the next lines to a reader, and reports whether it stored any. Padding follows the last.
func (p *piece) readAlikeLines(most int, read func(p *piece, text []byte, lines []line) int) bool {
	if most == 0 || p.lineEnd != '\n' {
		return false
	}
	text, lines := p.text, p.alike.lines[:0]
	for at := p.used; len(lines) < most && at-p.used < mostAlikeBytes; {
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
	if p.alike.lines = lines; len(lines) == 0 && len(text)-p.used < longestAlike {
		return false // the end of the text says nothing of the lines to come
	}
	alike := read(p, text, lines)
	if alike > 0 {
		p.countLines(p.used)
		p.count, p.lines, p.used = p.count+alike, p.lines+int64(alike), lines[alike-1].next
		p.counted = p.used
	}
	return alike > 0
}

// endAlike drops what was read of the lines after the first that were alike.
func (p *piece) endAlike(offered, alike int) {
	if p.extra.AppendNulls(alike); alike < offered {
		p.block.Rows.Truncate(p.count + alike)
	}
	p.alike.tried(offered, alike)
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
