package pgwire

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/pgtypes"
)

// mostPortals bounds a connection's cursors, each of which may hold a running query.
const mostPortals = 64

// portal is a statement with its parameters' values, and how far its result has been read. A cursor is one too.
type portal struct {
	*statement
	params []duck.Param
	// paramBytes is about what the values take.
	paramBytes int
	// weight is about the size of the request that made it, which it keeps in memory. kept is its part of the session's holding for that.
	weight int
	kept   int64
	// formats has one for each column, or one for all, or none for text.
	formats []int16
	// announces says that the columns are sent with the rows, as in the simple protocol.
	announces bool
	// held says that it outlives its transaction.
	held bool

	started bool
	outcome
	// types are those that the client knows the columns by.
	types []pgtypes.Type
	// failed keeps a portal that has failed or was closed from seeming to have merely ended.
	failed bool
}

var errFailedCursor = refusal(noSuchCursor, "the cursor has failed or was closed, and cannot go on")

func (p *portal) close() {
	if p.rows != nil && !p.failed {
		p.rows.close()
	}
	p.failed = true
}

func (p *portal) next(ctx context.Context) (row [][]byte, err error) {
	if p.failed {
		return nil, errFailedCursor
	}
	if row, err = p.rows.next(ctx); err != nil {
		p.close()
	}
	return row, err
}

func (s *session) addPortal(name string, p *portal) error {
	if name == "" {
		s.closePortal("")
	}
	bytes := p.paramBytes + len(p.sql)
	for _, other := range s.portals {
		bytes += other.paramBytes + len(other.sql)
	}
	switch {
	case s.portals[name] != nil:
		return refusal(cursorExists, "cursor %q already exists", name)
	case name != "" && (len(s.portals) >= mostPortals || bytes > mostMessageBytes):
		return refusal(overLimit, "a connection has at most %d cursors, with %d MiB of SQL and parameters", mostPortals, mostMessageBytes>>20).hint("CLOSE some")
	}
	if err := s.keepPortal(name, p); err != nil {
		return err
	}
	s.portals[name] = p
	return nil
}

func (s *session) keepPortal(name string, p *portal) error {
	return s.keep(&p.kept, name, portalBytes, p.weight)
}

func (s *session) dropPortal(p *portal) {
	p.close()
	s.holding.Free(&p.kept)
}

func (s *session) findPortal(name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, refusal(noSuchCursor, "cursor %q does not exist", name)
}

func (s *session) closePortal(name string) {
	if p := s.portals[name]; p != nil {
		s.dropPortal(p)
		delete(s.portals, name)
	}
}

func (s *session) closePortals(which func(*portal) bool) {
	maps.DeleteFunc(s.portals, func(_ string, p *portal) bool {
		closes := which(p)
		if closes {
			s.dropPortal(p)
		}
		return closes
	})
}

// startPortal runs its statement, once.
func (s *session) startPortal(ctx context.Context, p *portal) (err error) {
	if p.failed {
		return errFailedCursor
	}
	if err := s.transaction.admit(p.action); err != nil || p.started {
		return err
	}
	if err := s.needRoom(ctx, p.weight); err != nil {
		return err
	}
	p.started, s.starting = true, p.weight
	if p.outcome, err = p.start(ctx, p.params); err == nil {
		err = p.settleTypes(ctx)
	}
	if err != nil {
		p.close()
	}
	return err
}

// settleTypes keeps to the types that the client was told, unless the statement's meaning has since changed.
func (p *portal) settleTypes(ctx context.Context) error {
	if p.rows != nil {
		p.types = typesOf(p.rows.columns())
	}
	if p.promised != nil && !sameTypes(p.types, *p.promised) {
		// Parameters' values, and NULL above all, can give narrower types than the description has.
		columns, err := p.describe(ctx, p.paramTypes)
		if err != nil || len(columns) != len(p.types) || !sameTypes(typesOf(columns), *p.promised) {
			return cmp.Or[error](err, errStale)
		}
		p.types = *p.promised
	}
	if len(p.formats) > 1 && len(p.formats) != len(p.types) {
		return refusal(protocolViolation, "there are %d result formats for %d columns", len(p.formats), len(p.types))
	}
	return nil
}

func typesOf(columns []duck.Column) []pgtypes.Type {
	types := make([]pgtypes.Type, len(columns))
	for i, column := range columns {
		types[i] = pgtypes.Of(column.Type)
	}
	return types
}

func sameTypes(a, b []pgtypes.Type) bool {
	return slices.EqualFunc(a, b, func(a, b pgtypes.Type) bool { return a.OID == b.OID })
}

func isBinary(formats []int16, i int) bool {
	return len(formats) > 0 && formats[min(i, len(formats)-1)] == pgproto3.BinaryFormat
}

func (s *session) sendColumns(columns []duck.Column, types []pgtypes.Type, formats []int16) {
	if len(columns) == 0 {
		s.send(&pgproto3.NoData{})
		return
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, t := range types {
		fields[i] = pgproto3.FieldDescription{Name: []byte(printable(columns[i].Name)), DataTypeOID: t.OID, DataTypeSize: t.Size, TypeModifier: t.Modifier}
		if isBinary(formats, i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	s.send(&pgproto3.RowDescription{Fields: fields})
}

// runPortal sends up to limit rows, or all if that is 0, and then says whether there are more.
func (s *session) runPortal(ctx context.Context, p *portal, limit int64) error {
	if err := s.startPortal(ctx, p); err != nil {
		return err
	}
	tag := cmp.Or(p.tag, p.verb)
	if p.rows != nil {
		if fetched, isFetch := p.rows.(*fetch); isFetch && p.announces {
			p.formats = fetched.cursor.formats
		}
		if p.announces {
			s.sendColumns(p.rows.columns(), p.types, p.formats)
		}
		count, ended, err := s.pump(ctx, p, limit, func(row [][]byte) error {
			start := s.open('D')
			return s.sealRow(start, s.appendFields(row, p.types, p.formats))
		})
		switch {
		case err != nil:
			return err
		case !ended:
			s.send(&pgproto3.PortalSuspended{})
			return nil
		case tag == "SELECT" || tag == "FETCH":
			tag += " " + strconv.FormatInt(count, 10)
		}
	}
	s.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return nil
}

// pump passes rows to a function that adds them to the output. With a limit, it stops early rather than wait with some in hand.
func (s *session) pump(ctx context.Context, p *portal, limit int64, add func(row [][]byte) error) (count int64, ended bool, err error) {
	if p.rows.endless() {
		// It must not keep writes waiting for ever.
		if p.kept == 0 {
			if err := s.keepPortal("", p); err != nil {
				return 0, false, err
			}
		}
		s.intake.Release()
		defer context.AfterFunc(s.server.draining, func() { s.end(errShutdown) })()
	}
	for ; limit == 0 || count < limit; count++ {
		if p.rows.waits() && limit > 0 && count > 0 {
			break
		} else if p.rows.waits() || len(s.out) >= sendBytes {
			if err := cmp.Or(s.flush(), ctx.Err()); err != nil {
				return count, false, err
			}
		}
		row, err := p.next(ctx)
		if err != nil || row == nil {
			return count, true, err
		}
		if err := add(row); err != nil {
			return count, false, err
		}
	}
	return count, false, nil
}

// appendFields adds a row to the output, in the form that DataRow and binary COPY share.
func (s *session) appendFields(row [][]byte, types []pgtypes.Type, formats []int16) (err error) {
	s.out = binary.BigEndian.AppendUint16(s.out, uint16(len(row)))
	for i, value := range row {
		if s.out, err = s.codec.appendField(s.out, &types[i], value, isBinary(formats, i)); err != nil {
			return err
		}
	}
	return nil
}

// sealRow ends a row's message, or takes it back if the row could not be made.
func (s *session) sealRow(start int, err error) error {
	if err == nil && len(s.out)-start >= 1<<30 {
		err = refusal(overLimit, "a row is at most 1 GiB")
	}
	if s.seal(start); err != nil {
		s.out = s.out[:start-1]
	}
	return err
}
