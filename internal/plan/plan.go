// Package plan resolves a SELECT's names, and splits a view's SELECT into fold, merge and finish.
// It reads no data: DuckDB is asked only for types and constants.
package plan

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Column is a column of a relation. A hidden one is left out of *.
type Column struct {
	Name, Type string
	Hidden     bool
}

// RelationKind says what a name in FROM means.
type RelationKind uint8

// The kinds of relation.
const (
	Stream RelationKind = iota + 1
	Table
	ViewKind
	System
	// Model is not in FROM, but in predict and choose.
	Model
)

// Relation is something that a query can read.
type Relation struct {
	Schema, Name string
	Kind         RelationKind
	Columns      []Column
	// Body is set for a view whose query a reader may take in as its own.
	Body *Body
	// Signature is set for a Model.
	Signature *Signature
}

// Body is a view's query, and what its names mean. A materialized view offers it only if its rows are raw rows.
type Body struct {
	Text         string
	Query        *syntax.Query
	Catalog      Catalog
	Materialized bool
}

// Catalog says what names mean.
type Catalog interface {
	Lookup(schema, name string) (Relation, error)
}

// Input is rows that a Template needs: all of a relation's columns, or else a fold's result.
type Input struct {
	Relation Relation
	At       *At
	// Bounds hold for every row that matters to the result. Those of a fold are on its keys.
	Bounds []Bound
	Fold   *Fold
	// States asks for the rows of the fold's partials as they are, which the template merges.
	States bool
	// Guard, if set, must be put around the stream's rows.
	Guard *Guard
	// Draws says that a Model is asked to choose, and not to predict.
	Draws bool

	// withheld names the hidden columns that the query does not mention, and so is not even offered.
	withheld []string
	atClock  bool
}

func (in Input) offered() []Column {
	return slices.DeleteFunc(slices.Clone(in.Relation.Columns), func(c Column) bool { return slices.Contains(in.withheld, c.Name) })
}

// At is an AT clause. Its unit is VERSION or TIMESTAMP.
type At struct {
	Unit, SQL string
}

// Bound is the condition "Column Op SQL", where SQL is constant within a query.
type Bound struct {
	Column, Op, SQL string
}

// Where is the condition that bounds hold.
func Where(bounds []Bound) string {
	var conditions []string
	for _, bound := range bounds {
		conditions = append(conditions, schema.QuoteName(bound.Column)+" "+bound.Op+" ("+bound.SQL+")")
	}
	return and(conditions)
}

// Template is a query that is ready to run once it is given a SELECT for each input. It is immutable.
type Template struct {
	Inputs    []Input
	UsesClock bool
	// Text, if set, is a query with the same rows.
	Text    string
	printed *syntax.Printed
	// origins has, for each column of a view, the columns of inputs that a filter on it reaches.
	origins [][]origin
}

// SQL returns the query.
func (t *Template) SQL(inputs []string) string { return t.printed.Fill(inputs) }

// Origin maps an offset in the query to one in the user's text, or -1.
func (t *Template) Origin(inputs []string, offset int) int { return t.printed.Origin(inputs, offset) }

// Placed moves an error's position from the query to the user's text.
func (t *Template) Placed(inputs []string, err error) error {
	if known := fault.From(err); known.Position > 0 {
		return known.At(t.Origin(inputs, known.Position-1))
	}
	return err
}

// Planner is safe for concurrent use.
type Planner struct {
	db        *duck.DB
	parser    *syntax.Parser
	functions func() (functions, error)
}

// New returns a planner that asks db for types.
func New(db *duck.DB) *Planner {
	return &Planner{db: db, parser: syntax.NewParser(db), functions: sync.OnceValues(func() (functions, error) { return loadFunctions(db) })}
}

// Query plans a query that reads its relations as they are.
func (p *Planner) Query(ctx context.Context, q *syntax.Query, catalog Catalog) (*Template, error) {
	r, q, err := p.resolve(ctx, q, catalog)
	if err != nil {
		return nil, err
	}
	return r.template(q)
}

// Describe returns the columns that a template gives.
func (p *Planner) Describe(ctx context.Context, t *Template) ([]duck.Column, error) {
	inputs := t.EmptyInputs()
	columns, err := p.db.Describe(ctx, t.SQL(inputs))
	if err != nil {
		return nil, t.Placed(inputs, err)
	}
	return columns, nil
}

// EmptyInputs returns inputs with the right columns and no rows.
func (t *Template) EmptyInputs() []string {
	inputs := make([]string, len(t.Inputs))
	for i, input := range t.Inputs {
		inputs[i] = NoRows(input.Relation.Columns)
		if input.Relation.Kind == Model {
			inputs[i] = duck.NoCallback
		}
		if input.Fold != nil {
			inputs[i] = input.Fold.EmptySQL()
		}
		if input.Fold != nil && !input.States {
			inputs[i] = input.Fold.ResultSQL(inputs[i], false)
		}
	}
	return inputs
}

// NoRows is a SELECT with some columns and no rows.
func NoRows(columns []Column) string {
	return "SELECT " + joinEach(columns, func(_ int, c Column) string {
		return "NULL::" + c.Type + " AS " + schema.QuoteName(c.Name)
	}) + " WHERE false"
}

func joinEach[T any](items []T, spell func(int, T) string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = spell(i, item)
	}
	return strings.Join(spelled, ", ")
}

func mapEach[T, U any](items []T, change func(T) U) []U {
	var changed []U
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}

func sameName(a, b string) bool { return schema.NameKey(a) == schema.NameKey(b) }

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(other, name) })
}

func hasColumn(columns []Column, name string) bool {
	return slices.ContainsFunc(columns, func(c Column) bool { return sameName(c.Name, name) })
}
