package live

import "slices"

// diff is a net change to a multiset of rows, in the order in which they first changed. The zero value is empty.
type diff struct {
	entries []entry
	at      map[string]int
	// bytes is the size of the rows whose count has changed, and cancelled counts the other entries.
	bytes, cancelled int
}

type entry struct {
	row   string
	count int
}

// rowOverhead is about what a row costs beyond its text.
const rowOverhead = 64

func (d *diff) add(row string, count int) {
	i, known := d.at[row]
	if !known {
		if d.at == nil {
			d.at = map[string]int{}
		}
		i, d.at[row], d.entries, d.cancelled = len(d.entries), len(d.entries), append(d.entries, entry{row: row}), d.cancelled+1
	}
	was, is := d.entries[i].count, d.entries[i].count+count
	d.entries[i].count, d.bytes = is, d.bytes+(max(is, -is)-max(was, -was))*(len(row)+rowOverhead)
	if was == 0 {
		d.cancelled--
	}
	if is == 0 {
		d.cancelled++
	}
}

// weight is about the memory that it takes, with the index and the lists that are made of it.
func (d *diff) weight() int64 { return int64(d.bytes + len(d.entries)*rowOverhead) }

func (d *diff) isEmpty() bool { return d.bytes == 0 }

// merge adds a later change. It forgets the rows that came and went, so that a slow reader costs no more than a result.
func (d *diff) merge(later *diff) {
	for _, e := range later.entries {
		if e.count != 0 {
			d.add(e.row, e.count)
		}
	}
	if d.cancelled > len(d.entries)/2 {
		whole := *d
		*d = diff{}
		d.merge(&whole)
	}
}

func (d *diff) rows() (added, removed []string) {
	for _, e := range d.entries {
		added = append(added, slices.Repeat([]string{e.row}, max(e.count, 0))...)
		removed = append(removed, slices.Repeat([]string{e.row}, max(-e.count, 0))...)
	}
	return added, removed
}
