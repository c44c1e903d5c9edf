//go:build full

package test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/test/webhook"
)

// on is the database through one node.
func (c twoNodes) on(node int) *database {
	return &database{Engine: c.nodes[node], t: c.t, nodes: c.nodes[node : node+1]}
}

// doing waits until a node has a job, and returns that one and then the other.
func (c twoNodes) doing(job string) (_, other *database) {
	c.t.Helper()
	where := " FROM sys.nodes WHERE contains(jobs, '" + job + "')"
	c.awaitRows("SELECT count(*)"+where, "1")
	node := slices.Index([]string{"node0", "node1"}, c.rows("SELECT name" + where)[0])
	return c.on(node), c.on(1 - node)
}

func TestNodesRaceForKeys(t *testing.T) {
	c := openTwoNodes(t, tiny)
	c.rows(`CREATE STREAM s (v INTEGER) WITH (dedup_key = 'v'); CREATE STREAM once (v INTEGER);
		CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 0)`)
	var racers sync.WaitGroup
	for racer := range 4 {
		racers.Go(func() {
			node := c.on(racer % 2)
			for i := range 10 {
				// Every other write is too large to stay inline.
				_, deduplicated := node.try(fmt.Sprintf("INSERT INTO s FROM range(%d, %d)", 50*i, 50*i+1+49*((i+racer/2)%2)))
				_, counted := node.try("UPDATE t SET n = n + 1")
				_, keyed := node.Write(background, engine.Write{Stream: "once", IdempotencyKey: fmt.Sprint(i), Body: strings.NewReader(ones(1 + i*8))})
				if deduplicated != nil || counted != nil || keyed != nil {
					t.Error(deduplicated, counted, keyed)
				}
			}
		})
	}
	racers.Wait()
	c.expect("SELECT count(*), count(DISTINCT v), (SELECT n FROM t), (SELECT count(*) FROM once) FROM s", "500 | 500 | 40 | 370")
}

func TestSubscriptionsAndTokensCrossNodes(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	near, far := c.on(0), c.on(1)
	far.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW v AS SELECT v, count(*) AS n FROM s GROUP BY v")
	followers := []*follower{follow(near, "FROM v"), follow(near, "FROM s")}
	for _, change := range []string{"INSERT INTO s VALUES (1), (2)", "INSERT INTO s VALUES (2)", "REVERT COMMIT 1",
		"CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT sum(v) AS total FROM s", "DELETE FROM s"} {
		far.rows(change)
		for _, f := range followers {
			f.converge()
		}
	}

	signed, release, err := near.SignIn(background, far.rows("CREATE TOKEN reader WITH (role = 'read')")[0])
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	if _, err := near.tryAs(signed, "INSERT INTO s VALUES (3)"); !fault.Is(err, fault.Forbidden) {
		t.Errorf("a reader's write gave %v", err)
	}
	far.rows("DROP TOKEN reader")
	select {
	case <-signed.Done():
	case <-time.After(time.Minute):
		t.Error("the dropped token's calls go on")
	}
}

func TestAlertsAndSinksRunOnceAndMove(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	db := alerting{c.database, webhook.Listen(t, webhook.Accept)}
	db.rows("CREATE TABLE levels (tank TEXT PRIMARY KEY, level INTEGER)")
	db.alert("full", tankOptions, fullTanks)
	db.rows("INSERT INTO levels VALUES ('a', 95)")
	db.hook.Expect("firing a")
	runner, other := c.doing("alert full")
	other.expect("ACKNOWLEDGE ALERT 1; "+incidents, "1 | a | acknowledged")
	runner.expect(incidents, "1 | a | acknowledged")

	copied := c.hookSink(t, "copied", "levels", "")
	c.awaitDelivery()
	runner, other = c.doing("sink copied")
	other.expect("DELETE FROM levels; INSERT INTO levels VALUES ('b', 99); PURGE levels", "2")
	db.hook.Expect("firing a", "resolved a", "firing b")

	runner.close()
	copied.db = other
	other.rows("INSERT INTO levels VALUES ('c', 91)")
	db.hook.Expect("firing a", "resolved a", "firing b", "firing c")
	copied.expectResult()
	other.expect(incidents, "1 | a | resolved", "2 | b | firing", "3 | c | firing")
	other.awaitRows("SELECT jobs FROM sys.nodes", "alert full, sink copied, upkeep")
}

// stall begins a query, and reads no more than its first rows.
func (db *database) stall(sql string) *engine.Rows {
	rows := db.Query(background, sql, nil)
	first, err := rows.Next(background)
	if err != nil {
		db.t.Fatalf("%s: %v", sql, err)
	}
	first.Close()
	return rows
}

func TestTheSweeperTakesOnlyWhatNobodyReads(t *testing.T) {
	config := tiny
	config.Cluster.CacheBytes = 1
	c := openTwoNodes(t, config)
	upkeep, other := c.doing("upkeep")
	c.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW v AS SELECT sum(v) AS n FROM s; COMPACT")
	for range 3 {
		c.write("s", "", ones(20)+`{"pad": "`+strings.Repeat("x", 500)+`"}`)
	}
	segments := func() []string { return c.objects("segments/1-") }
	before := segments()

	unread := other.stall("FROM s, range(1000000)")
	upkeep.rows("COMPACT")
	time.Sleep(3 * time.Second) // three rounds of the sweeper
	if now := segments(); len(now) <= len(before) || slices.ContainsFunc(before, func(name string) bool { return !slices.Contains(now, name) }) {
		t.Errorf("under a reader, the files went from %q to %q", before, now)
	}
	unread.Close()
	for deadline := time.Now().Add(time.Minute); len(segments()) != 1; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("one segment is in use, but the store has %q", segments())
		}
	}
	kept := segments()
	other.expect("SELECT n, (SELECT sum(v) FROM s) FROM v", "60 | 60")
	other.awaitRows("SELECT max(cache_bytes) FROM sys.nodes", "0")

	defer other.stall("FROM s, range(1000000)").Close()
	upkeep.expect("DELETE FROM s; PURGE s", "63")
	if left := segments(); len(left) > 1 || slices.ContainsFunc(left, func(name string) bool { return slices.Contains(kept, name) }) {
		t.Errorf("a PURGE left %q of %q", left, kept)
	}
}
