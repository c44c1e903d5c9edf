//go:build slow

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshetdb/freshet/test/webhook"
)

// stall subscribes many times at once, and reads no event. Each must be taken or be told of --memory.
func (s crowded) stall(count int, sql func(n int) string) {
	var subscribers sync.WaitGroup
	for n := range count {
		subscribers.Go(func() {
			response, err := http.Get(s.url + "/v1/subscribe?sql=" + url.QueryEscape(sql(n)))
			if err != nil {
				s.t.Error(err)
				return
			}
			s.t.Cleanup(func() { response.Body.Close() })
			if response.StatusCode == http.StatusOK {
				return
			}
			if answer, _ := io.ReadAll(response.Body); !strings.Contains(string(answer), "--memory") {
				s.t.Errorf("%s gave %s", sql(n), answer)
			}
		})
	}
	subscribers.Wait()
}

// countKeys makes a view of so many narrow rows, and returns what changes them all.
func (s crowded) countKeys(keys int) (change func()) {
	s.run("CREATE STREAM keyed (k BIGINT); CREATE MATERIALIZED VIEW per_key AS SELECT k, count(*) AS c FROM keyed GROUP BY k")
	change = func() { s.run(fmt.Sprintf("INSERT INTO keyed FROM range(%d)", keys)) }
	change()
	return change
}

func (s crowded) subscribeToLargeResults(count int) {
	change := s.countKeys(100_000)
	sql := func(n int) string { return fmt.Sprintf("SELECT k, c + %d FROM per_key", n) }
	s.stall(count, sql)
	change()
	s.stall(count, sql)
}

func (s crowded) stallOnOneResult(count int) {
	const sql = "SELECT k, c, repeat('x', 200) FROM per_key"
	change := s.countKeys(40_000)
	for range 3 {
		s.stall(count/3, func(int) string { return sql })
		change()
		s.stall(1, func(int) string { return sql }) // whose answer comes after the others' change
	}
}

func (s crowded) stallOnRawRows(count int) {
	s.run("CREATE STREAM raw (n BIGINT)")
	sql := func(n int) string { return fmt.Sprintf("SELECT n + %d, repeat('x', 2000) FROM raw", n) }
	s.stall(count, sql)
	for range 4 {
		s.run("INSERT INTO raw FROM range(3000)")
		s.stall(count/10, sql)
	}
}

func (s crowded) learnManyKeys(models int) {
	s.run("CREATE STREAM readings (sensor TEXT, x DOUBLE, y DOUBLE)")
	for n := range models {
		s.run(fmt.Sprintf("CREATE MODEL m%d FROM readings WITH (algorithm = 'kmeans', k = 8, features = 'x,y', key = 'sensor')", n))
	}
	s.run("INSERT INTO readings SELECT range % 5000, random(), random() FROM range(50000)")
	for n := range models {
		s.expect(fmt.Sprintf("SELECT rows, keys FROM sys.models WHERE name = 'm%d'", n), "50000,5000")
	}
}

// drain has many sources read the same rows, each into a stream of its own, and wants all the rows in each.
func (s crowded) drain(name string, count, rows int, options func(n int) string, send func(n int)) {
	var script string
	var counts []string
	for n := range count {
		script += fmt.Sprintf("CREATE STREAM %s%d (n BIGINT, note TEXT); CREATE SOURCE %[1]s_feed%[2]d INTO %[1]s%[2]d WITH (%s);", name, n, options(n))
		counts = append(counts, fmt.Sprintf("SELECT count(*) AS c FROM %s%d", name, n))
	}
	s.run(script)
	s.await("SELECT count(*) FROM sys.sources WHERE lag IS NULL", "0")
	var senders sync.WaitGroup
	for n := range count {
		senders.Go(func() { send(n) })
	}
	senders.Wait()
	s.await(fmt.Sprintf("SELECT min(rows) FROM sys.sources WHERE name LIKE '%s%%'", name), fmt.Sprint(rows))
	s.expect("SELECT DISTINCT c FROM ("+strings.Join(counts, " UNION ALL ")+")", fmt.Sprint(rows))
}

func (s crowded) drainFiles(count int, lines []byte) {
	s.drain("file", count, strings.Count(string(lines), "\n"), func(int) string { return "connector = 'file', path = '*.json'" }, func(n int) {
		if n > 0 {
			return
		}
		if err := os.WriteFile(filepath.Join(s.allowed, "rows.json"), lines, 0o600); err != nil {
			s.t.Error(err)
		}
	})
}

func (s crowded) drainSockets(count int, lines string) {
	var addresses []string
	for len(addresses) < count {
		if free := webhook.FreeAddress(s.t); !slices.Contains(addresses, free) {
			addresses = append(addresses, free)
		}
	}
	s.drain("tcp", count, strings.Count(lines, "\n"), func(n int) string { return "connector = 'tcp', listen = '" + addresses[n] + "'" }, func(n int) {
		if err := sendLines(addresses[n], lines); err != nil {
			s.t.Error(err)
		}
	})
}

// drainTopics reads messages that compress so well that one fetch brings them all.
func (s crowded) drainTopics(count int) {
	const rows = 4000
	b, value := startBrokers(s.t).with("notes", 2), []byte(`{"note":"`+strings.Repeat("x", 10_000)+`"}`)
	s.drain("kafka", count, rows, func(int) string { return b.options("notes") }, func(n int) {
		if n > 0 {
			return
		}
		var records []*kgo.Record
		for i := range int32(rows) {
			records = append(records, &kgo.Record{Topic: "notes", Partition: i % 2, Value: value})
		}
		if err := b.client(kgo.ProducerBatchCompression(kgo.ZstdCompression())).ProduceSync(s.t.Context(), records...).FirstErr(); err != nil {
			s.t.Error(err)
		}
	})
}
