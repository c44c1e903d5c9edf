package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/retry"
)

const (
	// UpkeepLease is held by the node that Upkeep is true of.
	UpkeepLease = "upkeep"
	// beatsPerRound spaces the sweeps. The journal keeps between one and two rounds of entries.
	beatsPerRound = 20
	sweptAtOnce   = 256
)

// Upkeep reports whether this is the one node that seals, compacts, merges and expires, and guards a context by that lease.
func (n *Node) Upkeep(ctx context.Context) (_ context.Context, done context.CancelFunc, mine bool) {
	hold := &Hold{}
	if n != nil {
		hold = n.upkeep.Load()
	}
	if hold == nil || hold.Err() != nil {
		return ctx, func() {}, false
	}
	ctx, done = hold.Guard(ctx)
	return ctx, done, true
}

func (n *Node) keepUp(ctx context.Context, hold *Hold) {
	n.upkeep.Store(hold)
	var last error
	for seen := int64(0); retry.Sleep(ctx, beatsPerRound*n.config.Beat); {
		err := errors.Join(n.Trim(ctx, seen), n.sweep(ctx, n.config.KeepRetired))
		if err != nil && last == nil && ctx.Err() == nil {
			n.logger.Warn("unused files and journal entries stay until this is mended", "error", err)
		}
		seen, last = n.position.Load().Version, err
	}
}

// Drain deletes every file that has been retired, once no node reads it. The caller is no reader itself.
func (n *Node) Drain(ctx context.Context) error {
	if n == nil {
		return nil
	}
	if err := cmp.Or(n.AwaitReaders(ctx), n.giveUp(ctx)); err != nil {
		return err
	}
	return n.sweep(ctx, 0)
}

// Abandon implements blob.Registry. It does not wait for the catalog, since an upload is often given up because that is away.
func (n *Node) Abandon(_ context.Context, name string) error {
	n.abandoned.Store(name, nil)
	return nil
}

func (n *Node) keepGivingUp() {
	for retry.Sleep(n.running, n.config.Beat) {
		_ = n.giveUp(n.running) // tried again at the next beat
	}
}

func (n *Node) giveUp(ctx context.Context) error {
	var names []string
	for name := range n.abandoned.Range {
		names = append(names, name.(string))
	}
	if len(names) == 0 {
		return nil
	}
	if err := n.GiveUp(ctx, names); err != nil {
		return err
	}
	for _, name := range names {
		n.abandoned.Delete(name)
	}
	return nil
}

func (n *Node) sweep(ctx context.Context, age time.Duration) error {
	for {
		names, err := n.Sweepable(ctx, age, sweptAtOnce)
		if err != nil || len(names) == 0 {
			return err
		}
		deletes, running := errgroup.WithContext(ctx)
		deletes.SetLimit(8)
		for _, name := range names {
			deletes.Go(func() error { return n.remote.Remove(running, name) })
		}
		if err := deletes.Wait(); err != nil {
			return err
		}
		if err := n.Swept(ctx, names); err != nil {
			return err
		}
	}
}
