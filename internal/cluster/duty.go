package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/retry"
)

// Place says whether a duty is for this node. A single machine only tells Nowhere from the rest.
type Place int

const (
	// Nowhere is for a duty that is paused, or belongs to another node.
	Nowhere Place = iota
	// Anywhere runs on one node at a time, and moves when that dies.
	Anywhere
	// Here is Anywhere for a duty that no other node wants.
	Here
	// Everywhere runs on every node at once.
	Everywhere
)

// DutyPrefix begins the leases of running duties. Their notes are the duties' titles.
const DutyPrefix = "duty/"

// Duty is background work, such as a sink's, that any node can halt in order to change it.
type Duty struct {
	Node *Node
	// ID is the same on every node. Title is for users.
	ID, Title string
	// Place must be quick. Call Wake when its answer changes.
	Place func() Place
	// Run works until its context ends, which the duty's lease guards. The node is up to date when it begins.
	Run func(context.Context)
	// Workers counts the duty's goroutine.
	Workers *sync.WaitGroup

	started atomic.Bool
	cancel  context.CancelFunc
	ended   chan struct{}
	wake    chan struct{}
}

// Start runs the duty whenever it is for this node, until Cancel. Callers serialize Start, Cancel and Wake, and on a single machine Halt too.
func (d *Duty) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	ended, wake := make(chan struct{}), make(chan struct{}, 1)
	d.cancel, d.ended, d.wake = cancel, ended, wake
	d.started.Store(true)
	d.Workers.Go(func() {
		defer close(ended)
		if d.Node != nil {
			d.serve(ctx, wake)
		} else if d.Place() != Nowhere {
			d.Run(ctx)
		}
	})
}

// Cancel ends the duty on this node, and does not wait for that.
func (d *Duty) Cancel() {
	if d.started.Swap(false) {
		d.cancel()
	}
}

// Wake has a duty that is not running ask its Place again.
func (d *Duty) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *Duty) haltLease() string { return "halt/" + d.ID }
func (d *Duty) runPrefix() string { return DutyPrefix + d.ID + "/" }

// Halt returns once the duty runs on no node. It stays so until resume, and guards a context by that.
func (d *Duty) Halt(ctx context.Context) (_ context.Context, resume func(), _ error) {
	if d.Node == nil {
		return ctx, d.haltAlone(), nil
	}
	hold, err := d.Node.Acquire(ctx, d.haltLease())
	if err != nil {
		return nil, nil, err
	}
	// Whoever takes a lease from now on sees the halt, and does not run.
	for _, running := range d.Node.Leases(d.runPrefix()) {
		if err := d.Node.AwaitFree(ctx, running.Name); err != nil {
			hold.Release()
			return nil, nil, err
		}
	}
	ctx, cancel := hold.Guard(ctx)
	return ctx, func() { cancel(); hold.Release() }, nil
}

func (d *Duty) haltAlone() (resume func()) {
	if !d.started.Load() {
		return func() {}
	}
	d.cancel()
	<-d.ended
	return func() {
		if d.started.Load() {
			d.Start()
		}
	}
}

func (d *Duty) serve(ctx context.Context, wake <-chan struct{}) {
	n := d.Node
	for deferred := false; ctx.Err() == nil; {
		place, lease := d.Place(), d.runPrefix()
		if place == Everywhere {
			lease += n.ID
		}
		held, changed := n.watch(d.haltLease(), lease)
		switch {
		case held || place == Nowhere:
			deferred = false
			select {
			case <-changed:
			case <-wake:
			case <-ctx.Done():
			}
		case place == Anywhere && !deferred:
			deferred = retry.Sleep(ctx, d.courtesy())
		default:
			hold, err := n.TryAcquire(ctx, lease, d.Title)
			if err != nil {
				retry.Sleep(ctx, n.config.Beat) // keepFollowing logs that the catalog is away
			} else if hold != nil {
				d.runUnder(ctx, hold, place)
			}
		}
	}
}

// courtesy spreads duties over the nodes: each has its own order of them, and a node waits for those before it.
func (d *Duty) courtesy() time.Duration {
	rank := func(node string) uint64 { return xxh3.HashString(node + d.ID) }
	before := slices.DeleteFunc(slices.Clone(d.Node.Alive()), func(m catalog.Member) bool { return rank(m.ID) >= rank(d.Node.ID) })
	return time.Duration(min(len(before), 4)) * d.Node.config.Beat / 4
}

func (d *Duty) runUnder(ctx context.Context, hold *Hold, place Place) {
	defer hold.Release()
	halted, changed := d.Node.watch(d.haltLease())
	if halted || d.Place() != place {
		return
	}
	ctx, cancel := hold.Guard(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for ; !halted; halted, changed = d.Node.watch(d.haltLease()) {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}()
	d.Run(ctx)
}
