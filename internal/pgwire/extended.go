package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// What Describe and Close act on.
const (
	ofStatement = 'S'
	ofPortal    = 'P'
)

func (s *session) parse(m *pgproto3.Parse) error {
	if m.Name == "" {
		s.dropStatement("")
	}
	sources, err := syntax.Split(m.Query)
	prepared := &statement{}
	switch {
	case err != nil:
	case len(sources) > 1:
		err = fault.New(fault.Syntax, "a prepared statement cannot hold several statements").At(sources[1].Offset)
	case len(sources) == 1:
		err = s.work(func(ctx context.Context) (err error) {
			prepared, err = s.newStatement(ctx, sources[0], m.ParameterOIDs)
			return err
		})
	}
	if err != nil {
		return err
	}
	prepared.sql = m.Query
	if err := s.addStatement(m.Name, prepared); err != nil {
		return err
	}
	s.send(&pgproto3.ParseComplete{})
	return nil
}

func (s *session) bind(m *pgproto3.Bind) error {
	prepared, err := s.findStatement(m.PreparedStatement)
	if err != nil {
		return err
	}
	count, formats := len(m.Parameters), m.ParameterFormatCodes
	switch {
	case count != len(prepared.paramKinds):
		return refusal(protocolViolation, "the statement takes %d parameters, not %d", len(prepared.paramKinds), count)
	case len(formats) > 1 && len(formats) != count:
		return refusal(protocolViolation, "there are %d formats for %d parameters", len(formats), count)
	case slices.ContainsFunc(slices.Concat(formats, m.ResultFormatCodes), func(format int16) bool { return format&^1 != 0 }):
		return refusal(protocolViolation, "a format is 0 for text or 1 for binary")
	}
	p := &portal{statement: prepared, params: make([]duck.Param, count), formats: m.ResultFormatCodes, paramBytes: len(m.DestinationPortal)}
	for i, value := range m.Parameters {
		p.weight += weigh(&prepared.paramKinds[i], value, isBinary(formats, i))
	}
	if int64(p.weight) > s.server.messageBytes {
		return s.tooLong("a statement's parameters")
	}
	p.weight += len(prepared.sql)
	if err := s.needRoom(s.ctx, p.weight); err != nil {
		return err
	}
	for i, value := range m.Parameters {
		if p.params[i], err = s.codec.param(i, &prepared.paramKinds[i], value, isBinary(formats, i)); err != nil {
			return err
		}
		p.paramBytes += len(value)
	}
	if err := s.addPortal(m.DestinationPortal, p); err != nil {
		return err
	}
	s.send(&pgproto3.BindComplete{})
	return nil
}

// describe also returns the SQL in which its error is placed.
func (s *session) describe(m *pgproto3.Describe) (sql string, _ error) {
	switch m.ObjectType {
	case ofStatement:
		prepared, err := s.findStatement(m.Name)
		if err != nil {
			return "", err
		}
		return prepared.sql, s.work(func(ctx context.Context) error { return s.describeStatement(ctx, prepared) })
	case ofPortal:
		p, err := s.findPortal(m.Name)
		if err != nil {
			return "", err
		}
		return p.sql, s.work(func(ctx context.Context) error { return s.describePortal(ctx, p) })
	default:
		return "", refusal(protocolViolation, "Describe is for a statement or a portal")
	}
}

func (s *session) describeStatement(ctx context.Context, prepared *statement) (err error) {
	var columns []duck.Column
	if prepared.action != nil {
		if err := s.needRoom(ctx, len(prepared.sql)); err != nil {
			return err
		}
		if columns, err = prepared.describe(ctx, prepared.paramTypes); err != nil {
			return err
		}
	}
	parameters, types := &pgproto3.ParameterDescription{}, typesOf(columns)
	for _, kind := range prepared.paramKinds {
		parameters.ParameterOIDs = append(parameters.ParameterOIDs, kind.OID)
	}
	if len(columns) > 0 {
		prepared.promised = &types
	}
	s.send(parameters)
	s.sendColumns(columns, types, nil)
	return nil
}

// describePortal starts a statement that only reads, which gives its exact columns at no further cost.
func (s *session) describePortal(ctx context.Context, p *portal) error {
	if p.action == nil {
		s.sendColumns(nil, nil, nil)
		return nil
	}
	if !p.started && !syntax.OnlyReads(p.verb) {
		columns, err := p.describe(ctx, p.paramTypes)
		if err == nil {
			s.sendColumns(columns, typesOf(columns), p.formats)
		}
		return err
	}
	if err := s.startPortal(ctx, p); err != nil {
		return err
	}
	var columns []duck.Column
	if p.rows != nil {
		columns = p.rows.columns()
	}
	s.sendColumns(columns, p.types, p.formats)
	return nil
}

// execute also returns the SQL in which its error is placed.
func (s *session) execute(m *pgproto3.Execute) (sql string, _ error) {
	p, err := s.findPortal(m.Portal)
	switch {
	case err != nil:
		return "", err
	case p.action == nil:
		s.send(&pgproto3.EmptyQueryResponse{})
		return "", nil
	default:
		return p.sql, s.work(func(ctx context.Context) error { return s.runPortal(ctx, p, max(int64(int32(m.MaxRows)), 0)) })
	}
}

func (s *session) close(m *pgproto3.Close) error {
	switch m.ObjectType {
	case ofStatement:
		s.dropStatement(m.Name)
	case ofPortal:
		s.closePortal(m.Name)
	default:
		return refusal(protocolViolation, "Close is for a statement or a portal")
	}
	s.send(&pgproto3.CloseComplete{})
	return nil
}
