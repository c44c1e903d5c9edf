package pgwire

import (
	"context"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/syntax"
)

// action is what describes and runs one statement. Its errors' positions are in that statement's text.
type action struct {
	// verb is as syntax.Verb gives it, and is the command tag unless start gives another.
	verb string
	// parameters completes the types, as DuckDB spells them, of which those that are "" are to be inferred. If nil, they are text.
	parameters func(ctx context.Context, declared []string) ([]string, error)
	// columns describes the result without running the statement. If nil, there is none.
	columns func(ctx context.Context, types []string) ([]duck.Column, error)
	// start runs the statement, or at least as far as to know its columns.
	start func(ctx context.Context, params []duck.Param) (outcome, error)
	// recovers says that it may run in a transaction that has failed.
	recovers bool
}

// outcome is what a statement gives. With rows, a tag of SELECT or FETCH is followed by their count.
type outcome struct {
	tag  string
	rows rows
}

// route finds the action of one statement, as syntax.Split returns it. The session's settings are in s.settings,
// and rowsOf makes rows of a duck.Table.
func (s *session) route(_ context.Context, text string) (*action, error) {
	command, err := syntax.ParseCommand(text)
	switch {
	case err != nil:
		return nil, err
	case command != nil:
		return s.commandAction(text, command)
	default:
		return s.engineAction(text), nil
	}
}
