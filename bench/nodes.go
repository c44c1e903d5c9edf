package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/freshetdb/freshet/test/objects"
	"github.com/freshetdb/freshet/test/program"
)

// backing is the PostgreSQL and the S3 that clusters are kept in.
type backing struct {
	catalog *program.Postgres
	store   *objects.Server
}

// nodes is a cluster of Freshet processes. Node i is called "ni".
type nodes []*freshet

func (b *bench) openNodes(on backing, count int, s schema) (cluster nodes, err error) {
	name := "c" + strings.ToLower(rand.Text())
	flags := []string{
		"--catalog", "postgres://owner@127.0.0.1:" + on.catalog.Port + "/postgres?sslmode=disable&search_path=" + name,
		"--store", "s3://" + objects.Bucket + "/" + name, "--node",
	}
	for err == nil && len(cluster) < count {
		var f *freshet
		if f, err = b.startWith(append(flags[:len(flags):len(flags)], fmt.Sprint("n", len(cluster))), objects.Environment(on.store.Address)); err == nil {
			cluster = append(cluster, f)
		}
	}
	if err == nil {
		err = cluster[0].declare(s)
	}
	if err != nil {
		cluster.close()
		return nil, err
	}
	return cluster, nil
}

func (cluster nodes) close() {
	for _, f := range cluster {
		f.close()
	}
}

// usage is what the nodes of a cluster have used in all.
type usage [usages]float64

const (
	processorSeconds = iota
	transactions
	changes
	lockedSeconds
	puts
	gets
	usages
)

var usageMetrics = map[int]string{
	transactions: "freshet_catalog_transactions_total", changes: "freshet_catalog_changes_total", lockedSeconds: "freshet_catalog_locked_seconds_total",
	puts: `freshet_s3_requests_total{method="PUT"}`, gets: `freshet_s3_requests_total{method="GET"}`,
}

func (cluster nodes) addUsage(total *usage, sign float64) error {
	for _, f := range cluster {
		ticks, err := f.processorTicks()
		if err != nil {
			return err
		}
		total[processorSeconds] += sign * float64(ticks) / 100
		metrics, err := f.metrics()
		if err != nil {
			return err
		}
		for i, name := range usageMetrics {
			value, err := numberAfter(metrics, "\n"+name+" ")
			if err != nil {
				return err
			}
			total[i] += sign * value
		}
	}
	return nil
}

func (f *freshet) metrics() (string, error) {
	response, err := http.Get("http://" + f.addr + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}
