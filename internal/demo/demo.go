// Package demo is a small shop whose orders never stop, and one of whose deploys went wrong.
package demo

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/client"
)

// Schema declares the shop's streams, views, connectors and alert.
//
//go:embed schema.sql
var Schema string

//go:embed tour.txt
var tour string

// Tour is the steps to see the bad deploy and undo it, given the server's address and the command that runs SQL.
func Tour(url, sqlCommand string) string {
	return strings.NewReplacer("freshet sql", sqlCommand, "SERVER", url).Replace(tour)
}

const (
	past = 30 * time.Minute
	// Each step has a commit of orders and one of visits. The recent past, which the console's rates cover, takes short ones.
	pastStep, recentStep, presentStep = 10 * time.Second, time.Second, 250 * time.Millisecond
	recent                            = 2 * time.Minute
	// The bad deploy began so long before the present minute, lasted so long, and took that share of the orders.
	brokenAgo, brokenFor, brokenShare = 9 * time.Minute, 3 * time.Minute, 0.25
)

// Shop makes the traffic.
type Shop struct {
	// Files is the server's --allow-dir, where the web server's log is.
	Files string
	// then is the time that Seed has reached, or nil.
	then atomic.Pointer[time.Time]
}

// Now is the clock for the server's commits. It runs through the past while that is written.
func (s *Shop) Now() time.Time {
	if then := s.then.Load(); then != nil {
		return *then
	}
	return time.Now()
}

// Seed writes the last half hour, unless the shop has orders already.
func (s *Shop) Seed(ctx context.Context, db *client.Client) error {
	existing, err := db.Query(ctx, "SELECT 1 FROM orders LIMIT 1")
	if err != nil || len(existing.Rows) > 0 {
		return err
	}
	defer s.then.Store(nil)
	minute := time.Now().Truncate(time.Minute)
	from, brokenAt := minute.Add(-past), minute.Add(-brokenAgo)
	s.then.Store(new(from))
	if _, err := db.Write(ctx, "products", client.Bytes(catalogue()), client.WriteOptions{Origin: "catalogue"}); err != nil {
		return err
	}
	for caughtUp := false; !caughtUp; {
		step := pastStep
		if !from.Before(minute.Add(-recent)) {
			step = recentStep
		}
		span := min(step, time.Since(from))
		s.then.Store(new(from.Add(span - time.Millisecond)))
		if err := writeStep(ctx, db, from, span, brokenAt); err != nil {
			return err
		}
		from, caughtUp = from.Add(span), span < step
	}
	return nil
}

func writeStep(ctx context.Context, db *client.Client, from time.Time, span time.Duration, brokenAt time.Time) error {
	running := []deploy{mended}
	if from.Before(brokenAt) {
		running = []deploy{before}
	} else if from.Before(brokenAt.Add(brokenFor)) {
		running = []deploy{before.taking(1 - brokenShare), broken.taking(brokenShare)}
	}
	for _, d := range running {
		body := d.orders(from, span)
		if from.Equal(brokenAt.Add(-brokenAgo)) {
			body = append(body, unreadableOrders(from)...)
		}
		if err := write(ctx, db, "orders", body, client.WriteOptions{Tag: d.tag, Origin: "checkout"}); err != nil {
			return err
		}
	}
	return write(ctx, db, "visits", visits(from, span), client.WriteOptions{Origin: "backfill", Format: "logfmt"})
}

func write(ctx context.Context, db *client.Client, stream string, body []byte, options client.WriteOptions) error {
	if len(body) == 0 {
		return nil
	}
	_, err := db.Write(ctx, stream, client.Bytes(body), options)
	return err
}

// Trade sends orders and logs visits until ctx ends or a write fails.
func (s *Shop) Trade(ctx context.Context, db *client.Client) error {
	log, err := os.Create(filepath.Join(s.Files, "web.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	for tick := time.Tick(presentStep); ; {
		select {
		case now := <-tick:
			from := now.Add(-presentStep)
			if _, err := log.Write(visits(from, presentStep)); err != nil {
				return err
			}
			if err := write(ctx, db, "orders", mended.orders(from, presentStep), client.WriteOptions{Tag: mended.tag, Origin: "checkout"}); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
