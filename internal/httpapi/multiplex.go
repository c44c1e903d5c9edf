package httpapi

import (
	"sync"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
)

const (
	maxQueries      = 100
	maxQueriesBytes = 1 << 20
	queriesShape    = `send {"queries":["SELECT ...","SELECT ..."]}`
)

// subscribeMany follows several queries on one connection, of which a browser has few.
func (a *api) subscribeMany(x *exchange) error {
	var request struct {
		Queries []string `json:"queries"`
	}
	if x.r.URL.RawQuery != "" {
		return fault.New(fault.Invalid, "POST /v1/subscribe takes no parameters").WithHint("%s, or use GET", queriesShape)
	}
	if err := x.readObject(&request, maxQueriesBytes, queriesShape); err != nil {
		return err
	}
	if len(request.Queries) == 0 {
		return fault.New(fault.Invalid, "the request has no queries").WithHint(queriesShape)
	}
	if len(request.Queries) > maxQueries {
		return fault.New(fault.TooLarge, "one connection can follow %d queries, not %d", maxQueries, len(request.Queries)).WithHint("open another")
	}
	stream, cancel := a.newEventStream(x)
	defer cancel()
	if !stream.begin([]byte(":\n\n")) {
		return nil
	}
	defer stream.beat(min(heartbeatEvery, a.StallTimeout/4), cancel)()
	var followers sync.WaitGroup
	for i, sql := range request.Queries {
		followers.Go(func() {
			label := string(appendNumber(nil, "query: ", int64(i))) + "\n"
			subscription, err := a.engine.Subscribe(stream.ctx, live.Request{SQL: sql, Snapshot: true})
			if err != nil {
				stream.sendError(label, detailed{error: err, sql: sql})
				return
			}
			defer subscription.Park()
			if !stream.relay(label, subscription) {
				cancel()
			}
		})
	}
	followers.Wait()
	if err := access.Revoked(stream.ctx); err != nil {
		stream.sendLast(err)
	}
	return nil
}
