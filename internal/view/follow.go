package view

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
)

// Follow takes in the partials that an entry of a cluster's journal adds and drops. The log has had the entry.
func (k *Keeper) Follow(entry *catalog.Entry) {
	change := entry.Change
	if !entry.Whole && len(change.Partials)+len(change.DropPartials) == 0 {
		return
	}
	k.mu.Lock()
	changed := map[string]bool{}
	for key, records := range k.recorded {
		left := slices.DeleteFunc(records, func(p catalog.Partial) bool { return entry.Whole || slices.Contains(change.DropPartials, p.Name) })
		if k.recorded[key], changed[key] = left, len(left) < len(records); len(left) == 0 {
			delete(k.recorded, key)
		}
	}
	for _, record := range change.Partials {
		changed[k.record(record)] = true
	}
	var afterwards []func()
	for key, is := range changed {
		if f := k.folds[key]; is && f != nil {
			afterwards = append(afterwards, f.follow(k.recorded[key]))
		}
	}
	k.mu.Unlock()
	k.readers.After(func() {
		for _, cleanUp := range afterwards {
			cleanUp()
		}
		k.log.Files.Retire(change.DropPartials...)
	})
}

// follow makes some records the fold's shared partials and its bases. It returns what lets go of the others.
func (f *Fold) follow(records []catalog.Partial) (cleanUp func()) {
	fresh := map[string]bool{}
	for _, record := range records {
		fresh[record.Name] = !record.Base
	}
	var gone []*partial
	f.mu.Lock()
	for _, p := range f.partials {
		switch {
		case !p.shared:
		case fresh[p.file.Name]:
			fresh[p.file.Name] = false
		case !p.leaving:
			p.leaving, gone = true, append(gone, p)
		}
	}
	expired := f.takeBases(records)
	f.mu.Unlock()
	for _, record := range records {
		if fresh[record.Name] {
			f.addRecorded(record)
		}
	}
	if f.readWithin(readLately) {
		f.nudge()
	}
	return func() {
		f.remove(gone)
		f.dropBases(expired)
	}
}

func sharedNames(partials []*partial) (names []string) {
	for _, p := range partials {
		if p.shared {
			names = append(names, p.file.Name)
		}
	}
	return names
}

// withdraw takes shared partials from every node.
func (k *Keeper) withdraw(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return k.log.Catalog.Apply(ctx, &catalog.Change{DropPartials: names})
}

// unclaimed names the shared partials of the folds that this node has not opened.
func (k *Keeper) unclaimed(withBases bool) (names []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for key, records := range k.recorded {
		for _, record := range records {
			if k.folds[key] == nil && (withBases || !record.Base) {
				names = append(names, record.Name)
			}
		}
	}
	return names
}

// HasUnclaimed reports whether SweepShared would do anything.
func (k *Keeper) HasUnclaimed(withBases bool) bool { return len(k.unclaimed(withBases)) > 0 }

// SweepShared withdraws the partials of dropped views. No view may be being built or defined, on any node.
func (k *Keeper) SweepShared(ctx context.Context, withBases bool) error {
	return k.withdraw(ctx, k.unclaimed(withBases))
}
