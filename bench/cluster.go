package main

import (
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/test/objects"
)

const singleMachine system = "Freshet, a single machine"

const mostNodes = 3

// measureCluster goes by the nodes' processor time, since they share the cores with each other, PostgreSQL and S3.
func (b *bench) measureCluster() error {
	w, err := b.sensorWorkload(threeViews, ndjson, b.events)
	if err != nil {
		return err
	}
	var on backing
	if on.store, err = objects.Start(b.ctx); err != nil {
		return err
	}
	defer on.store.Close()
	var stop func()
	if on.catalog, stop, err = b.startPostgres(); err != nil {
		return err
	}
	defer stop()

	used := make([][]usage, mostNodes)
	runs := []func() (float64, error){func() (float64, error) { return b.processorTime(w, fileByFile) }}
	for i := range used {
		runs = append(runs, func() (float64, error) {
			u, err := b.usageOf(on, i+1, w, func(cluster nodes) error { return cluster.dealFiles(w.files) })
			used[i] = append(used[i], u)
			return u[processorSeconds], err
		})
	}
	times := b.inTurn(runs)
	perEvent := func(seconds float64) string { return fmt.Sprintf("%.0f ns/event", seconds*1e9/float64(w.events)) }
	for i := range used {
		measure := fmt.Sprintf("cluster of %d: %s sensor events, a file a request", i+1, quantity(w.events))
		b.row(measure+", the nodes' processor time", perEvent, times[i+1], singleMachine, times[0], atMost(1.3))
		b.usageRow(measure, used[i], w.events)
	}
	return errors.Join(b.measureSmallWrites(on), b.measureFailover(on))
}

// usageOf is what a new cluster uses, up to a checked read of every view.
func (b *bench) usageOf(on backing, count int, w workload, write func(nodes) error) (used usage, err error) {
	cluster, err := b.openNodes(on, count, w.schema)
	if err != nil {
		return used, err
	}
	defer cluster.close()
	if err := cluster.addUsage(&used, -1); err != nil {
		return used, err
	}
	_, results, err := timeToViews(cluster[0], w.schema, func() error { return write(cluster) })
	if err != nil {
		return used, err
	}
	err = cluster.addUsage(&used, 1)
	return used, errors.Join(err, checkViews(w.schema, results, w.want))
}

func (cluster nodes) dealFiles(files []string) error {
	for i, file := range files {
		if err := cluster[i%len(cluster)].insert(file); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) usageRow(measure string, runs []usage, events int) {
	var u usage
	for i := range u {
		var values []float64
		for _, run := range runs {
			values = append(values, run[i])
		}
		u[i] = median(values)
	}
	millions := float64(events) / 1e6
	b.note(measure+", for each million", fmt.Sprintf("%.0f transactions, of which %.0f changes that hold the head for %.2f ms each; %.1f PUTs; %.1f GETs",
		u[transactions]/millions, u[changes]/millions, 1000*u[lockedSeconds]/u[changes], u[puts]/millions, u[gets]/millions))
}

// measureSmallWrites sends one request at a time, so that none shares a transaction.
func (b *bench) measureSmallWrites(on backing) error {
	w, err := b.sensorWorkload(threeViews, ndjson, b.share(10))
	if err != nil {
		return err
	}
	var used []usage
	for range b.runs {
		u, err := b.usageOf(on, mostNodes, w, func(cluster nodes) (err error) {
			for from := 0; from < w.events && err == nil; from += smallEvents {
				f := cluster[from/smallEvents%len(cluster)]
				_, err = f.send(buildRequest(f.addr, streamPath, ndjson.contentType, ndjson.encode(from, from+smallEvents)))
			}
			return err
		})
		if used = append(used, u); err != nil {
			return err
		}
	}
	b.usageRow(fmt.Sprintf("cluster of %d: %s sensor events, %d a request", mostNodes, quantity(w.events), smallEvents), used, w.events)
	return nil
}
