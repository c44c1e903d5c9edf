package segment

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/batch"
)

const (
	firstSlots  = 1 << 10
	mostEntries = 1<<16 - 1
	// fewEntries is the most that is worth looking up where other encodings are cheap.
	fewEntries = 256
	// trialRows is when a column that has hardly repeated itself is given up.
	trialRows = 1024
	// likelyRows are taken to be on their way, until the last have come.
	likelyRows = groupRows / 4
	// Past cachedEntries, lookups miss the processor's cache, so it is warmed for lookAhead rows at a time.
	cachedEntries = 2048
	lookAhead     = 64
	lineBytes     = 64
)

// dictionary numbers a column's distinct values.
type dictionary struct {
	// slots is an open hash table of keys, each with its entry's number, so that a lookup reads one line of memory.
	slots []key

	entries *batch.Column
	keys    []key
	indexes []int32
	// warmed only keeps the compiler from dropping reads.
	warmed uint64
}

// key is a number's bits, a short text with its length, or a long text's hash. In a slot, its top bits number an entry, from 1.
type key struct{ low, high uint64 }

const (
	longestKey  = 13
	lengthShift = 40
	entryShift  = 48
	hashed      = 0xff << lengthShift
)

func (k key) entry() int32 { return int32(k.high >> entryShift) }

func (k key) numbered(entry int) key { return key{k.low, k.high | uint64(entry)<<entryShift} }

func (k key) differs(other key) bool {
	return (k.low^other.low)|(k.high^other.high)<<(64-entryShift) != 0
}

// keyMasks keeps the first so many bytes of a key.
var keyMasks = func() (masks [longestKey + 1]key) {
	for length := range masks {
		masks[length] = key{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

func (k key) hash() uint32 {
	high, low := bits.Mul64(k.low^0x243F6A8885A308D3, k.high^0x9E3779B97F4A7C15)
	return uint32((high ^ low) * 0x9E3779B97F4A7C15 >> 32)
}

func (d *dictionary) reset(like *batch.Column) {
	if d.entries == nil {
		d.entries = new(batch.Column)
	}
	d.entries.Truncate(0)
	d.entries.Type, d.entries.Layout = like.Type, like.Layout
	d.keys, d.indexes = d.keys[:0], d.indexes[:0]
	d.index(firstSlots)
}

func (d *dictionary) index(size int) {
	d.slots = resize(d.slots, size)
	clear(d.slots)
	mask := uint32(size - 1)
	for i, k := range d.keys {
		slot := k.hash() & mask
		for d.slots[slot].entry() != 0 {
			slot = (slot + 1) & mask
		}
		d.slots[slot] = k.numbered(i + 1)
	}
}

// build reports whether the values repeat enough for a dictionary to pay.
func (d *dictionary) build(values *batch.Column, effort Effort) bool {
	switch d.reset(values); {
	case values.Layout == batch.Strings:
		return d.addStrings(values, true)
	case values.Layout == batch.Ints:
		// Deltas pack most integers as tightly, and more quickly.
		return d.buildNumbers(values, fewEntries)
	case values.Layout == batch.Floats && effort == Quick:
		return d.buildNumbers(values, fewEntries)
	case values.Layout == batch.Floats:
		return d.buildNumbers(values, min(mostEntries, values.Len()/4))
	default:
		return false
	}
}

// admit returns a new entry's number, or 0 if there are too many for the values seen so far.
func (d *dictionary) admit(values *batch.Column, row, seen int, k key, slot uint32, most int) int32 {
	// Draws from 32,768 values repeat about this often.
	if len(d.keys) >= most || seen >= trialRows && seen-len(d.keys) < min(seen/256*seen/256, seen/16) {
		return 0
	}
	if values.Layout == batch.Strings {
		d.entries.Bytes = doubled(d.entries.Bytes, len(values.String(row)))
		d.entries.AppendString(values.String(row))
	} else {
		d.entries.AppendRange(values, row, row+1)
	}
	d.keys = append(doubled(d.keys, 1), k)
	d.slots[slot] = k.numbered(len(d.keys))
	// A small table is kept sparse, for fewer collisions, and a large one dense, for the cache.
	if 2*len(d.keys) > len(d.slots) {
		d.index(2 * len(d.slots))
	} else if 4*len(d.keys) > len(d.slots) && len(d.keys) < cachedEntries {
		d.index(4 * len(d.slots))
	}
	return int32(len(d.keys))
}

func (d *dictionary) buildNumbers(values *batch.Column, most int) bool {
	d.indexes = resize(d.indexes, values.Len())
	ints, floats, indexes := values.Ints, values.Floats, d.indexes
	for row := range indexes {
		var k key
		if row < len(ints) {
			k.low = uint64(ints[row])
		} else {
			k.low = math.Float64bits(floats[row])
		}
		mask := uint32(len(d.slots) - 1)
		slot := k.hash() & mask
		for d.slots[slot].low != k.low && d.slots[slot].entry() != 0 {
			slot = (slot + 1) & mask
		}
		entry := d.slots[slot].entry()
		if entry == 0 {
			if entry = d.admit(values, row, row, k, slot, most); entry == 0 {
				return false
			}
		}
		indexes[row] = entry - 1
	}
	return true
}

// addStrings takes all of the values or, if the dictionary has ceased to pay, none. Then it takes no more.
func (d *dictionary) addStrings(values *batch.Column, last bool) bool {
	seen, known, total := len(d.indexes), len(d.keys), len(d.indexes)+values.Len()
	most := min(mostEntries, total/2)
	if !last {
		most = max(most, likelyRows/2)
	}
	d.indexes = doubled(d.indexes, values.Len())
	var room [lookAhead]key
	for from := 0; from < values.Len(); from += lookAhead {
		keys := room[:min(lookAhead, values.Len()-from)]
		indexes := d.indexes[seen+from : seen+from+len(keys)]
		long := makeKeys(keys, values, from)
		if d.guess(keys, indexes); long {
			d.confirm(keys, indexes, values, from)
		}
		for i, index := range indexes {
			if index >= 0 {
				continue
			}
			entry, slot := d.find(keys[i], values.String(from+i))
			if entry == 0 {
				if entry = d.admit(values, from+i, seen+from+i, keys[i], slot, most); entry == 0 {
					d.entries.Truncate(known)
					return false
				}
			}
			indexes[i] = entry - 1
		}
	}
	d.indexes = d.indexes[:total]
	return true
}

// find returns a text's entry, or else 0 and the slot for it.
func (d *dictionary) find(k key, text []byte) (entry int32, slot uint32) {
	mask := uint32(len(d.slots) - 1)
	for slot = k.hash() & mask; ; slot = (slot + 1) & mask {
		entry = d.slots[slot].entry()
		if entry == 0 || !d.slots[slot].differs(k) && (k.high != hashed || bytes.Equal(d.entries.String(int(entry-1)), text)) {
			return entry, slot
		}
	}
}

// guess gives each key the index in its first slot, or -1 if another is there. With no branch on what they
// find, the reads wait for memory together.
func (d *dictionary) guess(keys []key, indexes []int32) {
	slots, mask := d.slots, uint32(len(d.slots)-1)
	indexes = indexes[:len(keys)]
	for i, k := range keys {
		indexes[i] = int32(k.hash() & mask)
	}
	if len(d.keys) > cachedEntries {
		var sum uint64
		for _, slot := range indexes {
			sum += slots[slot].low
		}
		d.warmed += sum
	}
	for i, k := range keys {
		found := slots[indexes[i]]
		index := found.entry() - 1
		if found.differs(k) {
			index = -1
		}
		indexes[i] = index
	}
}

// confirm takes back the guesses for long texts that only have an entry's hash.
func (d *dictionary) confirm(keys []key, indexes []int32, values *batch.Column, from int) {
	entries := d.entries
	if len(d.keys) > cachedEntries {
		var ends [lookAhead]uint32
		for i, index := range indexes {
			ends[i] = entries.Ends[max(index, 0)]
		}
		var sum byte
		for _, end := range ends[:len(indexes)] {
			sum += entries.Bytes[max(end, 1)-1] + entries.Bytes[max(end, lineBytes+1)-lineBytes-1]
		}
		d.warmed += uint64(sum)
	}
	for i, index := range indexes {
		if index >= 0 && keys[i].high == hashed && !bytes.Equal(entries.String(int(index)), values.String(from+i)) {
			indexes[i] = -1
		}
	}
}

// makeKeys reports whether any text is long.
func makeKeys(keys []key, values *batch.Column, from int) (long bool) {
	start := uint32(values.Start(from))
	for i, end := range values.Ends[from : from+len(keys)] {
		if length := end - start; length <= longestKey {
			// Two masked loads cost far less than a hash and a comparison.
			ahead := values.Bytes[start:]
			if len(ahead) < 16 {
				var padded [16]byte
				copy(padded[:], ahead)
				ahead = padded[:]
			}
			mask := keyMasks[length]
			keys[i] = key{binary.LittleEndian.Uint64(ahead) & mask.low, binary.LittleEndian.Uint64(ahead[8:])&mask.high | uint64(length)<<lengthShift}
		} else {
			keys[i], long = key{xxh3.Hash(values.Bytes[start:end]), hashed}, true
		}
		start = end
	}
	return long
}
