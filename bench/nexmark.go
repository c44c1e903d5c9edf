package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// refreshEvery leaves a read half a second before results are more than a second old.
	refreshEvery      = 500 * time.Millisecond
	incrementalTarget = 20
	incremental       = "incremental"
)

// nexmarkRun is what Freshet showed on one query. longestGap is the most seconds between two finished reads.
type nexmarkRun struct {
	rate, longestGap float64
	strategy         string
}

func (b *bench) measureNexmark() error {
	flink := b.flinkNexmark()
	var ourRates, theirRates samples
	var folded, longestGap float64
	for _, q := range b.queries {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		in, err := b.nexmarkInput(q, b.nexmarkBatches(q), fileEvents)
		if err != nil {
			return err
		}
		ours, worst := b.freshetNexmark(q, in)
		b.row(fmt.Sprintf("nexmark %s: %s, %s events (%s, reads at most %.2f s apart)", q.name, q.about, quantity(in.events), worst.strategy, worst.longestGap),
			perSecond, ours, flinkSystem, flink[q.name], noTarget)
		if ours.err == nil && worst.strategy == incremental {
			folded++
		}
		longestGap = max(longestGap, worst.longestGap)
		if nexmarkFlink[q.name] != "" {
			ourRates.add(ours.value, ours.err)
			theirRates.add(flink[q.name].value, flink[q.name].err)
		}
	}
	// With only some queries picked, as many may be recomputed as in the whole set.
	needed := max(1, len(b.queries)-(len(nexmarkQueries)-incrementalTarget))
	b.row(fmt.Sprintf("nexmark: right and incremental, of %d", len(b.queries)), whole, figure{value: folded}, "the least", figure{value: float64(needed)}, atLeast(1))
	b.row("nexmark: longest time between reads", milliseconds, figure{value: longestGap}, "the limit", figure{value: 1}, atMost(1))
	if len(ourRates.values) > 0 {
		b.row(fmt.Sprintf("nexmark: geometric mean of %d queries", len(ourRates.values)), perSecond, ourRates.geometricMean(),
			flinkSystem+", warm, storing no events", theirRates.geometricMean(), atLeast(3))
	}
	return nil
}

func (s *samples) geometricMean() figure {
	var logs float64
	for _, value := range s.values {
		logs += math.Log(value)
	}
	return figure{math.Exp(logs / float64(len(s.values))), s.err}
}

// freshetNexmark gives the median rate over fresh servers, and the run with the longest gap.
func (b *bench) freshetNexmark(q nexmarkQuery, in nexmarkInput) (figure, nexmarkRun) {
	worst := nexmarkRun{strategy: "failed"}
	sum, err := b.nexmarkChecksum(q, in)
	if err != nil {
		return figure{err: err}, worst
	}
	rate := b.repeat(freshetSystem, func() (float64, error) {
		f, err := b.startFreshet()
		if err != nil {
			return 0, err
		}
		defer f.close()
		run, err := q.run(&f.client, in, sum)
		if err == nil && run.longestGap >= worst.longestGap {
			worst = run
		}
		return run.rate, err
	})
	return rate, worst
}

// run defines the view on an empty server, then times the writes and a read that covers the whole view.
func (q nexmarkQuery) run(c *client, in nexmarkInput, sum checksum) (run nexmarkRun, err error) {
	if err := q.define(c, in); err != nil {
		return run, err
	}
	runtime.GC() // Our own garbage must not take a core from the server.
	start := time.Now()
	if run.longestGap, err = q.postWhileReading(c, in); err != nil {
		return run, err
	}
	got, err := c.query(sum.read)
	if err != nil {
		return run, fmt.Errorf("%s: %w", sum.read, err)
	}
	run.rate = float64(in.events) / time.Since(start).Seconds()
	if err := sameRows(got, sum.want); err != nil {
		return run, err
	}
	run.strategy, err = c.strategy(q.name)
	return run, err
}

func (q nexmarkQuery) define(c *client, in nexmarkInput) error {
	if q.usesSideTable() {
		if _, err := c.query("CREATE TABLE side (id BIGINT PRIMARY KEY, label TEXT)"); err != nil {
			return err
		}
		if _, err := c.sendFile(streamsPath+"side?header=false", csvText.contentType, in.side); err != nil {
			return err
		}
	}
	var definitions []string
	for _, s := range q.streams {
		definitions = append(definitions, fmt.Sprintf("CREATE STREAM %s (%s)", s.name, s.columns))
	}
	return queryAll(c, append(definitions, fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS\n%s", q.name, nexmarkViews[q.name])))
}

// postWhileReading returns the longest time for which the view went unread, in seconds.
func (q nexmarkQuery) postWhileReading(c *client, in nexmarkInput) (float64, error) {
	reader := &client{addr: c.addr}
	defer reader.close()
	// The first gap starts with a read too.
	if err := queryAll(reader, []string{q.recentRead(0)}); err != nil {
		return 0, err
	}
	var posted atomic.Int64
	written := make(chan error, 1)
	go func() { written <- q.post(c, in, &posted) }()

	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	var longest time.Duration
	for last, writing := time.Now(), true; writing; last = time.Now() {
		// One more read follows the last write, so that every event is in a measured gap.
		select {
		case err := <-written:
			if err != nil {
				return 0, err
			}
			writing = false
		case <-ticker.C:
		}
		if err := queryAll(reader, []string{q.recentRead(position(posted.Load()))}); err != nil {
			if writing {
				err = cmp.Or(<-written, err)
			}
			return 0, err
		}
		longest = max(longest, time.Since(last))
	}
	return longest.Seconds(), nil
}

// post sends the batches in order, and keeps the position of the last acknowledged event in posted.
func (q nexmarkQuery) post(c *client, in nexmarkInput, posted *atomic.Int64) error {
	for i := range in.batches {
		for _, s := range q.streams {
			if err := c.post(s.name, in.files[s][i]); err != nil {
				return err
			}
		}
		posted.Store(int64((i+1)*in.batchSpan - 1))
	}
	return nil
}
