package view

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
)

// Expire takes a stream's rows before an id out of the log, and puts what they contribute in bases, in one
// transaction. No fold may be opened meanwhile, and no row hidden or restored.
func (k *Keeper) Expire(ctx context.Context, streamID, end int64) error {
	defer k.log.Files.Hold()()
	defer k.Enter()()
	snapshot := k.log.Snapshot()
	seen, change := []*eventlog.Stream{snapshot.Stream(streamID)}, &catalog.Change{}
	var expiries []*expiry
	for _, f := range k.list() {
		in, exist := f.Inputs(snapshot)
		if !exist || f.transient || !slices.Contains(f.streamIDs, streamID) || f.Whole(in) != nil {
			continue
		}
		e := &expiry{Fold: f, in: in}
		seen, expiries = append(seen, in.Streams...), append(expiries, e)
		if err := e.prepare(ctx, streamID, end); err != nil {
			for _, abandoned := range expiries {
				k.log.Files.Retire(abandoned.written...)
			}
			return err
		}
	}
	for _, e := range expiries {
		e.offer(change)
	}
	// After a failure the transaction may be durable all the same, so the files stay, and both sets of bases.
	if err := k.log.Expire(ctx, seen, end, change); err != nil {
		for _, base := range change.Partials {
			k.log.GiveUp(base.Name)
		}
		return err
	}
	for _, e := range expiries {
		k.readers.After(func() { e.dropBases(e.expired) })
	}
	return nil
}

// expiry makes one fold's next bases.
type expiry struct {
	*Fold
	in       Inputs
	old, new []part
	expired  int64
	written  []string
}

func (e *expiry) prepare(ctx context.Context, streamID, end int64) (err error) {
	if e.old, err = e.baseParts(e.in); err != nil {
		return err
	}
	e.new = slices.Clone(e.old)
	from, to := e.in.expired(), e.in.expired()
	for i, id := range e.streamIDs {
		if id == streamID {
			to[i] = end
		}
	}
	for e.expired = to.total(); from.total() < e.expired; {
		leaf := e.in.prefix(between(from, to), e.keeper.tuning.LeafRows)
		if err := e.add(ctx, leaf); err != nil {
			return err
		}
		_, from = leaf.bounds()
	}
	return nil
}

// add folds some rows into a base. It merges that with those before it, as long as they are not much larger.
func (e *expiry) add(ctx context.Context, leaf extent) error {
	p, err := e.foldExtent(ctx, e.in, leaf, true)
	if err != nil {
		return err
	}
	defer p.table.Close()
	keep, rows := len(e.new), p.rows
	for ; keep > 0 && e.new[keep-1].rows <= max(2*rows, e.keeper.tuning.EagerRows) && (e.Plan.Reduces() || rows < e.keeper.tuning.LeafRows); keep-- {
		rows += e.new[keep-1].rows
	}
	base, err := e.merged(ctx, e.in, append(slices.Clone(e.new[keep:]), part{partial: p, rows: p.rows, table: p.table}), false)
	if err == nil {
		e.new, e.written = append(e.new[:keep], part{partial: base, rows: base.rows, file: base.file}), append(e.written, base.file.Name)
	}
	return err
}

// offer makes the bases ready for readers that see the rows as expired, and adds them to the transaction.
func (e *expiry) offer(change *catalog.Change) {
	holds := func(parts []part, name string) bool {
		return slices.ContainsFunc(parts, func(p part) bool { return p.file.Name == name })
	}
	var bases []*partial
	for _, p := range e.new {
		if bases = append(bases, p.partial); !holds(e.old, p.file.Name) {
			change.Partials = append(change.Partials, e.recordOf(p.partial, p.file, p.rows))
		}
	}
	for _, p := range e.old {
		if !holds(e.new, p.file.Name) {
			change.DropPartials = append(change.DropPartials, p.file.Name)
		}
	}
	e.keeper.log.Files.Retire(slices.DeleteFunc(e.written, func(name string) bool { return holds(e.new, name) })...)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.bases[e.expired] = bases
}
