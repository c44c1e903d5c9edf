package view

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// partial is a fold's result over the live rows of an extent. It is in memory, in a file, or both.
type partial struct {
	extent extent
	// ids is the extent's total.
	ids  span.Range
	base bool
	// shared says that every node of a cluster knows of it.
	shared bool
	mask   string
	// rows counts its own rows, and failed those of the range on which an expression failed.
	rows, failed int64
	// poisoned holds the rows that it leaves out besides; see survey.
	poisoned span.Set
	// times spans its time key, if it has one.
	times span.Range
	// borrowed says that it is a Scratch's copy of a real partial, whose file is not its to delete.
	borrowed bool

	// The rest is guarded by Fold.mu.
	table *resident
	file  blob.File
	// leaving says that it will be removed when present readers have left.
	leaving bool
}

func (p *partial) stored() bool { return p.file.Name != "" }

func (p *partial) bytes() int64 {
	if p.stored() || p.table == nil {
		return p.file.Bytes
	}
	return p.table.Size()
}

func partialOf(record catalog.Partial) *partial {
	return &partial{
		extent: record.Inputs, ids: extent(record.Inputs).total(), base: record.Base, mask: record.Mask,
		rows: record.Rows, failed: record.Failed, poisoned: record.Poisoned, times: record.Times, file: record.File,
	}
}

func (f *Fold) recordOf(p *partial, file blob.File, rows int64) catalog.Partial {
	return catalog.Partial{
		File: file, Fold: f.key, Layout: duck.Version(), Base: p.base, Inputs: p.extent, Mask: p.mask,
		Rows: rows, Failed: p.failed, Poisoned: p.poisoned, Times: p.times,
	}
}

// foldExtent makes a partial. Rows seldom fail, so the guards are added only when one does.
func (f *Fold) foldExtent(ctx context.Context, in Inputs, e extent, expiring bool) (*partial, error) {
	var loans duck.Loans
	defer loans.Close()
	p, rows := &partial{ids: e.total(), base: expiring}, f.reader(ctx, &loans, in, e)
	rows.expiring = expiring
	table, err := f.foldPlainly(rows)
	if causedByRows(err) {
		table, err = f.foldGuarded(rows, p)
	}
	if err != nil {
		return nil, placeless(err)
	}
	p.extent, p.mask, p.rows = rows.extent, in.mask(rows.extent), int64(table.Len())
	p.table, p.times = f.reside(table)
	return p, nil
}

func (f *Fold) foldPlainly(rows *reader) (*duck.Table, error) {
	source, err := rows.source(false)
	if err != nil {
		return nil, err
	}
	many := rows.extent.total().Len() >= f.keeper.tuning.EagerRows
	if many && f.Plan.RanksByKeys() {
		if table, err := f.foldRanked(rows, source.SQL); table != nil || err != nil {
			return table, err
		}
	}
	query := f.Plan.SQL(source.SQL)
	if many { // sorting a few rows costs a read more than merging them
		query = f.inTimeOrder(query)
	}
	if len(f.streamIDs) > 1 { // a join's bounds are in its text, which never repeats
		return f.keeper.log.DB.Query(rows.ctx, query)
	}
	return f.keeper.log.DB.Repeat(rows.ctx, query, nil, duck.Unbounded)
}

// placeless drops an error's position, which is in SQL that no user wrote.
func placeless(err error) error { return fault.From(err).At(-1) }

// store has a partial's file written. It records that, unless it is a base.
func (f *Fold) store(ctx context.Context, p *partial, write func(path string) (rows int64, err error)) error {
	staged := f.keeper.log.Files.Stage(f.Plan.ID)
	defer os.Remove(staged)
	rows, err := write(staged)
	if err != nil {
		return placeless(err)
	}
	return f.publish(ctx, p, staged, rows)
}

func (f *Fold) publish(ctx context.Context, p *partial, staged string, rows int64) error {
	log, folder := f.keeper.log, blob.Partials
	if log.Node != nil && !p.base && !p.shared {
		folder = blob.Scratch
	}
	file, err := log.Files.Publish(ctx, folder, staged)
	if err != nil {
		return err
	}
	record := f.recordOf(p, file, rows)
	if !p.base && !f.keeper.scratch && folder != blob.Scratch {
		err = log.Catalog.Apply(ctx, &catalog.Change{Contents: catalog.Contents{Partials: []catalog.Partial{record}}})
	}
	if err != nil {
		log.Files.Retire(record.Name)
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p.file, p.rows = record.File, record.Rows
	return nil
}

// storeTable gives a partial that is in memory a file.
func (f *Fold) storeTable(ctx context.Context, p *partial, table *resident) error {
	return f.store(ctx, p, func(path string) (int64, error) { return f.writeChoice(ctx, duck.Choose(table.Table), path) })
}

// readFiles is a SELECT of stored partials. One that is damaged is removed, to be folded again.
func (f *Fold) readFiles(ctx context.Context, loans *duck.Loans, parts []part, bounds []plan.Bound) (string, error) {
	files := make([]blob.File, len(parts))
	for i, p := range parts {
		files[i] = p.file
	}
	paths, release, failed, err := f.keeper.log.Files.OpenAll(ctx, files)
	if fault.Is(err, fault.Damaged) && !parts[failed].base {
		f.discardDamaged(parts[failed].partial, err)
		return "", errCoverChanged
	} else if err != nil {
		return "", err
	}
	loans.Defer(release)
	return fmt.Sprintf("FROM (%s) WHERE %s", f.selectStored(paths), plan.Where(bounds)), nil
}

func (f *Fold) selectStored(paths []string) string {
	var values []string
	for _, column := range slices.Concat(f.Plan.Keys, f.Plan.States) {
		values = append(values, fmt.Sprintf("%[1]s::%[2]s AS %[1]s", schema.QuoteName(column.Name), column.Type))
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(values, ", "), duck.ReadParquet(paths))
}

func (f *Fold) discardDamaged(p *partial, cause error) {
	f.keeper.log.Logger.Warn("a partial will be folded again", "cause", cause)
	f.remove([]*partial{p})
	if !p.borrowed {
		_ = f.keeper.withdraw(f.running, sharedNames([]*partial{p})) // or else each node finds the damage for itself
	}
}

// unload frees a partial's memory.
func (f *Fold) unload(p *partial) {
	f.mu.Lock()
	table := p.table
	p.table = nil
	f.mu.Unlock()
	if table != nil {
		f.keeper.cached.Add(-table.Size())
		table.Close()
	}
}
