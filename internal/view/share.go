package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// In a cluster, history is folded once, in stripes: a node takes a lease on the next rows that no shared partial covers,
// and stores their partial for all. The node with the upkeep merges those. What a read needs beyond them, it folds for itself.

func (f *Fold) isShared() bool { return f.keeper.log.Node != nil && !f.transient }

// sharedChain is the shared partials of a cover. The caller holds f.mu.
func (f *Fold) sharedChain(in Inputs, reached position) (chain []*partial) {
	for _, p := range f.partials {
		if p.shared && !p.extent.startsBefore(reached) && p.validFor(in) {
			chain = append(chain, p)
			_, reached = p.extent.bounds()
		}
	}
	return chain
}

func (f *Fold) stripePrefix() string { return "fold/" + f.key + "/" }

// unshared finds the rows that are neither shared nor being folded for that, but under one lease.
func (f *Fold) unshared(in Inputs, but string) (gaps []extent) {
	var taken []extent
	for _, lease := range f.keeper.log.Node.Leases(f.stripePrefix()) {
		var e extent
		if lease.Name != but && json.Unmarshal([]byte(lease.Note), &e) == nil {
			taken = append(taken, e)
		}
	}
	reached := make(position, len(in.Streams))
	f.mu.Lock()
	for _, p := range f.sharedChain(in, reached) {
		taken = append(taken, p.extent)
	}
	f.mu.Unlock()
	slices.SortFunc(taken, func(a, b extent) int { return cmp.Compare(a.total().From, b.total().From) })
	for _, e := range taken {
		from, to := e.bounds()
		if e.endsAfter(in.ends()) {
			return gaps // another node knows of newer rows
		}
		if !e.startsBefore(reached) && from.total() > reached.total() {
			gaps = append(gaps, between(reached, from))
		}
		for i := range reached {
			reached[i] = max(reached[i], to[i])
		}
	}
	if reached.total() < in.ends().total() {
		gaps = append(gaps, between(reached, in.ends()))
	}
	return gaps
}

// nextStripe is the first of those gaps. The newest rows must be at least so many.
func (f *Fold) nextStripe(in Inputs, least int64) extent {
	gaps := f.unshared(in, "")
	if len(gaps) == 0 || gaps[0].total().To == in.ends().total() && gaps[0].total().Len() < least {
		return nil
	}
	return gaps[0]
}

// shareStripe folds the next stripe for every node, if there is one.
func (f *Fold) shareStripe(ctx context.Context, in Inputs, c cover, least int64) (worked bool, err error) {
	gap := f.nextStripe(in, least)
	if gap == nil {
		return false, nil
	}
	stripe, ready := in.prefix(gap, f.keeper.tuning.LeafRows), f.foldedAlready(c, gap)
	for i, p := range ready {
		if i == 0 {
			stripe = p.extent
		}
		stripe = stripe.then(p.extent)
	}
	note, err := json.Marshal(stripe)
	if err != nil {
		return false, err
	}
	hold, err := f.keeper.log.Node.TryAcquire(ctx, fmt.Sprint(f.stripePrefix(), stripe.total().From), string(note))
	if hold == nil {
		return err == nil, err
	}
	defer hold.Release()
	if f.hasSharedAt(stripe) {
		return true, nil
	}
	if len(ready) > 0 {
		_, err := f.merged(ctx, in, ready, true)
		return true, err
	}
	p, err := f.foldExtent(ctx, in, stripe, false)
	if err != nil {
		return false, err
	}
	defer p.table.Close()
	p.shared = true
	return true, f.storeTable(ctx, p, p.table)
}

// foldedAlready returns the node's own partials at the start of a gap, if they are a good part of it.
func (f *Fold) foldedAlready(c cover, gap extent) (run []part) {
	reached, limit := gap.bounds()
	began, most := reached.total(), min(gap.total().Len(), f.keeper.tuning.LeafRows)
	for _, p := range c.parts {
		if from, to := p.extent.bounds(); !p.shared && slices.Equal(from, reached) && !p.extent.endsAfter(limit) && reached.total()-began < most {
			run, reached = append(run, p), to
		}
	}
	if 2*(reached.total()-began) < most {
		return nil
	}
	return run
}

// hasSharedAt reports whether another node has finished a stripe while this one was taking its lease.
func (f *Fold) hasSharedAt(stripe extent) bool {
	in, exist := f.newest()
	f.mu.Lock()
	defer f.mu.Unlock()
	return !exist || slices.ContainsFunc(f.sharedChain(in, make(position, len(in.Streams))), func(p *partial) bool {
		return p.ids.Intersect(stripe.total()).Len() > 0 && p.ids.From <= stripe.total().From
	})
}

// shareHistory is the part of a build that the other nodes need not repeat.
func (f *Fold) shareHistory(ctx context.Context) (err error) {
	for worked := f.isShared(); worked && err == nil; {
		if worked, err = f.shareOnSpark(ctx, true); worked || err != nil {
			continue
		}
		release := f.keeper.log.Files.Hold()
		leave := f.keeper.Enter()
		var in Inputs
		if in, worked = f.newest(); worked {
			worked, err = f.shareStripe(ctx, in, cover{}, f.keeper.stripeRows())
		}
		leave()
		release()
	}
	return err
}

// stepAmongOthers is the rest of step, for a shared fold.
func (f *Fold) stepAmongOthers(ctx context.Context, known []*partial, in Inputs, c cover, end int64, thorough bool) (worked bool, err error) {
	// The other nodes step in only if the one whose write ended the stripe has not.
	k, least, all := f.keeper, 2*f.keeper.stripeRows(), c
	if f.stripeDue.Swap(false) {
		least = k.stripeRows() / 2
	}
	c = c.short(end, thorough)
	shared := slices.DeleteFunc(slices.Clone(c.parts), func(p part) bool { return !p.shared })
	own := slices.DeleteFunc(slices.Clone(c.parts), func(p part) bool { return p.shared })
	whole := len(shared) > 0 && shared[len(shared)-1].ids.To >= end
	if thorough && !whole {
		least = 1
	} else if thorough {
		least = math.MaxInt64
	}
	if worked, err := f.shareStripe(ctx, in, c, least); worked || err != nil {
		return worked, err
	}
	_, done, mine := k.log.Node.Upkeep(ctx)
	if done(); mine || thorough {
		if unused := f.unusedShared(known, in, all); len(unused) > 0 {
			return true, k.withdraw(ctx, unused)
		}
		if window := f.nextMerge(shared, thorough && whole); len(window) > 0 {
			return true, f.merge(ctx, in, window)
		}
	}
	for _, p := range own {
		if p.file.Name == "" && k.overBudget(k.largestCached()) && p.memoryBytes() > tinyBytes {
			return true, f.storeTable(ctx, p.partial, p.table)
		}
	}
	if window := f.nextMerge(own, false); len(window) > 0 {
		return true, f.merge(ctx, in, window)
	}
	if f.readWithin(readLately) && (!c.reaches(end) || c.unfolded >= f.eagerRows()) {
		return true, f.foldFirstGap(ctx, in)
	}
	if i := slices.IndexFunc(c.parts, f.wantsInMemory); i >= 0 {
		return false, f.load(ctx, c.parts[i])
	}
	return false, nil
}

func (f *Fold) unusedShared(known []*partial, in Inputs, c cover) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return sharedNames(slices.DeleteFunc(slices.Clone(known), func(p *partial) bool {
		return p.leaving || p.isSpare(in) || slices.ContainsFunc(c.parts, func(used part) bool { return used.partial == p })
	}))
}
