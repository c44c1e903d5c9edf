package engine

import (
	"cmp"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/schema"
)

// Result is a statement's answer, and the commit that it saw or made.
type Result struct {
	// Table has no columns if the statement returns nothing.
	Table  *duck.Table
	Commit int64

	release func()
}

// Close frees the result.
func (r *Result) Close() {
	if r.Table.Close(); r.release != nil {
		r.release()
	}
}

func (e *Engine) done(err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return e.nothing(), nil
}

func (e *Engine) nothing() *Result { return e.listing(nil, func(*batch.Batch) {}) }

// listing is a result whose rows are made here, not by a query.
func (e *Engine) listing(columns []schema.Column, fill func(*batch.Batch)) *Result {
	rows := batch.New(columns)
	fill(rows)
	return &Result{Table: duck.NewTable(columns, rows), Commit: e.log.Visible().Head.Commit}
}

var commitColumns = []schema.Column{number("commit"), number("rows")}

// committed is the result of a statement that commits. Commit 0 says that there was nothing to do.
func (e *Engine) committed(commit, rows int64) *Result {
	result := e.listing(commitColumns, func(b *batch.Batch) {
		if commit == 0 {
			b.Row().Null().Int(rows)
		} else {
			b.Row().Int(commit).Int(rows)
		}
	})
	result.Commit = cmp.Or(commit, result.Commit)
	return result
}

func text(name string) schema.Column { return schema.Column{Name: name, Type: schema.Of(schema.Text)} }

func number(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.BigInt)}
}

func flag(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.Boolean)}
}

func moment(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.TimestampTZ)}
}
