// Package room shares some memory among requests, so that many at once wait or are refused where each alone would fit.
package room

import (
	"context"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
)

const (
	// freeBytes are not counted: the bound on connections covers them, and a small request then takes no lock.
	freeBytes = 32 << 10
	// smallBytes is the most that a claim may be and still use the last quarter, so that large ones cannot crowd out the rest.
	smallBytes = 2 << 20
	// patience is how long a request waits for room.
	patience = 10 * time.Second
)

// Budget is safe for concurrent use.
type Budget struct {
	limit int64
	// what names the requests, for the refusal.
	what string

	mu   sync.Mutex
	used int64
	// leader may go past the limit, or else a request could never have more, and those with half of what they need would wait for each other.
	leader *claim
	// freed is closed, and replaced, when a claim ends.
	freed chan struct{}
}

// NewBudget is for requests of a kind, such as "writes".
func NewBudget(what string, bytes int64) *Budget {
	return &Budget{what: what, limit: bytes, freed: make(chan struct{})}
}

type claim struct {
	*Budget
	// bytes is changed under mu, and only by the request's goroutine.
	bytes int64
}

type claimKey struct{}

// Claim returns the context in which one goroutine's Need draws on the budget, until release.
func (b *Budget) Claim(ctx context.Context) (_ context.Context, release func()) {
	c := &claim{Budget: b}
	return context.WithValue(ctx, claimKey{}, c), c.release
}

// Need raises the context's claim, if it has one, to some bytes. It fails with fault.Busy if they do not come free soon.
func Need(ctx context.Context, bytes int64) error {
	if bytes <= freeBytes {
		return nil
	}
	c, _ := ctx.Value(claimKey{}).(*claim)
	if c == nil || bytes <= c.bytes {
		return nil
	}
	var giveUp <-chan time.Time
	for freed := c.raise(bytes); freed != nil; freed = c.raise(bytes) {
		if giveUp == nil {
			giveUp = time.After(patience)
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			return fault.New(fault.Busy, "other %s are using the memory that this one needs", c.what).
				WithHint("retry shortly, make fewer large requests at once, or give the server more --memory")
		}
	}
	return nil
}

// raise returns what to wait for, or nil if it has succeeded.
func (c *claim) raise(bytes int64) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := c.limit
	if bytes > smallBytes {
		limit -= limit / 4
	}
	if c.leader == nil && c.used-c.bytes+bytes > limit {
		c.leader = c
		c.used -= c.bytes
	}
	if c.leader != c {
		if c.used-c.bytes+bytes > limit {
			return c.freed
		}
		c.used += bytes - c.bytes
	}
	c.bytes = bytes
	return nil
}

func (c *claim) release() {
	if c.bytes == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leader == c {
		c.leader = nil
	} else {
		c.used -= c.bytes
	}
	c.bytes = 0
	close(c.freed)
	c.freed = make(chan struct{})
}
