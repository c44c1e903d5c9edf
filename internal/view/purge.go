package view

import (
	"cmp"
	"context"
	"slices"
)

// Purge deletes every partial that holds a row which is no longer live, and waits for the readers that might
// still want one. The caller is no reader itself. The files go as those of the log do, once Files has no readers.
func (k *Keeper) Purge(ctx context.Context) error {
	// Whoever holds an older snapshot may yet add such a partial.
	if err := cmp.Or(k.awaitReaders(ctx), k.log.Node.AwaitReaders(ctx), k.log.Node.Sync(ctx)); err != nil {
		return err
	}
	stale := k.unclaimed(false)
	for _, f := range k.list() {
		if err := f.tidying.Acquire(ctx, 1); err != nil {
			return err
		}
		known := f.list()
		if in, exist := f.newest(); exist {
			invalid := slices.DeleteFunc(known, func(p *partial) bool { return p.validFor(in) })
			f.remove(invalid)
			stale = append(stale, sharedNames(invalid)...)
		}
		f.tidying.Release(1)
	}
	return k.withdraw(ctx, stale)
}

func (k *Keeper) awaitReaders(ctx context.Context) error {
	left := make(chan struct{})
	k.readers.After(func() { close(left) })
	select {
	case <-left:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
