//go:build slow

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const soakSamples = 60

// FRESHET_TEST_SOAK is another length than 30 minutes.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("FRESHET_TEST_SOAK"), "30m"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	s := launch(t, exec.Command(binary, "serve", "--data", dir, "--memory", "512MiB", "--listen", "127.0.0.1:0"), nil)
	// Rows expire and keys repeat, so that nothing has a reason to grow.
	s.run(`CREATE STREAM events (k INTEGER, v DOUBLE) WITH (retention = '2 minutes'); CREATE TABLE zones (k INTEGER PRIMARY KEY, zone INTEGER);
		CREATE MATERIALIZED VIEW per_key AS SELECT k, count(*) AS n, avg(v) AS mean FROM events GROUP BY k;
		CREATE MATERIALIZED VIEW per_zone AS SELECT zone, max(v) AS most FROM events JOIN zones USING (k) GROUP BY zone;
		CREATE ALERT odd WITH (key = 'k') AS FROM per_key WHERE k < 3 AND n % 2 = 1`)
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	defer s.keepBusy(ctx).Wait()

	process := fmt.Sprintf("/proc/%d/", s.process.Process.Pid)
	gauges := map[string]func() float64{
		"memory, MiB": func() float64 { return s.metric("process_resident_memory_bytes") / (1 << 20) },
		"goroutines":  func() float64 { return s.metric("go_goroutines") },
		"open files":  func() float64 { open, _ := os.ReadDir(process + "fd"); return float64(len(open)) },
		"catalog, MiB": func() (mib float64) {
			for _, name := range []string{"catalog.db", "catalog.db-wal"} {
				if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
					mib += float64(info.Size()) / (1 << 20)
				}
			}
			return mib
		},
	}
	samples := map[string][]float64{}
	for range soakSamples {
		for name, read := range gauges {
			samples[name] = append(samples[name], read())
		}
		if time.Sleep(length / soakSamples); t.Failed() {
			return
		}
	}
	for name, values := range samples {
		var thirds []float64
		for third := range slices.Chunk(values, soakSamples/3) {
			thirds = append(thirds, slices.Sorted(slices.Values(third))[len(third)/2])
		}
		if t.Logf("%s: the medians of each third are %.1f", name, thirds); thirds[2] > 1.15*thirds[1]+2 {
			t.Errorf("%s does not level off: %.0f", name, values)
		}
	}
	t.Logf("commits, reverts and rows: %s", s.run("SELECT count(*), count(*) FILTER (kind = 'revert'), sum(rows) FILTER (kind = 'write') FROM sys.commits"))
	freshet(t, 0, "verify", "--server", s.url)
}

// keepBusy writes, reads, reverts and subscribes until ctx ends.
func (s *server) keepBusy(ctx context.Context) *sync.WaitGroup {
	var users sync.WaitGroup
	every := func(pause time.Duration, work func()) {
		users.Go(func() {
			for ; ctx.Err() == nil && !s.t.Failed(); time.Sleep(rand.N(2 * pause)) {
				work()
			}
		})
	}
	send := func(path string, body []byte) { s.crowd(1, path, "", body, http.StatusOK) }
	sql := func(format string, args ...any) { send("/v1/sql", fmt.Appendf(nil, format, args...)) }
	rows := func(count int) (body []byte) {
		for range count {
			body = fmt.Appendf(body, `{"k":%d,"v":%.3f}`+"\n", rand.N(1000), rand.Float64())
		}
		return body
	}
	every(50*time.Millisecond, func() { send("/v1/streams/events", rows(1+rand.N(100))) })
	every(5*time.Second, func() { send("/v1/streams/events", rows(50_000)) })
	every(time.Second, func() { sql("INSERT INTO zones VALUES (%d, %d)", rand.N(1000), rand.N(10)) })
	every(500*time.Millisecond, func() { sql("FROM per_key WHERE k = %d", rand.N(1000)) })
	every(3*time.Second, func() { sql("FROM per_zone; SELECT count(*) FROM events WHERE v > %f", rand.Float64()) })
	every(5*time.Second, func() {
		tag := fmt.Sprint(rand.Int64())
		send("/v1/streams/events?tag="+tag, rows(100))
		sql("REVERT COMMITS WHERE tag = '%s'", tag)
	})
	for _, query := range []string{"FROM per_key WHERE k = %d", "FROM events WHERE k = %d", "SELECT count(*) AS n FROM events WHERE k = %d"} {
		every(time.Second, func() { s.followFor(ctx, rand.N(10*time.Second), fmt.Sprintf(query, rand.N(1000))) })
	}
	return &users
}

func (s *server) followFor(ctx context.Context, length time.Duration, sql string) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/v1/subscribe?sql="+url.QueryEscape(sql), nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return // it ended before it began
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	for line := ""; err == nil; line, err = lines.ReadString('\n') {
		if response.StatusCode != http.StatusOK || strings.HasPrefix(line, "event: error") {
			rest, _ := io.ReadAll(lines)
			s.t.Errorf("%s gave %s", sql, rest)
			return
		}
	}
}
