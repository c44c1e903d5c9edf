package model

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// valuesOf reads a row of DOUBLE and TEXT columns.
func valuesOf(columns []*batch.Column, row int, values []learn.Value) []learn.Value {
	for _, c := range columns {
		switch {
		case len(c.Nulls) > 0 && c.IsNull(row):
			values = append(values, learn.Value{})
		case c.Layout == batch.Floats:
			values = append(values, learn.Number(c.Floats[row]))
		default:
			values = append(values, learn.Text(string(c.String(row))))
		}
	}
	return values
}

// splitKey takes the key, if the model has one, off the front of some values.
func (d *definition) splitKey(values []learn.Value) (key learn.Value, rest []learn.Value) {
	if d.Key == nil {
		return learn.Text(""), values
	}
	return values[0], values[1:]
}

// teach gives a learner some rows of a stream, in their order.
func (m *model) teach(ctx context.Context, claim *room.Claim, learner *learn.Model, stream *eventlog.Stream, ids span.Set) error {
	if len(ids) == 0 {
		return nil
	}
	var loans duck.Loans
	defer loans.Close()
	scan, err := m.log.Scan(ctx, &loans, stream, ids)
	if err != nil {
		return err
	}
	stamps := []schema.Column{schema.ID, schema.Commit, schema.CommitTime}
	columns, selected := stamps, schema.Names(stamps)
	for _, c := range m.columns() {
		read := schema.Column{Type: schema.Of(schema.Double)}
		if c.As == asText {
			read.Type = schema.Of(schema.Text)
		}
		columns, selected = append(columns, read), append(selected, c.argument().SQL(schema.QuoteName(c.Name)))
	}
	var values []learn.Value
	var row learn.Row
	return m.log.DB.Each(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM ("+scan+")", func(table *duck.Table) error {
		for rows := range table.Batches(columns) {
			for i := range rows.Len() {
				values = valuesOf(rows.Columns[len(stamps):], i, values[:0])
				row.Stamp = learn.Stamp{ID: rows.Columns[0].Ints[i], Commit: rows.Columns[1].Ints[i], Time: rows.Columns[2].Ints[i]}
				if row.Key, row.Inputs = m.splitKey(values); m.Target != nil {
					row.Inputs, row.Target = row.Inputs[:len(m.Inputs)], row.Inputs[len(m.Inputs)]
				}
				if learner.Learn(&row); ctx.Err() != nil { // one batch can take minutes
					return ctx.Err()
				}
				if err := claim.Await(ctx, codingCopies*int64(learner.Used/smallBytes*smallBytes)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Lend implements query.Learners.
func (m *Manager) Lend(ctx context.Context, v *query.View, stream *eventlog.Stream, draws bool) (*duck.Loan, error) {
	model, err := m.of(v, stream)
	if err != nil {
		return nil, err
	}
	s, err := model.at(ctx, stream)
	if err != nil {
		return nil, err
	}
	identity := fmt.Sprint(model.ID, s.mark)
	if draws { // nothing that it gives is kept, so a statement can be
		identity = model.ID
	}
	return duck.LendCallback(identity, func(arguments []*batch.Column, rows int, results *batch.Column) {
		var values []learn.Value
		random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
		for row := range rows {
			values = valuesOf(arguments, row, values[:0])
			if key, inputs := model.splitKey(values); draws {
				appendValue(results, s.Choose(key, random))
			} else {
				appendValue(results, s.Predict(key, inputs))
			}
		}
	}), nil
}

func appendValue(to *batch.Column, value learn.Value) {
	switch {
	case !value.Known:
		to.AppendNull()
	case to.Layout == batch.Floats:
		to.Floats = append(to.Floats, value.Number)
	default:
		to.AppendString([]byte(value.Text))
	}
}
