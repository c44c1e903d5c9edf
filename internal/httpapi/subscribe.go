package httpapi

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
)

// heartbeatEvery keeps proxies from closing a quiet stream, and finds clients that have vanished.
const heartbeatEvery = 15 * time.Second

func readSubscription(r *http.Request) (request live.Request, err error) {
	request.Snapshot = true
	err = eachParameter(r.URL.RawQuery, []string{"sql", "snapshot"}, func(name, value string) (err error) {
		if name == "sql" {
			request.SQL = value
		} else {
			request.Snapshot, err = parseBool(name, value)
		}
		return err
	})
	if err == nil && strings.TrimSpace(request.SQL) == "" {
		err = fault.New(fault.Invalid, "the request has no SQL").WithHint("ask for /v1/subscribe?sql=..., with the query URL-encoded")
	}
	if last := r.Header.Get("Last-Event-ID"); err == nil && last != "" {
		if request.After, err = strconv.ParseInt(last, 10, 64); err != nil || request.After < 0 {
			err = fault.New(fault.Invalid, "Last-Event-ID is the number of a commit, not %.40q", last)
		}
		request.Resume = true
	}
	return request, err
}

func (a *api) subscribe(x *exchange) error {
	request, err := readSubscription(x.r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	defer context.AfterFunc(a.Draining, cancel)()
	subscription, err := a.engine.Subscribe(ctx, request)
	if err != nil {
		return detailed{error: err, sql: request.SQL}
	}
	defer subscription.Park()
	header := x.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no")
	stream := &eventStream{exchange: x, ctx: ctx}
	// A client that has stopped reading must not hold up the server's end.
	defer context.AfterFunc(a.Draining, stream.hurry)()
	open := subscription.OpensWithSnapshot() || stream.send(append(appendNumber(nil, "id: ", subscription.Start()), "\n\n"...), true)
	// Next has no deadline, since it may be reading a snapshot or catching up.
	defer stream.beat(min(heartbeatEvery, a.StallTimeout/4), cancel)()
	for open {
		event, err := subscription.Next(ctx)
		stream.mu.Lock()
		if open = err == nil && stream.sendEvent(event); err != nil && ctx.Err() == nil {
			stream.send(errorEvent(err), true)
		}
		stream.mu.Unlock()
	}
	if err := access.Revoked(ctx); err != nil {
		stream.sendLast(err)
	}
	return nil
}

func errorEvent(err error) []byte {
	return slices.Concat([]byte("event: error\ndata: "), spellError(err), []byte("\n\n"))
}

// eventStream writes server-sent events. Its methods report whether the client is still there.
type eventStream struct {
	*exchange
	ctx context.Context
	// mu keeps heartbeats out of events.
	mu sync.Mutex
	// columns are those that the client has been told.
	columns  []duck.Column
	midEvent bool
}

// hurry leaves just the time to end the answer properly.
func (s *eventStream) hurry() { _ = s.body.connection.SetWriteDeadline(time.Now().Add(time.Second)) }

// sendLast says why the stream ends, unless that would land inside an event that was cut short.
func (s *eventStream) sendLast(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hurry(); !s.midEvent {
		_, _ = s.w.Write(errorEvent(err)) // the answer ends either way
	}
}

// beat sends heartbeats until it is stopped.
func (s *eventStream) beat(every time.Duration, gone func()) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(every, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if timer != nil && s.send([]byte(":\n\n"), true) {
			timer.Reset(every)
		} else {
			gone()
		}
	})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

func (s *eventStream) send(out []byte, flush bool) bool {
	if s.body.connection.SetWriteDeadline(time.Now().Add(s.body.stall)) != nil || s.ctx.Err() != nil {
		s.hurry()
		return false
	}
	_, err := s.w.Write(out)
	s.midEvent = !flush
	return err == nil && (!flush || s.body.connection.Flush() == nil)
}

func (s *eventStream) sendEvent(event live.Event) bool {
	kind, lists := "change", []string{`"added":[`, `],"removed":[`}
	if event.Snapshot {
		kind, lists = "snapshot", []string{`"rows":[`}
	}
	out := append(appendNumber(make([]byte, 0, 512), "id: ", event.Commit), "\nevent: "+kind+"\ndata: {"...)
	if event.Snapshot || !slices.Equal(event.Columns, s.columns) {
		out, s.columns = appendColumns(out, event.Columns), event.Columns
	}
	for list, opening := range lists {
		out = append(out, opening...)
		for i, row := range [][]string{event.Added, event.Removed}[list] {
			if out = append(separate(out, i), row...); len(out) < sendBytes {
				continue
			}
			if !s.send(out, false) {
				return false
			}
			out = out[:0]
		}
	}
	return s.send(append(out, "]}\n\n"...), true)
}
