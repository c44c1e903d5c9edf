package view

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/eventlog"
)

const (
	tidyEvery = time.Second
	// retryAfter spaces out attempts at background work that failed.
	retryAfter = 5 * time.Second
)

// watchLog wakes the folds that have many rows to fold.
func (k *Keeper) watchLog() {
	for {
		snapshot := k.log.Snapshot()
		for _, f := range k.list() {
			if f.lag(snapshot)-f.inHand.Load() >= f.eagerRows() && (!f.isShared() || f.readWithin(beingRead)) {
				f.nudge()
			}
		}
		select {
		case <-snapshot.Superseded():
		case <-k.running.Done():
			return
		}
	}
}

// end is the total of the ids at which the fold's streams end.
func (f *Fold) end(snapshot *eventlog.Snapshot) (end int64) {
	for _, id := range f.streamIDs {
		if stream := snapshot.Stream(id); stream != nil {
			end += stream.End
		}
	}
	return end
}

func (f *Fold) lag(snapshot *eventlog.Snapshot) int64 {
	if f.direct.Load() {
		return 0
	}
	return max(f.end(snapshot)-f.frontier.Load(), 0)
}

func (f *Fold) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *Fold) maintain(ctx context.Context) {
	defer close(f.stopped)
	for ctx.Err() == nil {
		wake, pause := f.wake, tidyEvery
		if f.latestTrouble() != nil {
			wake, pause = nil, retryAfter
		}
		select {
		case <-wake:
		case <-time.After(pause):
		case <-ctx.Done():
		}
		err := f.settle(ctx, false)
		if err != nil && ctx.Err() == nil && f.latestTrouble() == nil {
			f.keeper.log.Logger.Error("folding failed, and will be tried again", "stream", f.Plan.Streams[0], "error", err)
		}
		f.trouble.Store(&err)
	}
}

// settle works until nothing is due. Rows that come meanwhile are left, unless they are many.
func (f *Fold) settle(ctx context.Context, thorough bool) error {
	if f.direct.Load() && !f.copying.Load() {
		return nil
	}
	end := f.end(f.keeper.log.Snapshot())
	// A fold that has been failing must take a step here before it is worth a job.
	for worked, sound := true, f.latestTrouble() == nil; worked; sound = true {
		var err error
		if worked = false; sound {
			worked, err = f.shareOnSpark(ctx, thorough)
		}
		if !worked && err == nil {
			worked, err = f.step(ctx, end, thorough)
		}
		if err != nil && !errors.Is(err, errCoverChanged) {
			return err
		}
	}
	return nil
}

// step does the most pressing piece of work, if there is one. Rows before end are folded however few.
func (f *Fold) step(ctx context.Context, end int64, thorough bool) (worked bool, err error) {
	k := f.keeper
	for _, lock := range []*semaphore.Weighted{f.tidying, k.cores} {
		if err := lock.Acquire(ctx, 1); err != nil {
			return false, err
		}
		defer lock.Release(1)
	}
	defer k.log.Files.Hold()()
	defer k.evict()
	known := f.list() // before the snapshot, so that none of them is ahead of it
	if len(f.tables) > 0 {
		defer k.Enter()()
	}
	in, exist := f.newest()
	if !exist {
		return false, nil
	}
	c := f.cover(in)
	defer c.close()
	if f.dismiss(known, in, c); f.isShared() {
		return f.stepAmongOthers(ctx, known, in, c, end, thorough)
	}
	if c = c.short(end, thorough); c.reaches(end) {
		f.direct.Store(false)
	}
	for _, p := range c.parts {
		large := p.ids.Len() >= k.tuning.StoreRows || k.overBudget(k.largestCached()) && p.memoryBytes() > tinyBytes
		if p.file.Name == "" && large {
			return true, f.storeTable(ctx, p.partial, p.table)
		}
	}
	if window := f.nextMerge(c.parts, thorough && c.reaches(end)); len(window) > 0 {
		return true, f.merge(ctx, in, window)
	}
	if !c.reaches(end) || c.unfolded-f.inHand.Load() >= f.eagerRows() {
		return true, f.foldFirstGap(ctx, in)
	}
	for _, p := range c.parts {
		if thorough && p.file.Name == "" {
			return true, f.storeTable(ctx, p.partial, p.table)
		}
		if f.wantsInMemory(p) {
			return false, f.load(ctx, p)
		}
	}
	return false, nil
}

// short leaves out the rows from end on if the work is thorough, since somebody waits for that and writes may never pause.
func (c cover) short(end int64, thorough bool) cover {
	if thorough {
		c.parts, c.unfolded = slices.DeleteFunc(slices.Clone(c.parts), func(p part) bool { return p.ids.From >= end }), 0
	}
	return c
}

// dismiss lets go of the partials that the newest cover does not use, but for lower tiers worth keeping.
func (f *Fold) dismiss(known []*partial, in Inputs, c cover) {
	var unwanted, spare []*partial
	f.mu.Lock()
	for _, p := range known {
		switch {
		case p.leaving || slices.ContainsFunc(c.parts, func(used part) bool { return used.partial == p }):
		case p.shared, p.isSpare(in):
			spare = append(spare, p)
		default:
			p.leaving, unwanted = true, append(unwanted, p)
		}
	}
	f.mu.Unlock()
	for _, p := range spare {
		f.unload(p)
	}
	if len(unwanted) > 0 {
		f.keeper.readers.After(func() { f.remove(unwanted) })
	}
}

func (p *partial) isSpare(in Inputs) bool { return worthKeeping(p.ids, p.file.Bytes) && p.validFor(in) }
