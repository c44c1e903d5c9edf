package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Latest is how a table is read: as a fold that keeps the latest change to each key.
type Latest struct {
	*Fold
	// Of and Key are what it was planned from.
	Of  Relation
	Key []string
}

// Table plans the reading of a table. Its changes have the relation's columns, then schema.Deleted.
func (p *Planner) Table(ctx context.Context, table Relation, key []string) (*Latest, error) {
	changes := table
	changes.Columns = append(slices.Clip(table.Columns), Column{schema.Deleted.Name, "BOOLEAN", true})
	newest := []*syntax.Order{{Direction: "DESCENDING", Nulls: "ORDER_DEFAULT", Expr: syntax.Ref(schema.ID.Name)}}
	r := &resolved{Planner: p, ctx: ctx}
	fold, why := r.newFold(recipe{
		rows: &feed{Relation: changes},
		keys: mapEach(changes.Columns, func(c Column) *syntax.Expr { return syntax.Ref(c.Name) }),
		top: &top{"row_number", 1, mapEach(key, func(name string) *syntax.Expr {
			return syntax.Ref(table.Columns[slices.IndexFunc(table.Columns, func(c Column) bool { return sameName(c.Name, name) })].Name)
		}), newest},
	})
	if fold == nil {
		return nil, fault.New(fault.Internal, "table %s cannot be read: %s", table.Name, why)
	}
	return &Latest{fold, table, key}, nil
}

// OnKeys returns the bounds that also hold for the changes that matter, as bounds on the fold's keys.
func (l *Latest) OnKeys(bounds []Bound) (kept []Bound) {
	for _, bound := range bounds {
		if hasName(l.Key, bound.Column) {
			bound.Column = keyName(slices.IndexFunc(l.Of.Columns, func(c Column) bool { return c.Name == bound.Column }))
			kept = append(kept, bound)
		}
	}
	return kept
}

// RowsSQL gives the table's rows from those of its partials.
func (l *Latest) RowsSQL(partials string) string {
	values := joinEach(l.Of.Columns, func(i int, c Column) string { return keyName(i) + " AS " + schema.QuoteName(c.Name) })
	return fmt.Sprintf("SELECT %s FROM (%s) WHERE %s IS NOT TRUE", values, l.top.of(partials), keyName(len(l.Of.Columns)))
}
