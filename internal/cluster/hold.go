package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/internal/catalog"
)

// Hold is a lease that this process has taken. The zero Hold is a single machine's, which is never lost.
type Hold struct {
	node  *Node
	lease catalog.Lease
	valid context.Context
	end   context.CancelCauseFunc
}

func newHold(n *Node, lease catalog.Lease) *Hold {
	h := &Hold{node: n, lease: lease}
	h.valid, h.end = context.WithCancelCause(context.Background())
	return h
}

// Err says whether the lease has ended. Within Transact the answer is exact.
func (h *Hold) Err() error {
	if h.node != nil && h.valid.Err() != nil {
		return ErrLost
	}
	return nil
}

type fencesKey struct{}

// Guard returns a context that ends with the lease. No change is made under it after that, even through context.WithoutCancel.
func (h *Hold) Guard(ctx context.Context) (context.Context, context.CancelFunc) {
	if h.node == nil {
		return ctx, func() {}
	}
	fences, _ := ctx.Value(fencesKey{}).([]*Hold)
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, fencesKey{}, append(slices.Clip(fences), h)))
	unwatch := context.AfterFunc(h.valid, func() { cancel(ErrLost) })
	return ctx, func() { unwatch(); cancel(nil) }
}

// CheckFences fails if any lease that guards a context has ended.
func CheckFences(ctx context.Context) error {
	fences, _ := ctx.Value(fencesKey{}).([]*Hold)
	for _, hold := range fences {
		if err := hold.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Release frees the lease now or, if the catalog is away, when it is back.
func (h *Hold) Release() {
	if h.node == nil {
		return
	}
	h.forget()
	ctx, cancel := context.WithTimeout(context.Background(), h.node.config.Timeout)
	defer cancel()
	_ = h.node.dropLeases(ctx, h.node.isLeftOver)
}

func (h *Hold) forget() {
	n := h.node
	n.mu.Lock()
	defer n.mu.Unlock()
	if h.end(nil); n.holds[h.lease.Name] == h {
		delete(n.holds, h.lease.Name)
		n.announce()
	}
}

// Mutex excludes every other goroutine of every node.
type Mutex struct {
	Node  *Node
	Name  string
	local sync.Mutex
}

// Lock returns a context that the lock guards, and that may not be used after unlock. The node is then up to date.
func (m *Mutex) Lock(ctx context.Context) (_ context.Context, unlock func(), _ error) {
	m.local.Lock()
	hold, err := m.Node.Acquire(ctx, m.Name)
	if err != nil {
		m.local.Unlock()
		return nil, nil, err
	}
	ctx, cancel := hold.Guard(ctx)
	return ctx, func() {
		cancel()
		hold.Release()
		m.local.Unlock()
	}, nil
}

// Do runs a function under the lock.
func (m *Mutex) Do(ctx context.Context, run func(context.Context) error) error {
	ctx, unlock, err := m.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err = run(ctx); err != nil && CheckFences(ctx) != nil {
		return ErrLost
	}
	return err
}
