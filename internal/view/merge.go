package view

import (
	"context"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/span"
)

// keptBytesPerRow is how small a stored partial must be, for each row that it spans, to stay after it has
// been merged. Those that stay let a revert fold again only the narrowest partial that it touches.
const keptBytesPerRow = 3

func worthKeeping(ids span.Range, fileBytes int64) bool {
	return fileBytes > 0 && fileBytes <= keptBytesPerRow*ids.Len()
}

// mergeable reports whether neighbouring parts may become one. What a revert has to fold again stays
// bounded: a merge that loses its inputs may span only so many rows.
func (f *Fold) mergeable(parts []part) bool {
	mostLost := f.keeper.tuning.LeafRows
	if f.Plan.Reduces() {
		mostLost *= span.FanIn
	}
	var lost int64
	for i, p := range parts {
		if i > 0 && (parts[i-1].ids.To != p.ids.From || parts[i-1].shared != p.shared) {
			return false
		}
		if !f.Plan.Reduces() || !worthKeeping(p.ids, p.file.Bytes) {
			lost += p.ids.Len()
		}
	}
	return lost <= mostLost
}

// nextMerge picks parts of like span or, if thorough, any that can be merged.
func (f *Fold) nextMerge(parts []part, thorough bool) []part {
	spans := make([]int64, len(parts))
	for i, p := range parts {
		spans[i] = p.ids.Len()
	}
	from, to := span.PickTier(spans, func(from, to int) bool { return f.mergeable(parts[from:to]) })
	for start := 0; thorough && to == 0 && start < len(parts); start++ {
		for end := start + 2; end <= len(parts) && f.mergeable(parts[start:end]); end++ {
			from, to = start, end
		}
	}
	return parts[from:to]
}

// merged makes the partial that replaces some neighbours. A large one, a base or a shared one goes to a file.
func (f *Fold) merged(ctx context.Context, in Inputs, parts []part, shared bool) (*partial, error) {
	merged := &partial{extent: parts[0].extent, base: parts[0].base, shared: shared}
	var size int64
	for _, p := range parts {
		merged.failed, merged.times, size = merged.failed+p.failed, merged.times.Hull(p.times), size+p.memoryBytes()
		merged.extent, merged.poisoned = merged.extent.then(p.extent), append(merged.poisoned, p.poisoned...)
	}
	merged.ids, merged.mask = merged.extent.total(), in.mask(merged.extent)
	toFile := size > f.keeper.largestCached() || merged.base || shared
	var table *duck.Table
	var err error
	switch rows := f.chosen(parts); {
	case rows == nil:
		table, err = f.mergeByQuery(ctx, merged, parts, toFile)
	case toFile:
		err = f.store(ctx, merged, func(path string) (int64, error) { return f.writeChoice(ctx, rows, path) })
	default:
		table = rows.Table()
	}
	if err != nil {
		return nil, err
	}
	if table != nil {
		merged.table, _ = f.reside(table)
		merged.rows = int64(table.Len())
	}
	return merged, nil
}

// mergeByQuery either stores the merged partial or returns its rows.
func (f *Fold) mergeByQuery(ctx context.Context, merged *partial, parts []part, toFile bool) (*duck.Table, error) {
	var loans duck.Loans
	defer loans.Close()
	rows, err := f.union(ctx, &loans, parts, nil)
	if err != nil {
		return nil, err
	}
	query := f.Plan.MergeSQL(rows)
	if toFile {
		return nil, f.store(ctx, merged, func(path string) (int64, error) { return f.write(ctx, query, path) })
	}
	table, err := f.keeper.log.DB.Repeat(ctx, f.inTimeOrder(query), nil, duck.Unbounded)
	if err != nil {
		return nil, placeless(err)
	}
	return table, nil
}

func (f *Fold) merge(ctx context.Context, in Inputs, parts []part) error {
	merged, err := f.merged(ctx, in, parts, parts[0].shared)
	if err == nil && !merged.shared { // that comes through the journal
		f.add(merged)
	}
	return err
}
