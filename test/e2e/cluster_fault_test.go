//go:build full

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshetdb/freshet/test/webhook"
)

const (
	stormPartitions = 6
	// alertEvery picks the messages that an alert tells of.
	alertEvery = 200
)

// storm is traffic through every node, and what it has been promised.
type storm struct {
	*nodes
	book ledger
	// produced counts Kafka's messages, which are the numbers from 1.
	produced, small, large, reads atomic.Int64
	// commit, events and messages are the most that any answer has shown.
	commit, events, messages atomic.Int64
}

func TestClusterThroughFaults(t *testing.T) {
	s, b, hook := &storm{nodes: startNodes(t, "--cache", "1MiB")}, startBrokers(t).with("t", stormPartitions), webhook.Listen(t, webhook.Accept)
	s.node(0).run(fmt.Sprintf(`CREATE STREAM events (id BIGINT, n BIGINT, note TEXT);
		CREATE MATERIALIZED VIEW per_write AS SELECT id, count(*) AS rows, sum(n) AS total, min(n) AS least, max(n) AS most FROM events GROUP BY id;
		CREATE STREAM messages (n BIGINT);
		CREATE MATERIALIZED VIEW per_digit AS SELECT n %% 10 AS digit, count(*) AS c, sum(n) AS total FROM messages GROUP BY ALL;
		CREATE ALERT round WITH (mode = 'event', message = '{n}', webhook = '%s') AS FROM messages WHERE n %% %d = 0;
		CREATE SINK digits FROM per_digit WITH (connector = 'postgres', url = '%s', table = 'digits', key = 'digit');
		CREATE SOURCE bus INTO messages WITH (%s)`, hook.URL, alertEvery, s.catalog.URL, b.options("t")))

	stop := s.blow(b)
	defer stop()
	for _, fault := range []struct {
		name   string
		strike func()
	}{
		{"the node that compacts is killed", func() { s.killFor("upkeep") }},
		{"the node with the sink is paused", func() { s.pauseFor("sink digits") }},
		{"PostgreSQL crashes", func() { s.catalog.Stop(); time.Sleep(3 * time.Second); s.catalog.Start() }},
		{"S3 is cut off", func() { s.s3.cut(true); time.Sleep(3 * time.Second); s.s3.cut(false) }},
		{"the node with the alert is killed", func() { s.killFor("alert round") }},
		{"the node that compacts is paused", func() { s.pauseFor("upkeep") }},
		{"every node is killed", s.killAll},
	} {
		s.awaitProgress()
		t.Log(fault.name)
		fault.strike()
	}
	s.awaitProgress()
	stop()

	count := s.produced.Load()
	s.node(1).await("SELECT count(*), count(DISTINCT n), max(n) FROM messages", fmt.Sprintf("%d,%[1]d,%[1]d", count))
	s.node(2).await("SELECT state, rows, lag FROM sys.sources", fmt.Sprintf("running,%d,0", count))
	digits := s.node(0).run("SELECT n % 10, count(*), sum(n) FROM messages GROUP BY ALL ORDER BY 1")
	s.catalog.Await("SELECT digit, c, total FROM digits ORDER BY 1", digits)
	s.node(0).await("SELECT undelivered, (SELECT count(*) FROM sys.incident_events) FROM sys.alerts", fmt.Sprint("0,", count/alertEvery))
	told, ids := map[string]bool{}, map[int64]bool{}
	for _, request := range hook.Delivered() {
		if request.State == "firing" && (told[request.Text] || ids[request.ID]) {
			t.Errorf("an event or an id came twice: %s", request.Body)
		} else if request.State == "firing" {
			told[request.Text], ids[request.ID] = true, true
		}
	}
	if int64(len(told)) != count/alertEvery {
		t.Errorf("the alert told of %d events among %d messages", len(told), count)
	}
	s.book.check(s.node(0))
	s.book.retry(s.node(1), 0)

	for i := range s.running {
		s.node(i).kill()
	}
	blank := s.start(0)
	s.book.check(blank)
	blank.expect("FROM per_digit ORDER BY digit", digits)
	freshet(t, 0, "verify", "--server", blank.url)
	t.Logf("%d writes, %d messages, %d reads", len(s.book.writes), count, s.reads.Load())
}

// blow writes, produces, reads and compacts until it is stopped.
func (s *storm) blow(b *brokers) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	every := func(pause time.Duration, work func(url string)) {
		workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(rand.N(2 * pause)) {
				work(s.node(rand.N(len(s.running))).url)
			}
		})
	}
	// There are enough of each that a paused node does not hold them all.
	for range 3 {
		every(40*time.Millisecond, func(url string) { s.write(url, 1+rand.Int64N(20), &s.small) })
		every(time.Second, func(url string) { s.write(url, 20_000+rand.Int64N(5000), &s.large) })
		every(150*time.Millisecond, s.read)
	}
	every(3*time.Second, func(url string) { _, _ = post(url, "COMPACT") })
	producer := b.client(kgo.ProducerLinger(0))
	every(30*time.Millisecond, func(string) {
		var records []*kgo.Record
		for partition := range int32(stormPartitions) {
			last := int(s.produced.Add(5))
			records = append(records, numbers("t", partition, last-4, last)...)
		}
		if err := producer.ProduceSync(context.Background(), records...).FirstErr(); err != nil {
			s.t.Error(err)
		}
	})
	return func() {
		cancel()
		for i := range s.running {
			_ = s.node(i).process.Process.Signal(syscall.SIGCONT) // in case the test has failed amid a pause
		}
		workers.Wait()
	}
}

func raise(most *atomic.Int64, to int64) {
	for was := most.Load(); was < to && !most.CompareAndSwap(was, to); was = most.Load() {
	}
}

func (s *storm) write(url string, rows int64, acknowledged *atomic.Int64) {
	w := s.book.add(rows)
	if err := w.send(url); err == nil {
		raise(&s.commit, w.commit)
		acknowledged.Add(1)
	} else if !errors.Is(err, errUnanswered) {
		s.t.Error(err)
	}
}

var impatient = http.Client{Timeout: 2 * time.Second}

func post(url, sql string) ([]byte, error) {
	response, err := impatient.Post(url+"/v1/sql", "text/plain", strings.NewReader(sql))
	if err != nil {
		return nil, errUnanswered
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil || response.StatusCode == http.StatusServiceUnavailable:
		return nil, errUnanswered
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s\ngave %s", sql, answer)
	}
	return answer, nil
}

// read wants views that equal their streams, and no less than any node has acknowledged or shown before.
func (s *storm) read(url string) {
	commit, events, messages := s.commit.Load(), s.events.Load(), s.messages.Load()
	answer, err := post(url, `SELECT (SELECT count(*) FROM events), (SELECT coalesce(sum(rows), 0) FROM per_write),
		(SELECT count(*) FROM messages), (SELECT coalesce(sum(c), 0) FROM per_digit)`)
	if errors.Is(err, errUnanswered) {
		return
	}
	var got struct {
		Commit int64
		Rows   [1][4]int64
	}
	if err != nil || json.Unmarshal(answer, &got) != nil {
		s.t.Errorf("%s: %v", answer, err)
		return
	}
	row := got.Rows[0]
	if got.Commit < commit || row[0] < events || row[2] < messages || row[0] != row[1] || row[2] != row[3] {
		s.t.Errorf("after commit %d, %d events and %d messages, a read gave %+v", commit, events, messages, got)
	}
	raise(&s.commit, got.Commit)
	raise(&s.events, row[0])
	raise(&s.messages, row[2])
	s.reads.Add(1)
}

// awaitProgress returns once every kind of traffic has got through, and the source has every partition again.
func (s *storm) awaitProgress() {
	s.t.Helper()
	small, large, produced := s.small.Load(), s.large.Load(), s.produced.Load()
	eventually(s.t, "the cluster works again", func() bool {
		return s.t.Failed() || s.small.Load() > small+20 && s.large.Load() > large && s.messages.Load() > produced
	})
	if s.t.Failed() {
		s.t.FailNow()
	}
}

// awaitHeir returns once a node is out of the cluster, and another has its job.
func (s *storm) awaitHeir(gone int, job string) {
	s.t.Helper()
	s.node(gone+1).await(fmt.Sprintf("SELECT count(*) FROM sys.nodes WHERE name = 'n%d'", gone), "0")
	s.doing(gone+1, job)
}

func (s *storm) killFor(job string) {
	victim := s.doing(0, job)
	s.node(victim).kill()
	s.awaitHeir(victim, job)
	s.start(victim)
}

// pauseFor wakes the node only when the others have stored messages of its partitions.
func (s *storm) pauseFor(job string) {
	victim := s.doing(0, job)
	s.signal(victim, syscall.SIGSTOP)
	s.awaitHeir(victim, job)
	produced := s.produced.Load()
	s.node(victim+1).await(fmt.Sprintf("SELECT count(*) FROM messages WHERE n <= %d", produced), fmt.Sprint(produced))
	s.signal(victim, syscall.SIGCONT)
}

func (s *storm) killAll() {
	for i := range s.running {
		s.node(i).kill()
	}
	for i := range s.running {
		s.start(i)
	}
}
