package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/freshetdb/freshet/internal/alert"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// report is what a node tells the others of itself at each beat.
type report struct {
	Commit     int64 `json:"commit"`
	CacheBytes int64 `json:"cache_bytes"`

	Sources map[string]connector.Health `json:"source,omitempty"`
	Sinks   map[string]connector.Health `json:"sink,omitempty"`
	Alerts  map[string]alert.Health     `json:"alert,omitempty"`
}

func (e follower) Report() string {
	encoded, _ := json.Marshal(report{ // text and numbers always encode
		Commit: e.log.Snapshot().Head.Commit, CacheBytes: e.cache.Bytes(),
		Sources: e.connectors[syntax.AsSource].Report(), Sinks: e.connectors[syntax.AsSink].Report(), Alerts: e.alerts.Report(),
	})
	return string(encoded)
}

// nodes is sys.nodes, which is empty on a single machine.
func (e *Engine) nodes() query.SystemTable {
	return query.SystemTable{Name: "nodes", List: e.listNodes, Columns: []schema.Column{
		text("name"), text("address"), flag("self"), moment("started_at"), moment("seen_at"),
		number("commit"), number("cache_bytes"), text("jobs"),
	}}
}

func (e *Engine) listNodes(ctx context.Context, rows *batch.Batch) error {
	if e.node == nil {
		return nil
	}
	members, err := e.node.Members(ctx)
	jobs := map[string][]string{}
	for _, lease := range e.node.Leases(cluster.UpkeepLease) {
		jobs[lease.Node] = append(jobs[lease.Node], lease.Name)
	}
	for _, lease := range e.node.Leases(cluster.DutyPrefix) {
		jobs[lease.Node] = append(jobs[lease.Node], lease.Note)
	}
	for _, m := range members {
		var told report
		_ = json.Unmarshal([]byte(m.Report), &told) // another release may report other things
		slices.Sort(jobs[m.ID])
		rows.Row().Text(m.Name).Text(m.Address).Bool(m.ID == e.node.ID).Int(m.StartedAt.UnixMicro()).Int(m.SeenAt.UnixMicro()).
			Int(told.Commit).Int(told.CacheBytes).Text(strings.Join(jobs[m.ID], ", "))
	}
	return err
}

var (
	nodesGauge          = prometheus.NewDesc("freshet_nodes", "Members of the cluster.", nil, nil)
	cacheGauge          = prometheus.NewDesc("freshet_cache_bytes", "Size of this node's copies of the store's files.", nil, nil)
	transactionsCounter = prometheus.NewDesc("freshet_catalog_transactions_total", "This node's transactions in PostgreSQL, reads too.", nil, nil)
	turnsCounter        = prometheus.NewDesc("freshet_catalog_changes_total", "This node's changes of the catalog, which all nodes make one at a time.", nil, nil)
	turnSecondsCounter  = prometheus.NewDesc("freshet_catalog_locked_seconds_total", "Time for which this node has held the catalog's head.", nil, nil)
	requestsCounter     = prometheus.NewDesc("freshet_s3_requests_total", "This node's requests to S3.", []string{"method"}, nil)
)

func (e *Engine) collectCluster(out chan<- prometheus.Metric) {
	if e.node == nil {
		return
	}
	turns, held := e.node.Turns()
	out <- prometheus.MustNewConstMetric(nodesGauge, prometheus.GaugeValue, float64(len(e.node.Alive())))
	out <- prometheus.MustNewConstMetric(cacheGauge, prometheus.GaugeValue, float64(e.cache.Bytes()))
	out <- prometheus.MustNewConstMetric(transactionsCounter, prometheus.CounterValue, float64(e.node.Transactions()))
	out <- prometheus.MustNewConstMetric(turnsCounter, prometheus.CounterValue, float64(turns))
	out <- prometheus.MustNewConstMetric(turnSecondsCounter, prometheus.CounterValue, held.Seconds())
	for method, count := range map[string]int64{"PUT": e.bucket.Puts.Load(), "GET": e.bucket.Gets.Load(), "DELETE": e.bucket.Deletes.Load()} {
		out <- prometheus.MustNewConstMetric(requestsCounter, prometheus.CounterValue, float64(count), method)
	}
}
