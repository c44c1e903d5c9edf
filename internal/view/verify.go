package view

import (
	"context"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// CheckFiles reads every stored partial, discards the damaged ones, and counts both. A damaged base is an error.
func (f *Fold) CheckFiles(ctx context.Context, in Inputs) (checked, damaged int, err error) {
	parts, err := f.baseParts(in)
	if err != nil {
		return 0, 0, err
	}
	f.mu.Lock()
	for _, p := range f.partials {
		if p.stored() {
			parts = append(parts, part{partial: p, file: p.file})
		}
	}
	f.mu.Unlock()
	for _, p := range parts {
		if err := f.keeper.log.Files.Audit(ctx, p.file); fault.Is(err, fault.Damaged) && !p.base {
			f.discardDamaged(p.partial, err)
			damaged++
		} else if err != nil {
			return 0, 0, err
		}
	}
	return len(parts), damaged, nil
}

// Differences counts the rows in which the partials of the rows that have not expired differ from what a plan
// gives when it is run over all those rows at once, without states. On Spark, it is run over each stripe instead.
func (f *Fold) Differences(ctx context.Context, in Inputs, own *plan.Fold) (count int64, onSpark bool, err error) {
	var loans duck.Loans
	defer loans.Close()
	kept, err := f.readWith(ctx, &loans, in, nil, Wanted{})
	if err != nil {
		return 0, false, err
	}
	if count, onSpark, err = f.differencesOnSpark(ctx, in, own, kept); onSpark || err != nil {
		return count, onSpark, err
	}
	c := f.cover(in)
	c.close()
	count, err = f.differences(ctx, in, own, kept, in.whole(), c.poisoned())
	return count, false, err
}

func (f *Fold) differences(ctx context.Context, in Inputs, own *plan.Fold, kept string, e extent, poisoned span.Set) (int64, error) {
	var loans duck.Loans
	defer loans.Close()
	rows := f.reader(ctx, &loans, in, e)
	rows.without = poisoned
	source, err := own.Source(rows, true)
	if err != nil {
		return 0, err
	}
	return f.keeper.log.DB.Count(ctx, own.DifferenceSQL(kept, source.SQL))
}

// differencesOnSpark folds every stripe afresh. Each task checks its partial against its rows, and the node checks
// what it has kept against all those partials.
func (f *Fold) differencesOnSpark(ctx context.Context, in Inputs, own *plan.Fold, kept string) (count int64, ran bool, err error) {
	scratch := f.keeper.ScratchOnSpark()
	defer scratch.Close()
	fresh := scratch.Open(Definition{Plan: own, Streams: f.streamIDs, Tables: f.tables})
	if !fresh.suitsSpark(ctx, in, in.whole()) {
		return 0, false, nil
	}
	var inStripes atomic.Int64
	for gaps := []extent{in.whole()}; len(gaps) > 0; gaps = fresh.gaps(in) {
		job := foldJob{Portable: own.Portable, Stripes: fresh.stripes(in, gaps), Verify: true}
		if fresh.farm(ctx, in, job, false, func(report foldReport) { inStripes.Add(report.Differences) }) != nil {
			return 0, false, ctx.Err()
		}
	}
	var loans duck.Loans
	defer loans.Close()
	again, err := fresh.readWith(ctx, &loans, in, nil, Wanted{})
	if err == nil {
		count, err = f.keeper.log.DB.Count(ctx, own.CompareSQL(kept, again))
	}
	return max(count, inStripes.Load()), true, err
}
