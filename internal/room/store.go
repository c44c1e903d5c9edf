package room

import (
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/fault"
)

// Store is for what clients keep for as long as they like. Waiting for that is no use, so it refuses at once.
// It is safe for concurrent use.
type Store struct {
	limit int64
	// what and advice are for the refusal.
	what, advice string
	used         atomic.Int64
}

// NewStore takes the name of what is kept, and what a client can do to keep less.
func NewStore(what, advice string, bytes int64) *Store {
	return &Store{what: what, advice: advice, limit: bytes}
}

// Holding is all that one client keeps. It is for one goroutine.
type Holding struct {
	store *Store
	bytes int64
}

// Open starts with nothing.
func (s *Store) Open() *Holding { return &Holding{store: s} }

// Resize changes the size of one part of the holding, which the caller keeps. Only growth can fail, with fault.Busy.
func (h *Holding) Resize(part *int64, bytes int64) error {
	s, after := h.store, h.bytes-*part+bytes
	if more := max(after, freeBytes) - max(h.bytes, freeBytes); more != 0 {
		if used := s.used.Add(more); more > 0 && used > limitFor(after, s.limit) {
			s.used.Add(-more)
			return fault.New(fault.Busy, "%s are using all the memory that they may", s.what).
				WithHint("%s, or give the server more --memory", s.advice)
		}
	}
	h.bytes, *part = after, bytes
	return nil
}

// Hold is Resize for what is in memory already and cannot be had in smaller pieces. However large that is, it fits a store that is
// otherwise nearly empty, and leaves no room for a second of its size.
func (h *Holding) Hold(part *int64, bytes int64) error {
	return h.Resize(part, min(bytes, h.store.limit/2))
}

// Free gives back one part.
func (h *Holding) Free(part *int64) { _ = h.Resize(part, 0) }

// Close gives back all the parts.
func (h *Holding) Close() { h.Free(new(h.bytes)) }
