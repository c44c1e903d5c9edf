package topology_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/server"
	"github.com/freshetdb/freshet/topology"
)

const (
	adminToken = "open sesame"
	// patience bounds every wait. It is long because a test never depends on speed.
	patience = 2 * time.Minute
)

var quiet = slog.New(slog.DiscardHandler)

// database is real servers on loopback, which share their data if they are several.
type database struct {
	*testing.T
	ctx     context.Context
	configs []server.Config
	servers []*server.Server
	// addresses follow the servers across restarts, and new connections take them in turn.
	addresses []atomic.Value
	turn      atomic.Int64
	// admin is for the test, and writer for topologies.
	admin, writer *client.Client
	writerToken   string
}

func open(t *testing.T) *database { return openNodes(t, server.Config{}) }

func openNodes(t *testing.T, configs ...server.Config) *database {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	d := &database{T: t, ctx: ctx, configs: configs, addresses: make([]atomic.Value, len(configs))}
	for i := range configs {
		c := &configs[i]
		c.Dir, c.Listen, c.AdminToken, c.Logger = t.TempDir(), "127.0.0.1:0", adminToken, quiet
	}
	d.start()
	t.Cleanup(d.stop)
	d.admin = d.connect(adminToken)
	d.writerToken = d.rows("CREATE TOKEN worker WITH (role = 'write')")
	d.writer = d.connect(d.writerToken)
	d.run(`CREATE STREAM posts (who TEXT, text TEXT); CREATE STREAM tallies (who TEXT, word TEXT, n BIGINT);
		CREATE TABLE totals (word TEXT PRIMARY KEY, n BIGINT);
		CREATE MATERIALIZED VIEW counts AS SELECT who, word, max(n) AS n FROM tallies GROUP BY ALL`)
	return d
}

func (d *database) start() {
	for i, config := range d.configs {
		started, err := server.Start(d.ctx, config)
		d.must(err)
		d.servers = append(d.servers, started)
		d.addresses[i].Store(strings.TrimPrefix(started.URL(), "http://"))
	}
}

func (d *database) stop() {
	for _, started := range d.servers {
		d.must(started.Close())
	}
	d.servers = nil
}

func (d *database) restart() {
	d.stop()
	d.admin.Close()
	d.start()
}

func (d *database) address() string {
	return d.addresses[int(d.turn.Add(1))%len(d.addresses)].Load().(string)
}

func (d *database) connect(token string) *client.Client {
	c, err := client.New(client.Config{URL: "http://127.0.0.1", Token: token, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, d.address())
	}})
	d.must(err)
	d.Cleanup(c.Close)
	return c
}

func (d *database) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *database) run(sql string, params ...any) *client.Result {
	d.Helper()
	result, err := d.admin.Query(d.ctx, sql, params...)
	d.must(err)
	return result
}

// rows spells a result as "1 a; 2 b".
func (d *database) rows(sql string) string {
	d.Helper()
	var rows []string
	for _, row := range d.run(sql).Rows {
		rows = append(rows, strings.Trim(fmt.Sprint(row), "[]"))
	}
	return strings.Join(rows, "; ")
}

func (d *database) want(sql, want string) {
	d.Helper()
	if got := d.rows(sql); got != want {
		d.Fatalf("%s\ngave %s\nwant %s", sql, got, want)
	}
}

func (d *database) await(sql, want string) {
	d.Helper()
	for d.rows(sql) != want {
		time.Sleep(5 * time.Millisecond)
	}
}

// awaitCaughtUp waits until some parts have read all of their input.
func (d *database) awaitCaughtUp(parts int) {
	d.Helper()
	d.await("SELECT count(*) FROM sys.topologies WHERE lag = 0", fmt.Sprint(parts))
}

func (d *database) post(who, text string) int64 {
	d.Helper()
	return d.run("INSERT INTO posts VALUES ($1, $2)", who, text).Commit
}

func (d *database) config(name string) topology.Config {
	return topology.Config{Name: name, Client: d.writer, Logger: quiet, Backoff: time.Microsecond}
}

// launch runs a topology until stop is called, or the test ends.
func (d *database) launch(t *topology.Topology) (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := topology.Run(ctx, t); !errors.Is(err, context.Canceled) {
			d.Errorf("the topology ended: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	d.Cleanup(stop)
	return stop
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

type post struct {
	Who  string `json:"who"`
	Text string `json:"text"`
}

type tally struct {
	Who  string `json:"who,omitempty"`
	Word string `json:"word"`
	N    int    `json:"n"`
}

func split(task *topology.Task[tally], p post) error {
	for word := range strings.FieldsSeq(p.Text) {
		task.Emit(tally{Who: p.Who, Word: word})
	}
	return nil
}

func count(task *topology.Task[tally], t tally) error {
	t.N = 0
	if err := task.State(&t.N); err != nil {
		return err
	}
	t.N++
	task.Emit(t)
	return task.SetState(t.N)
}

// tallying numbers each use of a word by each author, so a tuple that is lost or counted twice shows in its output.
func tallying(config topology.Config, share topology.Share, tasks int) *topology.Topology {
	t := topology.New(config)
	words := topology.AddBolt(t, "split", tasks, topology.Func(split), topology.Read[post](t, "posts", share).Shuffle())
	tallies := topology.AddBolt(t, "count", tasks, topology.Func(count), words.Fields(func(t tally) string { return t.Who + " " + t.Word }))
	topology.Write(tallies, "tallies")
	return t
}

// totalling reads what tallying writes.
func totalling(config topology.Config) *topology.Topology {
	t := topology.New(config)
	byWord := topology.Read[tally](t, "tallies", topology.Share{}).Fields(func(t tally) string { return t.Word })
	topology.Write(topology.AddBolt(t, "total", 2, topology.Func(func(task *topology.Task[tally], t tally) error {
		return count(task, tally{Word: t.Word})
	}), byWord), "totals")
	return t
}

const wordsInSQL = "(SELECT who, unnest(string_split(text, ' ')) AS word FROM posts)"

func (d *database) wantSame(got, want string) {
	d.Helper()
	d.want(fmt.Sprintf("((%[1]s) EXCEPT ALL (%[2]s)) UNION ALL ((%[2]s) EXCEPT ALL (%[1]s)) LIMIT 10", got, want), "")
}

func (d *database) wantTalliesOfSQL() {
	d.Helper()
	d.wantSame("FROM tallies", "SELECT who, word, row_number() OVER (PARTITION BY who, word) FROM "+wordsInSQL)
	d.wantSame("FROM counts", "SELECT who, word, count(*) FROM "+wordsInSQL+" GROUP BY ALL")
}

func (d *database) wantTotalsOfSQL() {
	d.Helper()
	d.wantSame("FROM totals", "SELECT word, count(*) FROM "+wordsInSQL+" GROUP BY ALL")
}
