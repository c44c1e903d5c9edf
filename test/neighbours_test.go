package test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
)

// These tests are of what one subscriber can do to another.

// endless is a query that takes hours, and shares nothing with one of another number.
func endless(number int) string {
	return fmt.Sprintf("SELECT sum(hash(range) %% 7) + %d AS n FROM range(1000000000000)", number)
}

func TestAnAbandonedQueryStops(t *testing.T) {
	db := open(t, engine.Config{})
	for i := range 4 * runtime.GOMAXPROCS(0) {
		ctx, cancel := context.WithTimeout(background, 200*time.Millisecond)
		_, err := db.Subscribe(ctx, live.Request{SQL: endless(i), Snapshot: true})
		if cancel(); err == nil {
			t.Fatal("it has a result")
		}
	}
	ctx, cancel := context.WithTimeout(background, 20*time.Second)
	defer cancel()
	if _, err := db.Subscribe(ctx, live.Request{SQL: "SELECT 1", Snapshot: true}); err != nil {
		t.Fatal(err)
	}
}

func TestSlowQueriesDoNotStopAQuickOne(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (n INTEGER)")
	quick := follow(db, "FROM s")
	ctx, cancel := context.WithCancel(background)
	var slow sync.WaitGroup
	defer slow.Wait()
	defer cancel()
	for i := range 4 * runtime.GOMAXPROCS(0) {
		slow.Go(func() { _, _ = db.Subscribe(ctx, live.Request{SQL: endless(i), Snapshot: true}) })
	}
	time.Sleep(time.Second)
	db.rows("INSERT INTO s VALUES (1)")
	quick.converge()
}

func (db *database) gauge(name string) float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(db.Collector())
	families, err := registry.Gather()
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	db.t.Fatalf("there is no gauge %s: %v", name, err)
	return 0
}

func TestAFailingRowLeavesOthersSharing(t *testing.T) {
	for _, source := range []string{"s", "latest"} {
		t.Run(source, func(t *testing.T) {
			db := open(t, engine.Config{})
			db.rows("CREATE STREAM s (k INTEGER, txt TEXT); CREATE MATERIALIZED VIEW latest AS SELECT k, max(txt) AS txt FROM s GROUP BY k")
			var followers []*follower
			for k := range 12 {
				followers = append(followers, follow(db, fmt.Sprintf("SELECT k, txt::INT AS n FROM %s WHERE k = %d", source, k)))
			}
			for round := range 2 {
				db.rows(fmt.Sprintf("INSERT INTO s SELECT range, if(range = 5, 'oops', '%d') FROM range(12)", round))
				for k, f := range followers {
					if k != 5 {
						f.converge()
					}
				}
			}
			if _, err := followers[5].subscription.Next(background); err == nil || !strings.Contains(err.Error(), "oops") {
				t.Errorf("got %v", err)
			}
			if followers[5].subscription.Close(); db.gauge("freshet_subscribed_queries") != 1 {
				t.Errorf("%v queries are run", db.gauge("freshet_subscribed_queries"))
			}
		})
	}
}

func TestResultsAreBoundedTogether(t *testing.T) {
	db := open(t, engine.Config{MemoryBytes: 256 << 20})
	db.rows(`CREATE STREAM s (n INTEGER); INSERT INTO s FROM range(100);
		CREATE MATERIALIZED VIEW counted AS SELECT n, count(*) AS c FROM s GROUP BY n`)
	for _, source := range []string{"s", "counted", "s"} {
		request := func(i int) live.Request { // of 15 MB, where 64 MiB may be kept
			return live.Request{SQL: fmt.Sprintf("SELECT n, repeat('x', 150000) AS wide FROM %s WHERE n > -%d", source, i), Snapshot: true}
		}
		var held []*live.Subscription
		for deadline := time.Now().Add(30 * time.Second); len(held) < 4; {
			// Those that were closed make room soon after.
			if subscription, err := db.Subscribe(background, request(len(held)+1)); err == nil {
				if held = append(held, subscription); source == "counted" {
					skipSnapshot(t, subscription) // which counts besides the result until it is sent
				}
			} else if !fault.Is(err, fault.Busy) || time.Now().After(deadline) {
				t.Fatalf("%s: %v", source, err)
			}
		}
		if _, err := db.Subscribe(background, request(5)); !fault.Is(err, fault.Busy) {
			t.Fatalf("%s: got %v", source, err)
		}
		follow(db, "FROM counted WHERE n = 1").subscription.Close()
		for _, subscription := range held {
			subscription.Close()
		}
	}
}

func skipSnapshot(t *testing.T, subscription *live.Subscription) {
	for _, want := range []bool{true, false} {
		if event, err := subscription.NextWithin(background, 0); err != nil || (event != nil) != want {
			t.Fatalf("got %v, %v", event != nil, err)
		}
	}
}

func TestStalledSubscribersAreBoundedTogetherAndLoseNothing(t *testing.T) {
	db := open(t, engine.Config{MemoryBytes: 64 << 20})
	db.rows(`CREATE STREAM s (n INTEGER); INSERT INTO s FROM range(100);
		CREATE MATERIALIZED VIEW counted AS SELECT n, count(*) AS c FROM s GROUP BY n`)
	const sql = "SELECT n, c, repeat('x', 10000) AS wide FROM counted" // of 1 MB, where 16 MiB may be kept
	prompt, stalled := follow(db, sql), []*follower{}
	for range 12 {
		stalled = append(stalled, follow(db, sql))
	}
	for range 3 {
		db.rows("INSERT INTO s FROM range(100)")
		prompt.converge()
	}
	snapshots := 0
	for _, f := range stalled {
		f.converge()
		f.take(0)
		snapshots += f.snapshots - 1
	}
	if prompt.snapshots != 1 || snapshots == 0 {
		t.Errorf("the prompt subscriber had %d snapshots, and the stalled ones %d more", prompt.snapshots, snapshots)
	}
	for unread := 0; ; unread++ {
		subscription, err := db.Subscribe(background, live.Request{SQL: sql, Snapshot: true})
		if fault.Is(err, fault.Busy) && strings.Contains(fault.From(err).Hint, "--memory") {
			break
		} else if err != nil || unread > 20 {
			t.Fatalf("after %d unread snapshots: %v", unread, err)
		}
		defer subscription.Close()
	}
}
