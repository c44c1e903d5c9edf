package pgwire

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/syntax"
)

// mostStatements bounds those that a connection has prepared.
const mostStatements = 4096

// statement is a prepared one. Its action is nil if its text is empty.
type statement struct {
	*action
	// sql is the client's text, in which errors are placed.
	sql string
	// paramKinds are the types that parameters are sent in, and paramTypes those that they take in the engine.
	paramKinds []pgtypes.Type
	paramTypes []string
	// promised is set once the client has been told the columns' types.
	promised *[]pgtypes.Type
	// kept is its part of the session's holding.
	kept int64
}

// newStatement infers the types of the parameters whose OIDs are 0 or missing.
func (s *session) newStatement(ctx context.Context, source syntax.Source, oids []uint32) (*statement, error) {
	a, err := s.route(ctx, source.Text)
	if err != nil {
		return nil, shifted(err, source.Offset)
	}
	count := max(len(oids), syntax.CountParams(source.Text))
	if count > math.MaxUint16 {
		return nil, refusal(overLimit, "a statement has at most %d parameters", math.MaxUint16)
	}
	prepared := &statement{action: a.within(source.Offset), paramKinds: make([]pgtypes.Type, count), paramTypes: make([]string, count)}
	for i, oid := range oids {
		// What is declared with a type that Freshet lacks is read as text is.
		if kind, known := pgtypes.ByOID(oid); known {
			prepared.paramKinds[i], prepared.paramTypes[i] = kind, engineType(kind)
		} else if oid != 0 && oid != unknownOID {
			prepared.paramKinds[i], prepared.paramTypes[i] = pgtypes.Type{OID: oid, Title: "with the OID " + strconv.Itoa(int(oid))}, "VARCHAR"
		}
	}
	inferred, err := prepared.inferTypes(ctx, prepared.paramTypes)
	if err != nil {
		return nil, err
	}
	for i, kind := range prepared.paramKinds {
		if kind.OID == 0 {
			prepared.paramKinds[i] = pgtypes.Of(inferred[i])
			prepared.paramTypes[i] = engineType(prepared.paramKinds[i])
		}
	}
	return prepared, nil
}

const unknownOID = 705

func (s *session) addStatement(name string, prepared *statement) error {
	if name != "" {
		bytes := len(name) + prepared.size()
		for other, kept := range s.statements {
			bytes += len(other) + kept.size()
		}
		switch {
		case s.statements[name] != nil:
			return refusal(statementExists, "prepared statement %q already exists", name)
		case len(s.statements) >= mostStatements || bytes > mostMessageBytes:
			return refusal(overLimit, "a connection has at most %d prepared statements, of %d MiB in all", mostStatements, mostMessageBytes>>20).hint("DEALLOCATE some")
		}
	}
	if err := s.keep(&prepared.kept, name, statementBytes, prepared.size()); err != nil {
		return err
	}
	s.dropStatement(name)
	s.statements[name] = prepared
	return nil
}

func (s *session) dropStatement(name string) {
	if prepared := s.statements[name]; prepared != nil {
		s.holding.Free(&prepared.kept)
		delete(s.statements, name)
	}
}

// size is about the bytes that a statement takes.
func (p *statement) size() int { return len(p.sql) + 100*len(p.paramKinds) }

func (s *session) findStatement(name string) (*statement, error) {
	if prepared := s.statements[name]; prepared != nil {
		return prepared, nil
	}
	return nil, refusal(noSuchStatement, "prepared statement %q does not exist", name)
}

func (s *session) deallocate(name string) error {
	if name == syntax.All {
		for name := range s.statements {
			if name != "" {
				s.dropStatement(name)
			}
		}
		return nil
	}
	_, err := s.findStatement(name)
	s.dropStatement(name)
	return err
}

// prepare is the statement PREPARE.
func (s *session) prepare(ctx context.Context, c *syntax.Prepare) error {
	if verb := syntax.Verb(c.Body.Text); verb != "SELECT" && countTags[verb] == "" {
		return fault.New(fault.Syntax, "PREPARE takes a query, INSERT, UPDATE or DELETE").At(c.Body.Offset)
	}
	var oids []uint32
	for _, name := range c.Types {
		oid, err := s.oidNamed(ctx, name.Text)
		if err != nil {
			return fault.From(err).At(name.Offset)
		}
		oids = append(oids, oid)
	}
	body := syntax.Source{Text: strings.Clone(c.Body.Text), Offset: c.Body.Offset} // or the whole script would be kept
	prepared, err := s.newStatement(ctx, body, oids)
	if err != nil {
		return err
	}
	if _, err := prepared.describe(ctx, prepared.paramTypes); err != nil {
		return err
	}
	prepared.action, prepared.sql = prepared.within(-1), body.Text
	return s.addStatement(strings.Clone(c.Name), prepared)
}

func (s *session) oidNamed(ctx context.Context, name string) (uint32, error) {
	if strings.EqualFold(name, "unknown") {
		return 0, nil
	}
	columns, err := s.engine.Columns(ctx, "SELECT NULL::"+name, nil)
	if err != nil {
		return 0, err
	}
	return pgtypes.Of(columns[0].Type).OID, nil
}

// executeAction is that of the statement EXECUTE, which looks for its prepared statement each time.
func (s *session) executeAction(c *syntax.Execute) *action {
	return &action{
		columns: func(ctx context.Context, _ []string) ([]duck.Column, error) {
			prepared, err := s.findPrepared(c.Name)
			if err != nil {
				return nil, err
			}
			return prepared.within(-1).describe(ctx, prepared.paramTypes)
		},
		start: func(ctx context.Context, outer []duck.Param) (outcome, error) {
			prepared, err := s.findPrepared(c.Name)
			if err != nil {
				return outcome{}, err
			}
			if err := s.needRoom(ctx, len(prepared.sql)); err != nil {
				return outcome{}, err
			}
			params, err := s.evaluate(ctx, c.Args, outer, prepared.paramKinds)
			if err != nil {
				return outcome{}, err
			}
			result, err := prepared.within(-1).start(ctx, params)
			result.tag = cmp.Or(result.tag, prepared.verb)
			return result, err
		},
	}
}

// findPrepared refuses what Parse can name and PREPARE cannot, such as an EXECUTE of itself.
func (s *session) findPrepared(name string) (*statement, error) {
	prepared, err := s.findStatement(name)
	if err == nil && (prepared.action == nil || prepared.verb != "SELECT" && countTags[prepared.verb] == "") {
		return nil, refusal(notSupported, "EXECUTE runs only a query, INSERT, UPDATE or DELETE")
	}
	return prepared, err
}

// evaluate gives the values of EXECUTE's arguments.
func (s *session) evaluate(ctx context.Context, args syntax.Source, outer []duck.Param, kinds []pgtypes.Type) ([]duck.Param, error) {
	var row [][]byte
	var columns []duck.Column
	if args.Text != "" {
		values, err := s.query(ctx, "SELECT "+args.Text, outer)
		if err != nil {
			return nil, shifted(err, -1)
		}
		defer values.close()
		if row, err = values.next(ctx); err != nil {
			return nil, shifted(err, -1)
		}
		columns = values.columns()
	}
	if len(row) != len(kinds) {
		return nil, fault.New(fault.Syntax, "the prepared statement takes %d parameters, not %d", len(kinds), len(row))
	}
	params := make([]duck.Param, len(row))
	for i, value := range row {
		var err error
		if value != nil {
			if value, err = s.codec.appendText([]byte{}, new(pgtypes.Of(columns[i].Type)), value); err != nil {
				return nil, err
			}
		}
		if params[i], err = s.codec.param(i, &kinds[i], value, false); err != nil {
			return nil, err
		}
	}
	return params, nil
}
