package pgwire

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// declareAction starts the query at once, so that the cursor shows the commit of that moment.
func (s *session) declareAction(c *syntax.Declare) (*action, error) {
	inner, err := s.routeInner(c.Body)
	if err != nil {
		return nil, err
	}
	start := func(ctx context.Context, params []duck.Param) (outcome, error) {
		// Postgres refuses a cursor outside a transaction; here it lasts until CLOSE.
		cursor := &portal{statement: &statement{action: inner}, params: params, held: c.Hold || !s.transaction.open, paramBytes: len(c.Name) + len(c.Body.Text)}
		if cursor.weight = s.starting; c.Binary {
			cursor.formats = []int16{pgproto3.BinaryFormat}
		}
		if err := s.addPortal(c.Name, cursor); err != nil {
			return outcome{}, err
		}
		err := s.startPortal(ctx, cursor)
		if err != nil {
			s.closePortal(c.Name)
		}
		return outcome{}, err
	}
	return &action{verb: "DECLARE CURSOR", parameters: inner.parameters, start: start}, nil
}

func (s *session) closeCursor(name string) error {
	if name == syntax.All {
		running := s.portals[""]
		s.closePortals(func(p *portal) bool { return p != running })
		return nil
	}
	_, err := s.findPortal(name)
	s.closePortal(name)
	return err
}

// findCursor returns a portal that has rows.
func (s *session) findCursor(ctx context.Context, name string) (*portal, error) {
	cursor, err := s.findPortal(name)
	if err != nil {
		return nil, err
	}
	if cursor.action == nil || cursor.verb != "SUBSCRIBE" && !syntax.OnlyReads(cursor.verb) {
		return nil, refusal(noSuchCursor, "cursor %q is not that of a query", name)
	}
	return cursor, shifted(s.startPortal(ctx, cursor), -1)
}

func (s *session) fetchAction(c *syntax.Fetch) (*action, error) {
	patience, err := fetchTimeout(c.Options)
	if err != nil {
		return nil, err
	}
	a := &action{verb: "FETCH"}
	a.columns = func(ctx context.Context, _ []string) ([]duck.Column, error) {
		if c.Move || s.portals[c.Name] == nil { // it may yet be declared
			return nil, nil
		}
		cursor, err := s.findCursor(ctx, c.Name)
		if err != nil {
			return nil, err
		}
		return cursor.rows.columns(), nil
	}
	a.start = func(ctx context.Context, _ []duck.Param) (outcome, error) {
		cursor, err := s.findCursor(ctx, c.Name)
		if err != nil {
			return outcome{}, err
		}
		fetched := &fetch{cursor: cursor, limit: c.Count, patience: patience}
		if !c.Move {
			return outcome{rows: fetched}, nil
		}
		count, _, err := s.pump(ctx, &portal{outcome: outcome{rows: fetched}}, 0, func([][]byte) error { return nil })
		return outcome{tag: "MOVE " + strconv.FormatInt(count, 10)}, err
	}
	return a, nil
}

// fetchTimeout is negative if there is none.
func fetchTimeout(options syntax.Options) (patience time.Duration, err error) {
	patience = -1
	for _, option := range options {
		if option.Name != "timeout" {
			return 0, fault.New(fault.Invalid, "FETCH has no option %q", option.Name).WithHint("its only option is timeout").At(option.Offset)
		}
		if patience, err = readDuration(option); err != nil {
			return 0, err
		}
	}
	return patience, nil
}

// fetch is some of a cursor's rows. Of a subscription it waits for the first, and then takes those that are there.
type fetch struct {
	cursor       *portal
	limit, count int64
	patience     time.Duration
}

func (f *fetch) columns() []duck.Column { return f.cursor.rows.columns() }
func (f *fetch) endless() bool          { return f.cursor.rows.endless() }
func (f *fetch) waits() bool            { return false }
func (f *fetch) close()                 {}

func (f *fetch) next(ctx context.Context) ([][]byte, error) {
	if f.limit > 0 && f.count == f.limit || f.count > 0 && f.cursor.rows.waits() {
		return nil, nil
	}
	if changes, subscribes := f.cursor.rows.(*subscription); subscribes && !f.cursor.failed {
		// Giving up on this wait leaves the cursor as it was.
		if err := changes.await(ctx, f.patience); err != nil || changes.waits() {
			return nil, shifted(err, -1)
		}
	}
	f.count++
	row, err := f.cursor.next(ctx)
	return row, shifted(err, -1)
}
