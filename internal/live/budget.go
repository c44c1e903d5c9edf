package live

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/room"
)

// All results and parcels together may take this many times what one result may. New subscriptions and slow readers
// meet the lower bound, so that they push out no others.
const roomForNew, roomForAll = 4, 6

// readBytes is about what DuckDB holds for a query whose rows are being read.
const readBytes = 8 << 20

// keyOverhead is about what the indexes of a result take for each of its keys.
const keyOverhead = 192

// crowded reports whether some results take more than there is room for, and one of them more than its share.
func (h *Hub) crowded(all, one, times int64) bool {
	return all > times*h.maxBytes && one > times*h.maxBytes/max(h.open.Load(), 1)
}

func (h *Hub) noRoom() error {
	return fault.New(fault.Busy, "the results of subscriptions take %s already", humanize.IBytes(uint64(roomForNew*h.maxBytes))).
		WithHint("subscribe to fewer rows, or give the server more --memory")
}

// hasRoom reports whether a seat may hold some more, of which nobody holds so much yet.
func (s *seat) hasRoom(more, fresh, times int64) bool {
	h := s.feed.hub
	return fresh == 0 || !h.crowded(h.kept.Load()+fresh, s.holds()+more, times)
}

// fits reports whether there is room for a change. A reader that is behind needs a copy of its own.
func (s *seat) fits(change *parcel) bool {
	switch backlog := s.backlog(); {
	case backlog > 0:
		return s.hasRoom(change.size, backlog+change.size, roomForNew)
	case change.holders.Load() > 0:
		return true
	default:
		return s.hasRoom(change.size, change.size, roomForAll)
	}
}

// workspace is the room for rows that are being read, until they are kept or handed on. Large readings take turns in it.
type workspace struct {
	claim         *room.Claim
	used, claimed int64
}

// workStep keeps most rows from touching the claim.
const workStep = 256 << 10

func (h *Hub) newWorkspace() *workspace {
	return &workspace{claim: h.working.Open(), claimed: workStep}
}

func (w *workspace) add(ctx context.Context, bytes int) error {
	if w.used += int64(bytes); w.used <= w.claimed {
		return nil
	}
	w.claimed = w.used + workStep
	return w.claim.Await(ctx, w.claimed)
}

func (w *workspace) close() { w.claim.Release() }
