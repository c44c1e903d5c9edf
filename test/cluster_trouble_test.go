//go:build full

package test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/engine"
	servers "github.com/freshetdb/freshet/test/database"
)

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// A commit that waits for a replica is made already, so to end its session loses only the answer.
func TestACommitWithoutAnAnswerIsSettled(t *testing.T) {
	c := openTwoNodesOn(t, servers.Postgres.Own(t), engine.Config{})
	c.rows("CREATE STREAM s (v INTEGER)")
	requireReplica := func(name string) {
		c.catalog.Administer("ALTER SYSTEM SET synchronous_standby_names = '" + name + "'")
		c.catalog.Administer("SELECT pg_reload_conf()")
	}
	var acknowledged atomic.Int64
	var enough atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for ; !enough.Load(); acknowledged.Add(1) {
			if _, err := c.on(0).try("INSERT INTO s VALUES (1)"); err != nil {
				t.Error(err)
			}
		}
	})
	requireReplica("absent")
	const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query = 'COMMIT'"
	c.catalog.Await("SELECT count(*)"+waiting, "1")
	before, first := acknowledged.Load(), c.catalog.Query("SELECT pid"+waiting)
	c.catalog.Exec("SELECT pg_terminate_backend(" + first + ")")
	c.catalog.Await("SELECT count(*)"+waiting+" AND pid <> "+first, "1")
	if acknowledged.Load() != before {
		t.Error("a write was acknowledged that no replica has")
	}
	enough.Store(true)
	requireReplica("")
	writer.Wait()
	c.on(1).expect("SELECT count(*) FROM s", strconv.FormatInt(acknowledged.Load(), 10))
}

func TestTheFilesOfFailedChangesAreSwept(t *testing.T) {
	c := openTwoNodes(t, tiny)
	large := `{"pad": "` + strings.Repeat("x", 500) + `"}`
	c.rows("CREATE STREAM s (v INTEGER)")
	c.write("s", "", large)
	c.write("s", "", large)
	c.catalog.Exec(`CREATE FUNCTION die() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';
		CREATE TRIGGER die BEFORE INSERT ON freshet.segments FOR EACH ROW WHEN (NEW.stream = 1) EXECUTE FUNCTION die()`)
	_, written := c.Write(background, engine.Write{Stream: "s", Body: strings.NewReader(large)})
	_, compacted := c.try("COMPACT")
	for _, err := range []error{written, compacted} {
		if !mentions(err, "cannot be reached") || errors.Is(err, catalog.ErrUnknown) {
			t.Errorf("a change that was not made gave %v", err)
		}
	}
	await(t, "only the two committed segments are left", func() bool { return len(c.objects("segments/1-")) == 2 })
	c.expect("SELECT count(_extra) FROM s", "2")
	c.expectSound()
}

func TestAForgottenTurnEnds(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	shared, err := catalog.OpenPostgres(background, c.catalog.URL, "forgetful")
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	turn, err := shared.Begin(background, catalog.Position{}, 100*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	defer turn.End()
	c.rows("CREATE STREAM s (v INTEGER)")
}

func TestAPurgeOutwaitsOtherTransactions(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	c.rows("CREATE STREAM s (v TEXT)")
	for _, hindrance := range []string{"LOCK freshet.journal IN ACCESS SHARE MODE", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1"} {
		c.rows("INSERT INTO s VALUES ('needle')")
		other := c.catalog.Begin(hindrance)
		var purging sync.WaitGroup
		purging.Go(func() {
			if _, err := c.on(0).try("DELETE FROM s; PURGE s"); err != nil {
				t.Error(err)
			}
		})
		c.catalog.Await("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^VACUUM|^SELECT EXISTS'", "1")
		ctx, cancel := context.WithTimeout(background, 20*time.Second)
		if _, err := c.on(1).tryAs(ctx, "FROM s"); err != nil {
			t.Errorf("beside a PURGE that waits for %s: %v", hindrance, err)
		}
		cancel()
		if err := other.Rollback(); err != nil {
			t.Fatal(err)
		}
		purging.Wait()
		c.catalog.Exec(`SET ROLE owner; CHECKPOINT; DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM unnest('{freshet.journal,freshet.inline}'::REGCLASS[]) t
			WHERE position('needle' IN pg_read_binary_file(pg_relation_filepath(t))) > 0); END $$`)
	}
}

func TestNodesThatCannotTakePartRefuseRequests(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	c.rows("CREATE STREAM s (v INTEGER)")
	refuses := func(cause string) func() bool {
		return func() bool {
			_, err := c.on(0).try("FROM s")
			return mentions(err, cause)
		}
	}
	c.catalog.Exec("UPDATE freshet.nodes SET id = 'successor' WHERE name = 'node0'")
	await(t, "a node whose name was taken refuses", refuses("took the name"))
	c.on(1).awaitRows("SELECT name FROM sys.nodes WHERE jobs = 'upkeep'", "node1")
	c.catalog.Exec("DELETE FROM freshet.nodes WHERE id = 'successor'")
	await(t, "it is back", func() bool { return c.nodes[0].Ready(background) == nil })

	c.catalog.Exec("UPDATE freshet.head SET version = version - 1000")
	await(t, "a node that is ahead of the catalog refuses", refuses("has lost changes"))
	c.catalog.Exec("UPDATE freshet.head SET version = version + 2000; DELETE FROM freshet.journal")
	if !refuses("has lost changes")() {
		t.Error("it went on once the catalog had passed it")
	}
	c.restart()
	c.expect("FROM s")
}

func TestANodeRefusesWhatIsNotItsCluster(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	for _, mistake := range []struct{ catalog, store, want string }{
		{"", "-misspelt", "does not belong"},
		{"?search_path=misspelt", "", "belongs to another"},
		{"?default_transaction_read_only=on", "", "read only connection"},
	} {
		config := c.config
		config.Dir = t.TempDir()
		config.Cluster.Catalog += mistake.catalog
		config.Cluster.Store += mistake.store
		if _, err := engine.Open(background, config); !mentions(err, mistake.want) {
			t.Errorf("%+v gave %v", mistake, err)
		}
	}
}

// A plan that was made while they were empty would go on scanning them when they are large.
func TestRequestsFindEntriesAndKeysByIndex(t *testing.T) {
	c := openTwoNodes(t, engine.Config{})
	c.rows("CREATE STREAM s (v INTEGER)")
	c.catalog.Exec("ANALYZE freshet.journal, freshet.keys")
	for i := range 20 {
		if _, err := c.Write(background, engine.Write{Stream: "s", IdempotencyKey: strconv.Itoa(i), Body: strings.NewReader(ones(1))}); err != nil {
			t.Fatal(err)
		}
	}
	c.close()
	// Building an index counts as a scan.
	c.catalog.Await("SELECT count(*) FROM pg_stat_user_tables WHERE relname IN ('journal', 'keys') AND idx_scan >= 20 AND seq_scan <= 2", "2")
}
