package query

import (
	"context"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
)

// SystemTable is a table in sys that describes the present, and whose rows a package above this one provides.
type SystemTable struct {
	Name    string
	Columns []schema.Column
	List    func(ctx context.Context, rows *batch.Batch) error
	// Read, if set, takes the place of List for a table that follows the commit. It may leave out rows that are out of bounds.
	Read func(ctx context.Context, reading *Reading, bounds []plan.Bound, rows *batch.Batch) error
}

// Provide adds tables to sys. It comes before Recover, since a view may read them.
func (r *Runner) Provide(tables ...SystemTable) {
	for _, table := range tables {
		r.systemColumns[table.Name], r.provided[table.Name] = table.Columns, table
	}
}

func (b *binder) provide(table SystemTable, bounds []plan.Bound, rows *batch.Batch) error {
	if table.Read != nil {
		return table.Read(b.ctx, b.Reading, bounds, rows)
	}
	return table.List(b.ctx, rows)
}
