package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Columns returns those of one statement's result, given its parameters' types. It changes nothing.
func (e *Engine) Columns(ctx context.Context, text string, types []string) (columns []duck.Column, err error) {
	err = e.callToPlan(ctx, text, func(ctx context.Context) error {
		if syntax.Verb(text) != "SELECT" {
			columns, err = e.statementColumns(ctx, text, len(types))
			return err
		}
		reading := e.read(ctx)
		defer reading.Close()
		columns, err = e.described.columns.get(reading.Objects, text, types, func() ([]duck.Column, error) {
			template, err := e.planQuery(ctx, reading, text)
			if err != nil {
				return nil, err
			}
			return reading.DescribeWith(ctx, template, types)
		})
		return err
	})
	return columns, err
}

func (e *Engine) statementColumns(ctx context.Context, text string, params int) ([]duck.Column, error) {
	statement, err := e.parser.Parse(ctx, text)
	if err != nil {
		return nil, err
	}
	if err := e.authorize(ctx, statement); err != nil {
		return nil, err
	}
	var columns []schema.Column
	switch s := statement.(type) {
	case *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Retry:
		columns = commitColumns
	case *syntax.Revert:
		if columns = commitColumns; s.Explain {
			columns = effectColumns
		}
	case *syntax.Explain:
		columns = stepColumns
	case *syntax.Purge:
		columns = purgeColumns
	case *syntax.Verify:
		columns = verifyColumns
	case *syntax.CreateToken:
		columns = secretColumns
	case *syntax.Preview:
		if s.For != nil { // a revert of nothing has the same columns, and costs nothing
			result, err := e.preview(ctx, &syntax.Preview{Revert: &syntax.Revert{}, For: s.For}, nil)
			if err != nil {
				return nil, err
			}
			defer result.Close()
			return result.Table.Columns(), nil
		}
		columns = impactColumns
	default:
		if syntax.OnlyReads(syntax.Verb(text)) { // its columns follow from what it lists
			result, err := e.run(ctx, text, Request{Params: slices.Repeat([]duck.Param{duck.Null()}, params)})
			if err != nil {
				return nil, err
			}
			defer result.Close()
			return result.Table.Columns(), nil
		}
	}
	return duck.ColumnsOf(columns), nil
}

// Parameters completes the types of one statement's parameters, of which those that are "" are to be inferred.
func (e *Engine) Parameters(ctx context.Context, text string, declared []string) (types []string, err error) {
	err = e.callToPlan(ctx, text, func(ctx context.Context) error {
		reading := e.read(ctx)
		defer reading.Close()
		types, err = e.described.types.get(reading.Objects, text, declared, func() ([]string, error) {
			statement, err := e.parser.Parse(ctx, text)
			if err != nil {
				return nil, err
			}
			types := slices.Clone(declared)
			queries, err := e.queriesOf(ctx, statement, types)
			if err != nil {
				return nil, err
			}
			return types, reading.Infer(ctx, queries, types)
		})
		return err
	})
	return types, err
}

// queriesOf returns what a statement evaluates. A parameter that is stored as it is gets its column's type.
func (e *Engine) queriesOf(ctx context.Context, statement syntax.Statement, types []string) ([]*syntax.Query, error) {
	switch s := statement.(type) {
	case *syntax.Select:
		return []*syntax.Query{s.Query}, nil
	case *syntax.Explain:
		return []*syntax.Query{s.Query}, nil
	case *syntax.Revert:
		return []*syntax.Query{s.Where}, nil
	case *syntax.Preview:
		return []*syntax.Query{s.Revert.Where}, nil
	case *syntax.Delete:
		return []*syntax.Query{s.Rows}, nil
	case *syntax.Update:
		return []*syntax.Query{s.Rows}, e.typeAssignments(s.Name, s, types)
	case *syntax.Insert:
		rows := [][]*syntax.Expr{s.Query.Select}
		if from := s.Query.From; from != nil && from.Type == syntax.Values {
			rows = from.Values
		}
		if err := e.typeValues(s.Name, s.Columns, rows, types); err != nil || s.OnConflict == nil || len(s.OnConflict.Set) == 0 {
			return []*syntax.Query{s.Query}, err
		}
		update, err := e.parser.ConflictUpdate(ctx, s.Name.Text, ", "+schema.QuoteName(s.Name.Text)+" AS excluded WHERE true", s.OnConflict)
		if err != nil {
			return nil, err
		}
		return []*syntax.Query{s.Query, update.Rows}, e.typeAssignments(s.Name, update, types)
	default:
		return nil, nil
	}
}

// typeAssignments also makes the update's query select the new values.
func (e *Engine) typeAssignments(table syntax.Name, update *syntax.Update, types []string) error {
	var names []syntax.Name
	var values []*syntax.Expr
	for _, assignment := range update.Set {
		names, values = append(names, assignment.Column), append(values, assignment.Value)
	}
	update.Rows.Select = values
	return e.typeValues(table, names, [][]*syntax.Expr{values}, types)
}

func (e *Engine) typeValues(name syntax.Name, columns []syntax.Name, rows [][]*syntax.Expr, types []string) error {
	stream, err := e.stored(name)
	if err != nil {
		return err
	}
	indexes, err := targets(stream, columns)
	for _, row := range rows {
		for i, value := range row[:min(len(row), len(indexes))] {
			if value.Class == syntax.Star { // the places of later values are not known
				break
			}
			if n := value.ParamNumber(); n >= 1 && n <= len(types) && types[n-1] == "" {
				types[n-1] = duck.ColumnsOf(stream.Columns[indexes[i] : indexes[i]+1])[0].Type
			}
		}
	}
	return err
}

const (
	cachedDescriptions  = 512
	cachedDescribedText = 8 << 10
)

// descriptionCache serves drivers that prepare a statement each time they run it.
type descriptionCache struct {
	columns untilRedefined[duck.Column]
	types   untilRedefined[string]
}

// untilRedefined keeps what was found out about statements until names mean something else.
type untilRedefined[T duck.Column | string] struct {
	mu      sync.Mutex
	objects *query.Objects
	byKey   map[string][]T
}

func (c *untilRedefined[T]) get(objects *query.Objects, text string, types []string, find func() ([]T, error)) ([]T, error) {
	key := strings.Join(types, ",") + "\x00" + text
	c.mu.Lock()
	found, known := c.byKey[key]
	known = known && c.objects == objects
	c.mu.Unlock()
	if known {
		return found, nil
	}
	found, err := find()
	if err != nil || len(key) > cachedDescribedText {
		return found, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects != objects || len(c.byKey) >= cachedDescriptions {
		c.objects, c.byKey = objects, map[string][]T{}
	}
	c.byKey[key] = found
	return found, nil
}
