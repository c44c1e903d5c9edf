package httpapi

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/live"
)

func errorEvent(err error) []byte {
	return slices.Concat([]byte("event: error\ndata: "), spellError(err), []byte("\n\n"))
}

// eventStream writes server-sent events. Its methods report whether the client is still there.
type eventStream struct {
	*exchange
	ctx context.Context
	// mu keeps heartbeats out of events.
	mu       sync.Mutex
	midEvent bool
}

func (a *api) newEventStream(x *exchange) (s *eventStream, end func()) {
	ctx, cancel := context.WithCancel(x.r.Context())
	s = &eventStream{exchange: x, ctx: ctx}
	// A client that has stopped reading must not hold up the server's end.
	stop := context.AfterFunc(a.Draining, func() {
		cancel()
		s.hurry()
	})
	return s, func() {
		stop()
		cancel()
	}
}

func (s *eventStream) begin(opening []byte) bool {
	header := s.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no")
	return opening == nil || s.send(opening, true)
}

// relay sends a subscription's events, each after the label, until it fails or the client leaves.
func (s *eventStream) relay(label string, subscription *live.Subscription) bool {
	var told []duck.Column
	for {
		event, err := subscription.Next(s.ctx)
		if err != nil {
			return s.sendError(label, err)
		}
		if !s.sendEvent(label, event, event.Snapshot || !slices.Equal(event.Columns, told)) {
			return false
		}
		told = event.Columns
	}
}

func (s *eventStream) sendError(label string, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ctx.Err() == nil && s.send(append([]byte(label), errorEvent(err)...), true)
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

func (s *eventStream) sendEvent(label string, event live.Event, withColumns bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind, lists := "change", []string{`"added":[`, `],"removed":[`}
	if event.Snapshot {
		kind, lists = "snapshot", []string{`"rows":[`}
	}
	out := append(appendNumber(make([]byte, 0, 512), label+"id: ", event.Commit), "\nevent: "+kind+"\ndata: {"...)
	if withColumns {
		out = appendColumns(out, event.Columns)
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
