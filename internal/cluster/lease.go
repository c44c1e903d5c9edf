package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/retry"
)

// leases is the catalog's, as far as the node has followed it.
type leases struct {
	mu    sync.Mutex
	taken map[string]catalog.Lease
	// holds has those that this process is using. Any other in its name is left over, and is as good as free.
	holds map[string]*Hold
	// freed is closed, and replaced, when any may have been taken or freed.
	freed chan struct{}
}

func newLeases() leases {
	return leases{taken: map[string]catalog.Lease{}, holds: map[string]*Hold{}, freed: make(chan struct{})}
}

func (l *leases) announce() {
	close(l.freed)
	l.freed = make(chan struct{})
}

func (l *leases) noteLeases(entry *catalog.Entry) {
	if !entry.Whole && len(entry.Leases)+len(entry.DropLeases) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if entry.Whole {
		clear(l.taken)
	}
	for _, name := range entry.DropLeases {
		delete(l.taken, name)
	}
	for _, lease := range entry.Leases {
		l.taken[lease.Name] = lease
	}
	for name, hold := range l.holds {
		if hold.lease.Fence <= entry.Version && l.taken[name] != hold.lease {
			hold.end(ErrLost)
			delete(l.holds, name)
		}
	}
	l.announce()
}

func (l *leases) loseHolds() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, hold := range l.holds {
		hold.end(ErrLost)
	}
	clear(l.holds)
	l.announce()
}

// Leases lists those whose names have a prefix.
func (n *Node) Leases(prefix string) (found []catalog.Lease) {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for name, lease := range n.taken {
		if strings.HasPrefix(name, prefix) && n.isHeld(name) {
			found = append(found, lease)
		}
	}
	return found
}

func (n *Node) isHeld(name string) bool { return n.holds[name] != nil || n.isElsewhere(name) }

func (n *Node) isElsewhere(name string) bool {
	lease, taken := n.taken[name]
	return taken && lease.Node != n.ID
}

// HeldElsewhere reports whether another node has a lease. Within Transact the answer is exact.
func (n *Node) HeldElsewhere(name string) bool {
	if n == nil {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.isElsewhere(name)
}

// Note returns that of a lease, if it is held.
func (n *Node) Note(name string) (note string, held bool) {
	if n == nil {
		return "", false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.taken[name].Note, n.isHeld(name)
}

// watch reports whether any of some leases is held, and returns what is closed when that may have changed.
func (n *Node) watch(names ...string) (held bool, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.ContainsFunc(names, n.isHeld), n.freed
}

// AwaitFree returns once a lease has been seen free.
func (n *Node) AwaitFree(ctx context.Context, name string) error {
	for n != nil {
		held, freed := n.watch(name)
		if !held {
			break
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(n.config.Timeout):
			// Otherwise a statement would wait for as long as the catalog is away.
			if _, err := n.Since(ctx, *n.position.Load()); err != nil || n.rewound.Load() {
				return cmp.Or(err, n.whyBarred())
			}
		}
	}
	return nil
}

var errHeld = errors.New("the lease is held")

// TryAcquire takes a lease, or returns nil if it is held. The node is then up to date.
func (n *Node) TryAcquire(ctx context.Context, name, note string) (*Hold, error) {
	if n == nil {
		return &Hold{}, nil
	}
	var hold *Hold
	err := n.takeTurn(ctx, func(entry *catalog.Entry) error {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.isHeld(name) {
			return errHeld
		}
		hold = newHold(n, catalog.Lease{Name: name, Node: n.ID, Fence: entry.Version, Note: note})
		n.holds[name], entry.Leases = hold, []catalog.Lease{hold.lease}
		return nil
	})
	if err == nil {
		if err = n.follower.CaughtUp(ctx); err == nil {
			return hold, nil
		}
	}
	if hold != nil {
		hold.forget()
	}
	if errors.Is(err, errHeld) {
		return nil, nil
	}
	return nil, err
}

// Acquire waits for a lease.
func (n *Node) Acquire(ctx context.Context, name string) (*Hold, error) {
	for {
		if err := n.AwaitFree(ctx, name); err != nil {
			return nil, err
		}
		if hold, err := n.TryAcquire(ctx, name, ""); hold != nil || err != nil {
			return hold, err
		}
	}
}

// Lead runs a job whenever this node can have its lease, until ctx ends. The job's context is guarded by the lease.
func (n *Node) Lead(ctx context.Context, name string, job func(context.Context, *Hold)) {
	for pause := (retry.Backoff{Most: time.Second}); ctx.Err() == nil; pause.Wait(ctx) {
		hold, err := n.Acquire(ctx, name)
		if err != nil {
			continue // keepFollowing logs that the catalog is away
		}
		guarded, cancel := hold.Guard(ctx)
		job(guarded, hold)
		cancel()
		hold.Release()
	}
}

// dropLeases frees those that a test picks when the node has its turn.
func (n *Node) dropLeases(ctx context.Context, picks func(catalog.Lease) bool) error {
	pick := func() []string {
		n.mu.Lock()
		defer n.mu.Unlock()
		return slices.DeleteFunc(slices.Collect(maps.Keys(n.taken)), func(name string) bool { return !picks(n.taken[name]) })
	}
	if len(pick()) == 0 {
		return nil
	}
	return n.takeTurn(ctx, func(entry *catalog.Entry) error {
		entry.DropLeases = pick()
		return nil
	})
}

func (n *Node) isLeftOver(lease catalog.Lease) bool {
	return lease.Node == n.ID && n.holds[lease.Name] == nil
}

// keepLeasesTrue frees the leases of nodes that are gone, and those that this one failed to release.
func (n *Node) keepLeasesTrue() {
	for retry.Sleep(n.running, n.config.Beat) {
		// A lease that was taken before the members were read, by none of them, has lost its node.
		known := n.position.Load().Version
		isOrphan := func(members []catalog.Member) func(catalog.Lease) bool {
			return func(lease catalog.Lease) bool {
				return lease.Fence <= known && !slices.ContainsFunc(members, func(m catalog.Member) bool { return m.ID == lease.Node })
			}
		}
		if slices.ContainsFunc(n.Leases(""), isOrphan(n.Alive())) {
			if members, err := n.Members(n.running); err == nil {
				_ = n.dropLeases(n.running, isOrphan(members)) // tried again at the next beat
			}
		}
		_ = n.dropLeases(n.running, n.isLeftOver)
	}
}

// ErrLost ends the work of a node that was taken for dead.
var ErrLost = fault.New(fault.Unavailable, "this node was out of touch with the catalog, and its work has passed to another").WithHint("retry")
