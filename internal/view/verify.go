package view

import (
	"context"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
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
// gives when it is run over all those rows at once, without states.
func (f *Fold) Differences(ctx context.Context, in Inputs, own *plan.Fold) (int64, error) {
	var loans duck.Loans
	defer loans.Close()
	kept, err := f.readWith(ctx, &loans, in, nil, Wanted{})
	if err != nil {
		return 0, err
	}
	c := f.cover(in)
	c.close()
	rows := f.reader(ctx, &loans, in, between(make(position, len(in.Streams)), in.ends()))
	rows.without = c.poisoned()
	source, err := own.Source(rows, true)
	if err != nil {
		return 0, err
	}
	return f.keeper.log.DB.Count(ctx, own.DifferenceSQL(kept, source.SQL))
}
