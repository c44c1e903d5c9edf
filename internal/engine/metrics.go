package engine

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// metrics is a prometheus.Collector. Counters count since the start; gauges are read when collected.
type metrics struct {
	engine *Engine

	rows, rejects, bytes, refusals prometheus.Counter
	writeSeconds, statementSeconds prometheus.Histogram
}

func newMetrics(e *Engine) *metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	seconds := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 2, 18)})
	}
	return &metrics{
		engine:           e,
		rows:             counter("freshet_rows_written_total", "Rows committed."),
		rejects:          counter("freshet_rows_rejected_total", "Records that could not be read."),
		bytes:            counter("freshet_bytes_received_total", "Bytes of committed writes, as sent."),
		refusals:         counter("freshet_writes_refused_total", "Writes refused because folding or sealing was behind."),
		writeSeconds:     seconds("freshet_commit_seconds", "Time from a write's first byte to its durable commit."),
		statementSeconds: seconds("freshet_query_seconds", "Time to run a SQL statement."),
	}
}

func (m *metrics) observeCommit(receipt *Receipt, bytes int64) {
	m.rows.Add(float64(receipt.Rows))
	m.rejects.Add(float64(receipt.Rejected))
	m.bytes.Add(float64(bytes))
}

func (m *metrics) observeWrite(started time.Time, receipt *Receipt, err error) {
	if err == nil && receipt.Commit != 0 && !receipt.Skipped {
		m.writeSeconds.Observe(time.Since(started).Seconds())
	} else if fault.Is(err, fault.Busy) {
		m.refusals.Inc()
	}
}

var (
	headGauge     = prometheus.NewDesc("freshet_head_commit", "The newest commit's number.", nil, nil)
	inlineGauge   = prometheus.NewDesc("freshet_unsealed_bytes", "Size of the rows that are not in segments yet.", nil, nil)
	cachedGauge   = prometheus.NewDesc("freshet_partials_memory_bytes", "Size of the partials in memory.", nil, nil)
	rowsGauge     = prometheus.NewDesc("freshet_stream_rows", "Live rows.", []string{"stream"}, nil)
	bytesGauge    = prometheus.NewDesc("freshet_stream_bytes", "Size of a stream's segments and unsealed rows.", []string{"stream"}, nil)
	segmentsGauge = prometheus.NewDesc("freshet_stream_segments", "Files of a stream.", []string{"stream"}, nil)
	unfoldedGauge = prometheus.NewDesc("freshet_unfolded_rows", "Rows that a stream's slowest view has yet to fold.", []string{"stream"}, nil)
	followedGauge = prometheus.NewDesc("freshet_subscriptions", "Open subscriptions, those of alerts too.", nil, nil)
	feedsGauge    = prometheus.NewDesc("freshet_subscribed_queries", "Queries that are run for them.", nil, nil)
	partialsGauge = prometheus.NewDesc("freshet_view_partials", "Partials that a read of a view meets.", []string{"view"}, nil)
	lagGauges     = map[syntax.Role]*prometheus.Desc{
		syntax.AsSource: prometheus.NewDesc("freshet_source_lag", "The lag in sys.sources, which is the whole cluster's.", []string{"source"}, nil),
		syntax.AsSink:   prometheus.NewDesc("freshet_sink_lag", "The lag in sys.sinks, in commits.", []string{"sink"}, nil),
	}
)

// Collector returns the engine's metrics.
func (e *Engine) Collector() prometheus.Collector { return e.metrics }

// Describe says nothing, which leaves the collector unchecked: its labels come and go with DDL.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, metric := range []prometheus.Metric{m.rows, m.rejects, m.bytes, m.refusals, m.writeSeconds, m.statementSeconds} {
		out <- metric
	}
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	e := m.engine
	e.collectCluster(out)
	snapshot := e.log.Snapshot()
	gauge(headGauge, snapshot.Head.Commit)
	gauge(inlineGauge, int64(snapshot.InlineBytes()))
	gauge(cachedGauge, e.keeper.CachedBytes())
	subscriptions, queries := e.live.Counts()
	gauge(followedGauge, int64(subscriptions))
	gauge(feedsGauge, int64(queries))
	for _, stream := range snapshot.Streams() {
		gauge(rowsGauge, stream.End-stream.Hidden.Len(), stream.Name)
		gauge(bytesGauge, stream.Bytes(), stream.Name)
		gauge(segmentsGauge, int64(len(stream.Segments())), stream.Name)
		gauge(unfoldedGauge, e.keeper.Unfolded(stream), stream.Name)
	}
	for _, v := range e.runner.Objects().Views() {
		gauge(partialsGauge, v.Status(snapshot).Partials, v.Name)
	}
	for role, manager := range e.connectors {
		for name, lag := range manager.Lags() {
			gauge(lagGauges[role], lag, name)
		}
	}
}
