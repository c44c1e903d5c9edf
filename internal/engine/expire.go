package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/model"
)

const (
	expireEvery = time.Second
	// Each expiry makes views fold some rows again, so rows outstay their retention by up to one part in overstay.
	overstay = 16
)

// expireInBackground runs until the engine closes.
func (e *Engine) expireInBackground() {
	var last error
	for {
		select {
		case <-e.closing.Done():
			return
		case <-time.After(expireEvery):
		}
		ctx, done, mine := e.node.Upkeep(access.AsOwner(context.Background()))
		if !mine {
			continue
		}
		err := e.call(ctx, access.Admin, func(ctx context.Context) error {
			if e.hasUnclaimed() {
				_ = e.define(ctx, func(context.Context) error { return nil }) // which sweeps them, now or next time
			}
			return e.expire(ctx, false)
		})
		done()
		if err != nil && last == nil && e.closing.Err() == nil {
			e.log.Logger.Error("rows are kept beyond their retention until this is mended", "error", err)
		}
		last = err
	}
}

// expire takes the rows that are past their retention. Unless thorough, it waits until some are well past it.
func (e *Engine) expire(ctx context.Context, thorough bool) error {
	var errs []error
	for _, stream := range e.log.Snapshot().Streams() {
		if stream.Retention == 0 {
			continue
		}
		overdue := time.Now()
		if !thorough {
			overdue = overdue.Add(-stream.Retention / overstay)
		}
		_, end, err := e.expirable(ctx, stream.ID, overdue)
		if end > stream.Expired {
			models := e.models.Expiry(stream.ID)
			_ = models.Learn(ctx, end) // if it fails for good, it fails again under the locks
			err = e.defining.Do(ctx, func(ctx context.Context) error { return e.expireStream(ctx, stream.ID, models) })
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("expire rows of %s: %w", stream.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (e *Engine) expirable(ctx context.Context, id int64, now time.Time) (stream *eventlog.Stream, end int64, err error) {
	defer e.log.Files.Hold()()
	if stream = e.log.Visible().Stream(id); stream != nil && stream.Retention > 0 {
		end, err = e.log.Expirable(ctx, stream, now)
	}
	return stream, end, err
}

func (e *Engine) expireStream(ctx context.Context, id int64, models *model.Expiry) error {
	ctx, unlock, err := e.reverting.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	stream, end, err := e.expirable(ctx, id, time.Now())
	// A view that another node is building would get no base.
	if err != nil || stream == nil || end <= stream.Expired || e.isBuildingElsewhere() {
		return err
	}
	for _, v := range e.runner.Objects().Views() {
		if v.Broken != nil {
			return fmt.Errorf("view %s may need what they contribute, and is broken: %w", v.Name, v.Broken)
		}
	}
	if err := models.Store(ctx, end); err != nil {
		return err
	}
	return e.keeper.Expire(ctx, id, end)
}
