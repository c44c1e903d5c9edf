package decode

import (
	"bytes"
	"encoding/binary"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
)

// Bounds on what is learned of names, beyond those of the columns. Past them records take the careful path.
const (
	mostSpareKeys = 2048
	mostLeadBytes = 1024
)

// jsonReader is what a piece has learned of the names in JSON records, and of their order.
type jsonReader struct {
	root   *key
	spare  int // how many more keys may be learned
	record uint64
	filled int // how many columns the record has given values
	// ascii says that the record so far is known to be ASCII, or names of columns.
	ascii   bool
	pattern pattern
	choices []choice
	padded  []byte
}

// key is one spelling of a member's name.
type key struct {
	// lead is the text from the comma to the value when the key was last met.
	lead
	// next is the key that followed it then.
	next *key

	target *target // nil unless the key feeds a column
	name   []byte  // as _extra spells it, from the comma to the colon
	// tangled is set if the value feeds several columns.
	tangled bool

	// Of a key whose value holds fields of columns:
	field   *field
	members map[string]*key
	first   *key
}

func (r *jsonReader) prepare(d *Decoder) {
	if r.spare == 0 {
		r.root = &key{field: d.fields, members: map[string]*key{}}
		r.spare, r.choices = len(d.declared)+mostSpareKeys, make([]choice, len(d.declared))
	}
}

// quickRecord stores the object at start and returns where the next record may begin. It returns 0,
// leaving part of a row, if the record needs care.
func (p *piece) quickRecord(start int) int {
	r := &p.json
	r.record, r.filled, r.ascii = r.record+1, 0, true
	extraStart := len(p.extra.Bytes)
	end := p.quickObject(r.root, start, 1)
	if end == 0 || end-start > MaxRecordBytes || !r.ascii && !p.storable(start, end) {
		return 0
	}
	for i := 0; r.filled < len(p.targets); i++ {
		if into := &p.targets[i]; into.filledIn != r.record {
			if into.notNull {
				return 0
			}
			into.values.AppendNull()
			r.filled++
		}
	}
	p.endExtra(extraStart)
	r.pattern.learn(p)
	if jsontext.At(p.text, end) == '\n' {
		return end + 1
	}
	if next, err := p.afterRecord(end); err == nil {
		return next
	}
	return 0
}

func (p *piece) quickObject(parent *key, i, depth int) int {
	text, link := p.text, &parent.first
	if jsontext.At(text, i+1) == '}' {
		return i + 2
	}
	for {
		i++
		k := *link
		if k != nil && k.starts(text[i:]) {
			i += len(k.text)
		} else if k, i = p.lookUp(parent, i); k != nil {
			*link = k
		} else {
			return 0
		}
		link = &k.next

		into, end := k.target, 0
		if into != nil {
			if into.filledIn == p.json.record {
				return 0
			}
			into.filledIn = p.json.record
			p.json.filled++
			if jsontext.At(text, i) == '"' && into.isText {
				end = p.quickString(into.values, i)
			} else if length := into.quickJSON(text[i:]); length > 0 {
				end = i + length
			}
		}
		if end > 0 && jsontext.At(text, end) == ',' {
			i = end
			continue
		}
		if end == 0 || jsontext.At(text, end) != '}' {
			if end = p.anyValue(k, jsontext.Space(text, i), depth); end == 0 {
				return 0
			}
		}
		switch i = jsontext.Space(text, end); jsontext.At(text, i) {
		case '}':
			return i + 1
		case ',':
		default:
			return 0
		}
	}
}

// lead is text that comes before a value. Its first 16 bytes are also held as words.
type lead struct {
	words, masks [2]uint64
	text         []byte
}

// set takes over the text.
func (l *lead) set(text []byte) {
	*l = lead{text: text}
	for at, char := range text[:min(len(text), 16)] {
		l.words[at/8] |= uint64(char) << (at % 8 * 8)
		l.masks[at/8] |= 0xff << (at % 8 * 8)
	}
}

func (l *lead) starts(text []byte) bool {
	if len(text) < 16 || len(l.text) > 16 {
		return len(text) >= len(l.text) && string(text[:len(l.text)]) == string(l.text)
	}
	return (binary.LittleEndian.Uint64(text)^l.words[0])&l.masks[0]|(binary.LittleEndian.Uint64(text[8:])^l.words[1])&l.masks[1] == 0
}

// lookUp reads a name that was not the one expected, and returns its key, or nil, and where its value starts.
func (p *piece) lookUp(parent *key, i int) (*key, int) {
	start := jsontext.Space(p.text, i)
	nameEnd, value, err := jsontext.Key(p.text, start)
	if err != nil || value-i > mostLeadBytes {
		return nil, 0
	}
	k := parent.members[string(p.text[start:nameEnd])]
	if k == nil {
		if k = p.learn(parent, p.text[start:nameEnd]); k == nil {
			return nil, 0
		}
	}
	if met := p.text[i:value]; !bytes.Equal(met, k.text) {
		k.set(append(k.text[:0], met...))
	}
	return k, value
}

func (p *piece) learn(parent *key, quotedName []byte) *key {
	if p.json.spare == 0 {
		return nil
	}
	p.json.spare--
	k := &key{name: append(jsontext.Compact([]byte{','}, quotedName), ':')}
	switch found, _ := p.member(parent.field, quotedName); {
	case found == nil:
	case len(found.feeds) == 0:
		k.field, k.members = found, map[string]*key{}
	case len(found.feeds) == 1 && found.members == nil:
		k.target = &p.targets[found.feeds[0].column]
	default:
		k.tangled = true
	}
	parent.members[string(quotedName)] = k
	return k
}

// anyValue stores a value however it is spelled, and returns where it ends, or 0.
func (p *piece) anyValue(k *key, i, depth int) int {
	if p.json.ascii = false; k.field != nil && jsontext.At(p.text, i) == '{' {
		start := len(p.extra.Bytes)
		p.extra.Bytes = append(p.extra.Bytes, k.name...)
		end := p.quickObject(k, i, depth+1)
		if end > 0 {
			p.endNested(start, start+len(k.name))
		}
		return end
	}
	end, err := jsontext.Value(p.text, i, depth)
	if err != nil || k.tangled {
		return 0
	}
	value, into := p.text[i:end], k.target
	if into == nil {
		if k.field == nil || value[0] != 'n' {
			p.extra.Bytes = jsontext.Compact(append(p.extra.Bytes, k.name...), value)
		}
		return end
	}
	into.values.Truncate(p.count) // a quick reading may have stopped short
	if value[0] == 'n' && !into.notNull {
		into.values.AppendNull()
	} else if value[0] == 'n' || into.JSON(into.values, value) != nil {
		return 0
	}
	return end
}

// quickJSON appends a value that is plainly spelled and no string of text, and returns its length, or 0.
func (into *target) quickJSON(text []byte) int {
	switch first := jsontext.At(text, 0); {
	case first == 'n':
		if !into.notNull && len(text) >= 4 && string(text[:4]) == "null" {
			into.values.AppendNull()
			return 4
		}
	case !into.IsTimestamp():
		return into.Quick(into.values, text)
	case first == '"':
		if length := into.Quick(into.values, text[1:]); length > 0 && jsontext.At(text, 1+length) == '"' {
			return length + 2
		}
	}
	return 0
}

// quickString appends the string at i and returns where it ends, or 0.
func (p *piece) quickString(c *batch.Column, i int) int {
	size := jsontext.CopyASCII(c.Bytes[len(c.Bytes):cap(c.Bytes)], p.text[i+1:])
	if jsontext.At(p.text, i+size+1) != '"' {
		p.json.ascii = false
		return finishString(c, p.text, i, size)
	}
	c.Bytes = c.Bytes[:len(c.Bytes)+size]
	c.Ends = append(c.Ends, uint32(len(c.Bytes)))
	return i + size + 2
}

// finishString is quickString for one of which some bytes have been copied.
func finishString(c *batch.Column, text []byte, i, copied int) int {
	unquoted, end, err := jsontext.Unquote(c.Bytes[:len(c.Bytes)+copied], text, i+copied)
	if err != nil {
		return 0
	}
	c.Bytes, c.Ends = unquoted, append(c.Ends, uint32(len(unquoted)))
	return end
}
