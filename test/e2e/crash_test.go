package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	kills        = 20
	smallWriters = 6
	largeWriters = 2
)

// write is one request. Its rows hold its id and the numbers from 0.
type write struct {
	id, rows int64
	keyed    bool
	commit   int64 // 0 until it is acknowledged
}

var errUnanswered = errors.New("no answer")

func (w *write) send(url string) error {
	var body []byte
	for n := range w.rows {
		body = fmt.Appendf(body, `{"id":%d,"n":%d,"note":"row %[2]d of write %[1]d"}`+"\n", w.id, n)
	}
	request, err := http.NewRequest(http.MethodPost, url+"/v1/streams/events", bytes.NewReader(body))
	if err != nil {
		return err
	}
	if w.keyed {
		request.Header.Set("Idempotency-Key", fmt.Sprint(w.id))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errUnanswered
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusServiceUnavailable {
		return errUnanswered
	}
	if response.StatusCode == http.StatusTooManyRequests {
		return w.send(url)
	}
	var receipt struct{ Commit, Rows int64 }
	if json.Unmarshal(answer, &receipt) != nil || receipt.Rows != w.rows || w.commit != 0 && w.commit != receipt.Commit {
		return fmt.Errorf("write %+v was answered %s", *w, answer)
	}
	w.commit = receipt.Commit
	return nil
}

// ledger remembers every write that was attempted. A write's id is its index.
type ledger struct {
	mu     sync.Mutex
	writes []*write
}

func (l *ledger) add(rows int64) *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := &write{id: int64(len(l.writes)), rows: rows, keyed: rand.N(2) == 0}
	l.writes = append(l.writes, w)
	return w
}

func TestKilledAmidWrites(t *testing.T) {
	dir, book := t.TempDir(), &ledger{}
	s := start(t, "serve", "--data", dir)
	s.query(`CREATE STREAM events (id BIGINT, n BIGINT, note TEXT);
		CREATE MATERIALIZED VIEW per_write AS
		SELECT id, count(*) AS rows, sum(n) AS total, min(n) AS least, max(n) AS most FROM events GROUP BY id`)
	for round := range kills {
		from := len(book.writes)
		book.writeUntilKilled(s, round)
		s = start(t, "serve", "--data", dir)
		book.check(s)
		book.retry(s, from)
	}
	book.check(s)
	freshet(t, 0, "verify", "--server", s.url)
}

func (l *ledger) writeUntilKilled(s *server, round int) {
	var writers sync.WaitGroup
	var small, large atomic.Int64
	for i := range smallWriters + largeWriters {
		least, acknowledged := int64(1), &small
		if i < largeWriters {
			least, acknowledged = 30_000, &large
		}
		writers.Go(func() {
			for {
				if err := l.add(least + rand.N(least+20)).send(s.url); err != nil {
					if !errors.Is(err, errUnanswered) {
						s.t.Error(err)
					}
					return
				}
				acknowledged.Add(1)
			}
		})
	}
	// Some kills fall in the first writes after a start, and some in a compaction.
	eventually(s.t, "writes are acknowledged", func() bool { return s.t.Failed() || small.Load() > 0 && large.Load() >= int64(round%3) })
	if round%4 == 3 {
		writers.Go(func() {
			if response, err := http.Post(s.url+"/v1/sql", "text/plain", strings.NewReader("COMPACT")); err == nil {
				response.Body.Close()
			}
		})
	}
	time.Sleep(rand.N(150 * time.Millisecond))
	s.kill()
	writers.Wait()
	if s.t.Failed() || s.process.ProcessState.Exited() {
		s.t.Fatalf("round %d failed; the server ended with %v:\n%s", round, s.process.ProcessState, &s.stderr)
	}
}

// check wants each acknowledged write once, under its commit, and any other whole or not at all.
func (l *ledger) check(s *server) {
	s.t.Helper()
	const summary = "id, count(*), sum(n), min(n), max(n)"
	stored := map[int64]bool{}
	for line := range strings.Lines(s.query("SELECT _commit, " + summary + " FROM events GROUP BY _commit, id")) {
		var commit, id, rows, total, least, most int64
		if _, err := fmt.Sscanf(line, "%d,%d,%d,%d,%d,%d", &commit, &id, &rows, &total, &least, &most); err != nil {
			s.t.Fatal(err)
		}
		w := l.writes[id]
		if stored[id] || rows != w.rows || total != rows*(rows-1)/2 || least != 0 || most != rows-1 || w.commit != 0 && w.commit != commit {
			s.t.Fatalf("write %+v is stored twice, in part or elsewhere: %s", *w, line)
		}
		// What a read has shown is as binding as an acknowledgement.
		stored[id], w.commit = true, commit
	}
	for _, w := range l.writes {
		if w.commit != 0 && !stored[w.id] {
			s.t.Fatalf("write %+v was lost", *w)
		}
	}
	if s.query("FROM per_write ORDER BY id") != s.query("SELECT "+summary+" FROM events GROUP BY id ORDER BY id") {
		s.t.Fatal("the view differs from its query")
	}
}

// retry sends again the latest keyed writes, among which are all that a kill left in doubt.
func (l *ledger) retry(s *server, from int) {
	s.t.Helper()
	for i, w := range slices.Backward(l.writes[from:]) {
		if recent := from+i >= len(l.writes)-30; w.keyed && (recent || w.commit == 0 || w.rows > 1000) {
			if err := w.send(s.url); err != nil {
				s.t.Fatal(err)
			}
		}
	}
}
