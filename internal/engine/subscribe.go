package engine

import (
	"cmp"
	"context"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/live"
)

// Subscribe follows a query's result. The subscription ends when the engine closes.
func (e *Engine) Subscribe(ctx context.Context, request live.Request) (*live.Subscription, error) {
	if err := cmp.Or(e.Ready(ctx), e.Require(ctx, access.Read)); err != nil {
		return nil, err
	}
	release, err := e.roomToPlan(ctx, request.SQL)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.live.Subscribe(ctx, request)
}
