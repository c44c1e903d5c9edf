package pgwire

import (
	"context"
	"strconv"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/syntax"
)

// countTags begin the tags of the statements that give a count in place of their row, as drivers expect.
var countTags = map[string]string{"INSERT": "INSERT 0 ", "UPDATE": "UPDATE ", "DELETE": "DELETE "}

// engineAction is that of a statement in Freshet's own SQL.
func (s *session) engineAction(text string) *action {
	a := &action{verb: syntax.Verb(text)}
	a.parameters = func(ctx context.Context, declared []string) ([]string, error) {
		return s.engine.Parameters(ctx, text, declared)
	}
	a.columns = func(ctx context.Context, types []string) ([]duck.Column, error) {
		if countTags[a.verb] != "" && len(types) > 0 { // spares each prepared write a second parse
			return nil, nil
		}
		columns, err := s.engine.Columns(ctx, text, types)
		if countTags[a.verb] != "" {
			return nil, err
		}
		return columns, err
	}
	a.start = func(ctx context.Context, params []duck.Param) (outcome, error) {
		if a.verb == "SELECT" {
			rows, err := s.query(ctx, text, params)
			return outcome{rows: rows}, err
		}
		return s.exec(ctx, a.verb, engine.Request{SQL: text, Params: params, Origin: origin})
	}
	return a
}

// query returns once the first rows are there. The rest may be read after ctx has ended.
func (s *session) query(ctx context.Context, text string, params []duck.Param) (rows, error) {
	launched, err := s.server.launching.Enter(ctx)
	if err != nil {
		return nil, err
	}
	defer launched()
	rest := s.engine.Query(s.ctx, text, params)
	first, err := rest.Next(ctx)
	if err != nil {
		rest.Close()
		return nil, err
	}
	r := s.rowsOf(first)
	r.rest = rest
	return r.counted()
}

func (s *session) exec(ctx context.Context, verb string, request engine.Request) (outcome, error) {
	changes := !syntax.OnlyReads(verb)
	if changes {
		if err := s.checkWritable(verb); err != nil {
			return outcome{}, err
		}
	}
	result, err := s.engine.Exec(ctx, request)
	if err != nil {
		return outcome{}, err
	}
	defer result.Close()
	columns, count := result.Table.Columns(), int64(0)
	if changes && len(columns) == 2 && columns[0].Name == "commit" {
		for row := range result.Table.Rows() {
			s.noteCommit(row.Value(0).Int())
			count = row.Value(1).Int()
		}
	} else if changes {
		s.transaction.note(change{verb: verb})
	}
	switch {
	case countTags[verb] != "":
		return outcome{tag: countTags[verb] + strconv.FormatInt(count, 10)}, nil
	case len(columns) == 0:
		return outcome{}, nil
	case changes: // it is done, and so cannot be refused
		return outcome{rows: s.rowsOf(result.Table.Share())}, nil
	default:
		rows, err := s.rowsOf(result.Table.Share()).counted()
		return outcome{rows: rows}, err
	}
}
