//go:build slow

package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// ask returns a request's status and the start of its answer, or 0 if it is cut off.
func (s *server) ask(ctx context.Context, path, encoding string, body []byte) (int, string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	if encoding != "" {
		request.Header.Set("Content-Encoding", encoding)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode, string(answer)
}

// crowd makes one request many times at once, and wants each to end with one of some statuses.
func (s *server) crowd(count int, path, encoding string, body []byte, statuses ...int) {
	var requests sync.WaitGroup
	for range count {
		requests.Go(func() {
			if status, answer := s.ask(s.t.Context(), path, encoding, body); !slices.Contains(statuses, status) {
				s.t.Errorf("%.60q to %s gave %d %s", body, path, status, answer)
			}
		})
	}
	requests.Wait()
}

// hold opens connections that send some text and then nothing.
func (s *server) hold(count int, text string) (release func()) {
	var conns []net.Conn
	for range count {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			s.t.Fatal(err)
		}
		_, _ = io.WriteString(conn, text) // the server may have closed it
		conns = append(conns, conn)
	}
	return func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
}

func (s *server) peakMiB() (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		s.t.Fatalf("the server is gone: %v", err)
	}
	return kib >> 10
}

// gzipped is some text, so many times over.
func gzipped(text []byte, times int) []byte {
	var member bytes.Buffer
	writer := gzip.NewWriter(&member)
	_, _ = writer.Write(text)
	writer.Close()
	return bytes.Repeat(member.Bytes(), times)
}

// crowded is a server with the URL of its Postgres door, and the directory that its sources may read.
type crowded struct {
	*server
	postgres, allowed string
}

func TestGreedStaysWithinTheMemory(t *testing.T) {
	const (
		sql, wide      = "/v1/sql", "/v1/streams/wide"
		ok, bad, large = http.StatusOK, http.StatusBadRequest, http.StatusRequestEntityTooLarge
		busy, late     = http.StatusTooManyRequests, http.StatusRequestTimeout
	)
	var rows []byte
	for n := range 100_000 {
		rows = fmt.Appendf(rows, `{"n":%d,"note":"%0100x"}`+"\n", n, n*2654435761)
	}
	for name, greed := range map[string]func(s crowded){
		"queries": func(s crowded) {
			s.crowd(4, sql, "", []byte("SELECT len(list(md5(range::TEXT))) FROM range(100000000)"), large, late)
			s.crowd(20, sql, "", []byte("SELECT range, repeat('x', 1000) || range FROM range(10000000)"), large, busy, late)
		},
		"endless queries": func(s crowded) {
			s.crowd(50, sql, "", []byte("SELECT count(*) FROM range(1000000) a, range(1000000) b WHERE hash(a.range + b.range) = 1"), late)
		},
		"large writes": func(s crowded) { s.crowd(30, wide, "", rows, ok, busy) },
		"long VALUES lists": func(s crowded) {
			s.crowd(1, sql, "", []byte("INSERT INTO wide VALUES (0, 0)"+strings.Repeat(", (1, 1.5)", 50_000)), ok)
		},
		"long statements": func(s crowded) {
			s.crowd(6, sql, "", []byte("INSERT INTO wide VALUES (0, now())"+strings.Repeat(", (1, now())", 4000)), ok, busy)
			s.crowd(6, sql, "", []byte("SELECT 1 IN (0"+strings.Repeat(", 1", 200_000)+")"), large)
		},
		"compression bombs": func(s crowded) {
			s.crowd(10, wide, "gzip", gzipped(bytes.Repeat([]byte(" \n"), 1<<19), 1000), large, busy)
		},
		"endless lines": func(s crowded) {
			s.crowd(10, wide, "gzip", append(gzipped([]byte(`{"note":"`), 1), gzipped(bytes.Repeat([]byte("x"), 1<<20), 1000)...), large, busy)
		},
		"deep nesting": func(s crowded) {
			s.crowd(10, wide, "", bytes.Repeat([]byte(`{"a":`), 1<<20), bad, large, busy)
			s.crowd(10, sql, "", append([]byte("SELECT "), bytes.Repeat([]byte("("), 8<<20)...), large, busy)
		},
		"connections": func(s crowded) {
			defer s.hold(3000, "POST "+wide+" HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"+`{"n":1`)()
			defer s.hold(3000, "")()
			s.crowd(1, wide, "", rows, ok)
		},
		"a view too large": func(s crowded) {
			s.run(`INSERT INTO wide SELECT range, repeat(md5(range::TEXT), 8) FROM range(1500000);
				CREATE MATERIALIZED VIEW per_note AS SELECT note, count(*) AS c FROM wide GROUP BY note`)
			s.expect("SELECT c FROM per_note WHERE note = repeat(md5('7'), 8)", "1")
			s.crowd(1, sql, "", []byte("FROM per_note"), large, late)
		},
		"Postgres messages": func(s crowded) {
			s.sendLargeParameters(12, 63<<20)
			s.sendLargeParameters(6, 31<<20)
			s.sendLargeParameters(100, 4<<20)
		},
		"Postgres COPY rows":           func(s crowded) { s.copyLongRows(30) },
		"Postgres COPYs that pause":    func(s crowded) { s.writePastPausedCopies(rows) },
		"Postgres statements":          func(s crowded) { s.prepareMany(50) },
		"Postgres cursors":             func(s crowded) { s.leaveCursors(20) },
		"Postgres unread results":      func(s crowded) { s.leaveResults(300) },
		"Postgres idle connections":    func(s crowded) { s.leaveIdle(990) },
		"subscriptions that differ":    func(s crowded) { s.subscribeToLargeResults(40) },
		"subscriptions that are alike": func(s crowded) { s.stallOnOneResult(120) },
		"subscriptions to raw rows":    func(s crowded) { s.stallOnRawRows(100) },
		"models":                       func(s crowded) { s.learnManyKeys(40) },
		"file sources":                 func(s crowded) { s.drainFiles(60, rows) },
		"TCP sources":                  func(s crowded) { s.drainSockets(60, string(rows)) },
		"Kafka sources":                func(s crowded) { s.drainTopics(40) },
		"several at once": func(s crowded) {
			var kinds sync.WaitGroup
			kinds.Go(func() {
				s.crowd(2, sql, "", []byte("SELECT len(list(md5(range::TEXT))) FROM range(100000000)"), large, late)
			})
			kinds.Go(func() { s.crowd(20, wide, "", rows, ok, busy) })
			kinds.Go(func() { s.sendLargeParameters(40, 4<<20); s.prepareMany(20) })
			kinds.Go(func() { s.drainFiles(20, rows) })
			s.stallOnOneResult(90)
			kinds.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := crowded{allowed: t.TempDir()}
			s.server = serve(t, "--memory", "512MiB", "--max-body", "100MiB", "--allow-dir", s.allowed,
				"--query-timeout", map[bool]string{true: "5s", false: "1m"}[name == "endless queries"])
			_, s.postgres, _ = strings.Cut(strings.TrimSpace(s.readUntil("postgres://")), "connect to ")
			s.run("CREATE STREAM wide (n BIGINT, note TEXT); CREATE STREAM s (n BIGINT); CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM s")
			stop := s.goOnAsUsual()
			greed(s)
			stop()
			if peak := s.peakMiB(); peak > 768 {
				t.Errorf("the server took %d MiB", peak)
			} else {
				t.Logf("%d MiB", peak)
			}
		})
	}
}

// goOnAsUsual makes small writes and reads, which must all succeed.
func (s *server) goOnAsUsual() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var user sync.WaitGroup
	user.Go(func() {
		for n := 1; ctx.Err() == nil; n++ {
			written, receipt := s.ask(s.t.Context(), "/v1/streams/s", "", []byte(`{"n":1}`))
			if _, answer := s.ask(s.t.Context(), "/v1/sql", "", []byte("FROM total")); written != http.StatusOK || !strings.Contains(answer, fmt.Sprintf("[[%d]]", n)) {
				s.t.Errorf("ordinary write %d gave %s, and the read %s", n, receipt, answer)
				return
			}
			time.Sleep(50 * time.Millisecond)
		}
	})
	s.t.Cleanup(user.Wait)
	return func() { cancel(); user.Wait() }
}
