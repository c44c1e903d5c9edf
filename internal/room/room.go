// Package room shares some memory among requests, so that many at once wait or are refused where each alone would fit.
package room

import (
	"context"
	"sync"
	"sync/atomic"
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
	leader *Claim
	// freed is closed, and replaced, when a claim ends.
	freed chan struct{}
	// refused is when a claim last gave up waiting.
	refused time.Time
}

// NewBudget is for requests of a kind, such as "writes".
func NewBudget(what string, bytes int64) *Budget {
	return &Budget{what: what, limit: bytes, freed: make(chan struct{})}
}

// Claim is one piece of work's part of a budget.
type Claim struct {
	*Budget
	// bytes is changed under mu.
	bytes atomic.Int64
}

// Open starts a claim with nothing.
func (b *Budget) Open() *Claim { return &Claim{Budget: b} }

type claimKey struct{}

// Claim returns the context in which Need draws on the budget, until release.
func (b *Budget) Claim(ctx context.Context) (_ context.Context, release func()) {
	c := b.Open()
	return context.WithValue(ctx, claimKey{}, c), c.Release
}

// Need is that of the context's claim, if it has one.
func Need(ctx context.Context, bytes int64) error {
	if bytes <= freeBytes {
		return nil
	}
	if c, has := ctx.Value(claimKey{}).(*Claim); has {
		return c.Need(ctx, bytes)
	}
	return nil
}

// InTheWay reports whether the context has a large claim, and another has been refused since some time.
func InTheWay(ctx context.Context, since time.Time) bool {
	c, has := ctx.Value(claimKey{}).(*Claim)
	if !has || c.bytes.Load() <= smallBytes {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refused.After(since)
}

// Need raises the claim to some bytes. It fails with fault.Busy if they do not come free soon.
func (c *Claim) Need(ctx context.Context, bytes int64) error { return c.wait(ctx, bytes, true) }

// Await is Need for work that nobody could retry, and waits until ctx ends.
func (c *Claim) Await(ctx context.Context, bytes int64) error { return c.wait(ctx, bytes, false) }

func (c *Claim) wait(ctx context.Context, bytes int64, givesUp bool) error {
	if bytes <= max(c.bytes.Load(), freeBytes) {
		return nil
	}
	var giveUp <-chan time.Time
	for freed := c.raise(bytes); freed != nil; freed = c.raise(bytes) {
		if giveUp == nil && givesUp {
			giveUp = time.After(patience)
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			c.mu.Lock()
			c.refused = time.Now()
			c.mu.Unlock()
			return fault.New(fault.Busy, "other %s are using the memory that this one needs", c.what).
				WithHint("retry shortly, make fewer large requests at once, or give the server more --memory")
		}
	}
	return nil
}

// limitFor returns how much of a limit may be used once a taker has some bytes.
func limitFor(bytes, limit int64) int64 {
	if bytes > smallBytes {
		return limit - limit/4
	}
	return limit
}

// raise returns what to wait for, or nil if it has succeeded.
func (c *Claim) raise(bytes int64) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit, had := limitFor(bytes, c.limit), c.bytes.Load()
	if bytes <= had {
		return nil
	}
	if c.leader == nil && c.used-had+bytes > limit {
		c.leader = c
		c.used -= had
	}
	if c.leader != c {
		if c.used-had+bytes > limit {
			return c.freed
		}
		c.used += bytes - had
	}
	c.bytes.Store(bytes)
	return nil
}

// Release gives all back. The claim can be raised again.
func (c *Claim) Release() {
	if c.bytes.Load() == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leader == c {
		c.leader = nil
	} else {
		c.used -= c.bytes.Load()
	}
	c.bytes.Store(0)
	close(c.freed)
	c.freed = make(chan struct{})
}
