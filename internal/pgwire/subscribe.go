package pgwire

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/syntax"
)

// mostCopyBytes bounds the copy that a subscription keeps of what it has sent.
const mostCopyBytes = 8 << 20

var leadingColumns = []duck.Column{{Name: "_commit", Type: "BIGINT"}, {Name: "_diff", Type: "INTEGER"}}

func (s *session) subscribeAction(c *syntax.Subscribe) (*action, error) {
	request, err := readSubscription(c)
	if err != nil {
		return nil, err
	}
	a := &action{verb: "SUBSCRIBE"}
	a.columns = func(ctx context.Context, _ []string) ([]duck.Column, error) {
		columns, err := s.engine.Columns(ctx, request.SQL, nil)
		return slices.Concat(leadingColumns, columns), err
	}
	a.start = func(ctx context.Context, _ []duck.Param) (outcome, error) {
		changes, err := s.engine.Subscribe(ctx, request)
		if err != nil {
			return outcome{}, err
		}
		r := &subscription{changes: changes, holding: s.holding}
		if request.Snapshot {
			r.sent = map[string]int{}
		}
		if r.described, err = a.columns(ctx, nil); err != nil {
			changes.Close()
			return outcome{}, err
		}
		r.types = typesOf(r.described[len(leadingColumns):])
		return outcome{rows: r}, nil
	}
	return a.within(c.Query.Offset), nil
}

func readSubscription(c *syntax.Subscribe) (request live.Request, err error) {
	request = live.Request{SQL: c.Query.Text, Snapshot: true}
	if syntax.CountParams(request.SQL) > 0 {
		return request, fault.New(fault.Unsupported, "a subscription cannot have parameters").WithHint("write the values in the query")
	}
	for _, option := range c.Options {
		switch option.Name {
		case "snapshot":
			request.Snapshot, err = readBool(option)
		case "after":
			if request.After, err = strconv.ParseInt(option.Value, 10, 64); err != nil || request.After < 0 {
				err = fault.New(fault.Invalid, "after is the number of a commit, not %.40q", option.Value).At(option.Offset)
			}
			request.Resume = true
		default:
			err = fault.New(fault.Invalid, "SUBSCRIBE has no option %q", option.Name).WithHint("the options are snapshot and after").At(option.Offset)
		}
		if err != nil {
			return request, err
		}
	}
	request.Snapshot = request.Snapshot && !request.Resume
	return request, nil
}

// subscription gives each change as a row. The sum of _diff over equal rows is always how often the result has them.
type subscription struct {
	cells
	changes   *live.Subscription
	described []duck.Column
	types     []pgtypes.Type
	// event holds the rows that are yet to be read.
	event live.Event
	// sent counts the rows that the client has, which is what a later snapshot must be told apart from. It is nil if that is not known.
	sent      map[string]int
	sentBytes int
	// kept is the part of holding for sent, which is given up if there is no room.
	holding *room.Holding
	kept    int64
	failure error
	row     []byte
}

func (r *subscription) columns() []duck.Column { return r.described }
func (r *subscription) endless() bool          { return true }
func (r *subscription) waits() bool            { return len(r.event.Added)+len(r.event.Removed) == 0 }

func (r *subscription) close() {
	r.changes.Close()
	r.holding.Free(&r.kept)
}

// await returns when there is a row, or when a patience that is not negative has run out.
func (r *subscription) await(ctx context.Context, patience time.Duration) error {
	for deadline := time.Now().Add(patience); r.waits() && r.failure == nil; {
		wait := time.Hour
		if patience >= 0 {
			wait = time.Until(deadline)
		}
		switch event, err := r.changes.NextWithin(ctx, wait); {
		case event != nil:
			r.failure = r.take(*event)
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			r.failure = shifted(err, -1)
		case patience >= 0:
			return nil
		}
	}
	return r.failure
}

func (r *subscription) take(event live.Event) error {
	if !sameTypes(typesOf(event.Columns), r.types) {
		return fault.New(fault.Conflict, "the subscription's columns have changed").WithHint("subscribe again")
	}
	if event.Snapshot && r.sent == nil {
		return fault.New(fault.Conflict, "the changes before commit %d cannot be told, and only a whole new result can follow", event.Commit).
			WithHint("subscribe again, with a snapshot")
	}
	if event.Snapshot && len(r.sent) > 0 {
		event.Added, event.Removed = r.difference(event.Added)
	}
	r.event = event
	r.count(event.Removed, -1)
	r.count(event.Added, 1)
	if r.sent == nil || r.holding.Resize(&r.kept, int64(r.sentBytes)) != nil {
		r.sent = nil
		r.holding.Free(&r.kept)
	}
	return nil
}

// difference returns the change that turns what was sent into a new result.
func (r *subscription) difference(result []string) (added, removed []string) {
	left := maps.Clone(r.sent)
	for _, row := range result {
		if left[row] > 0 {
			left[row]--
		} else {
			added = append(added, row)
		}
	}
	for _, row := range slices.Sorted(maps.Keys(left)) {
		removed = append(removed, slices.Repeat([]string{row}, left[row])...)
	}
	return added, removed
}

func (r *subscription) count(rows []string, diff int) {
	const rowOverhead = 64
	for i := 0; i < len(rows) && r.sent != nil; i++ {
		row := rows[i]
		if r.sent[row] += diff; r.sent[row] <= 0 {
			delete(r.sent, row)
		}
		if r.sentBytes += diff * (len(row) + rowOverhead); r.sentBytes > mostCopyBytes {
			r.sent = nil
		}
	}
}

// next gives a commit's removed rows first, so that a client that keeps rows by key ends with the new ones.
func (r *subscription) next(ctx context.Context) ([][]byte, error) {
	if err := r.await(ctx, -1); err != nil {
		return nil, err
	}
	list, diff := &r.event.Removed, "-1"
	if len(*list) == 0 {
		list, diff = &r.event.Added, "1"
	}
	r.row, *list = append(r.row[:0], (*list)[0]...), (*list)[1:]
	if r.waits() {
		r.event.Added, r.event.Removed = nil, nil // an empty list still holds its rows
	}
	r.reset()
	r.add(strconv.AppendInt(r.text, r.event.Commit, 10))
	r.add(append(r.text, diff...))
	for i, items := 0, jsontext.ItemsOf(r.row); items.Next(); i++ {
		if items.Value[0] == 'n' {
			r.addNull()
		} else {
			r.add(appendItem(r.text, r.types[i].OID, items.Value))
		}
	}
	return r.values, nil
}
