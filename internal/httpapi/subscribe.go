package httpapi

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/access"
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
	if x.r.Method == http.MethodPost {
		return a.subscribeMany(x)
	}
	request, err := readSubscription(x.r)
	if err != nil {
		return err
	}
	stream, cancel := a.newEventStream(x)
	defer cancel()
	subscription, err := a.engine.Subscribe(stream.ctx, request)
	if err != nil {
		return detailed{error: err, sql: request.SQL}
	}
	defer subscription.Park()
	var opening []byte
	if !subscription.OpensWithSnapshot() {
		opening = append(appendNumber(nil, "id: ", subscription.Start()), "\n\n"...)
	}
	if stream.begin(opening) {
		// Next has no deadline, since it may be reading a snapshot or catching up.
		defer stream.beat(min(heartbeatEvery, a.StallTimeout/4), cancel)()
		stream.relay("", subscription)
	}
	if err := access.Revoked(stream.ctx); err != nil {
		stream.sendLast(err)
	}
	return nil
}
