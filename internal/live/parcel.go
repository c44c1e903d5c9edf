package live

import (
	"sync"
	"sync/atomic"
)

// parcel is a snapshot or a change on its way to subscribers. It counts in Hub.kept once, however many of them hold it.
type parcel struct {
	hub *Hub
	// change must not be altered once a second seat holds the parcel.
	change diff
	// size is what it counts for.
	size    int64
	holders atomic.Int32

	list           sync.Once
	added, removed []string
}

func (h *Hub) parcelOf(change *diff) *parcel {
	return &parcel{hub: h, change: *change, size: change.weight()}
}

func (h *Hub) snapshotOf(rows []string, size int64) *parcel {
	p := &parcel{hub: h, size: size}
	p.list.Do(func() { p.added = rows })
	return p
}

func (p *parcel) rows() (added, removed []string) {
	p.list.Do(func() { p.added, p.removed = p.change.rows() })
	return p.added, p.removed
}

// bytes, hold and letGo take nil for no parcel.
func (p *parcel) bytes() int64 {
	if p == nil {
		return 0
	}
	return p.size
}

func (p *parcel) hold() *parcel {
	if p != nil && p.holders.Add(1) == 1 {
		p.hub.kept.Add(p.size)
	}
	return p
}

func (p *parcel) letGo() {
	if p != nil && p.holders.Add(-1) == 0 {
		p.hub.kept.Add(-p.size)
	}
}

// resize is for a parcel's only holder. It returns Hub.kept.
func (p *parcel) resize(size int64) (all int64) {
	all, p.size = p.hub.kept.Add(size-p.size), size
	return all
}
