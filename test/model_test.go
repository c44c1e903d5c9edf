package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
)

const (
	visitsStream = "CREATE STREAM visits (n INTEGER, site TEXT, plan TEXT, pages INTEGER, spend DOUBLE, bought BOOLEAN, ts TIMESTAMPTZ);"
	everyModel   = `CREATE OR REPLACE MODEL segments FROM visits WITH (algorithm = 'kmeans', k = 3, features = 'pages,spend', half_life = 500);
		CREATE OR REPLACE MODEL buyer FROM visits WITH (algorithm = 'hoeffding_tree', features = 'plan,pages', label = 'bought', grace_period = 20, delta = 0.1);
		CREATE OR REPLACE MODEL spender FROM visits WITH (algorithm = 'linear', features = 'plan,pages', label = 'spend', key = 'site');
		CREATE OR REPLACE MODEL chance FROM visits WITH (algorithm = 'linear', features = 'plan,pages', label = 'bought');
		CREATE OR REPLACE MODEL odd FROM visits WITH (algorithm = 'anomaly', features = 'spend', season = '1 day', time = 'ts', threshold = 1.5);
		CREATE OR REPLACE MODEL offer FROM visits WITH (algorithm = 'bandit', arm = 'plan', reward = 'bought', key = 'site')`
	predictions = `SELECT predict('segments', pages, 40), predict('buyer', 'p1', pages), predict('spender', 's0', 'p1', pages), predict('chance', 'p2', pages),
		predict('odd', pages, TIMESTAMPTZ '2026-01-01'), predict('offer', 's1') FROM range(0, 20, 3) r(pages)`
)

// knowledge is all that the models show, to the last digit, less where their rows stood in the log.
func (db *database) knowledge() (shown []string) {
	for _, sql := range []string{
		"FROM sys.models", "SELECT * EXCLUDE (commit, committed_at) FROM sys.model_history", "FROM sys.model_centres", "FROM sys.model_nodes", "FROM sys.model_weights",
		"FROM sys.model_baselines", "SELECT * EXCLUDE (row_id, commit, committed_at) FROM sys.model_anomalies", "FROM sys.model_arms", predictions,
	} {
		shown = append(shown, db.rows(sql)...)
	}
	return shown
}

func (db *database) expectKnowledge(when string, want []string) {
	db.t.Helper()
	got := db.knowledge()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			db.t.Fatalf("%s the models differ\ngot  %q\nwant %q", when, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
}

// visit numbers its rows, and leaves out a field now and then.
func visit(random *rand.Rand, n int) string {
	pages, plan := random.IntN(20), random.IntN(3)
	fields := []string{
		fmt.Sprintf(`"site": "s%d"`, random.IntN(2)), fmt.Sprintf(`"plan": "p%d"`, plan), fmt.Sprintf(`"pages": %d`, pages),
		fmt.Sprintf(`"spend": %v`, float64(3*pages)+random.NormFloat64()), fmt.Sprintf(`"bought": %t`, pages+5*plan+random.IntN(4) > 16),
		fmt.Sprintf(`"ts": "2026-01-01T%02d:00:00Z"`, random.IntN(3)),
	}
	return fmt.Sprintf(`{"n": %d, %s}`+"\n", n, strings.Join(slices.DeleteFunc(fields, func(string) bool { return random.IntN(20) == 0 }), ", "))
}

func visits(random *rand.Rand, from, count int) (rows []string) {
	for n := range count {
		rows = append(rows, visit(random, from+n))
	}
	return rows
}

// afresh is what the models know when they are given some rows in one write.
func afresh(t *testing.T, rows []string) []string {
	db := openAt(t, engine.Config{Dir: t.TempDir()})
	defer db.close()
	db.rows(visitsStream)
	db.write("visits", "", strings.Join(rows, ""))
	db.rows(everyModel)
	return db.knowledge()
}

func TestModelsAreFunctionsOfTheLiveRows(t *testing.T) { runModelTrials(t, open) }

func runModelTrials(t *testing.T, open opener) {
	for seed, config := range []engine.Config{tiny, {}} {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			db, random := open(t, config), rand.New(rand.NewPCG(uint64(seed), 9))
			db.rows(visitsStream + everyModel)
			var live []string
			for round := range 3 {
				var poisoned []int64
				for range 12 {
					rows := visits(random, len(live)+1000*round, 1+random.IntN(1<<random.IntN(8)))
					live = append(live, rows...)
					db.write("visits", "", strings.Join(rows, ""))
					switch random.IntN(6) {
					case 0, 1:
						poisoned = append(poisoned, db.write("visits", "", `{"site": "s0", "plan": "bad", "pages": 9999, "spend": -1e9, "bought": true, "ts": "2026-01-01"}`).Commit)
					case 2:
						db.rows("COMPACT")
					case 3:
						db.rows(predictions)
					}
				}
				db.rows("COMPACT")
				for _, commit := range poisoned {
					db.rows(fmt.Sprint("REVERT COMMIT ", commit))
				}
				if round == 1 {
					db.rows(`DELETE FROM visits WHERE plan = 'p2' AND site = 's1'; PURGE visits`)
					live = slices.DeleteFunc(live, func(row string) bool { return strings.Contains(row, `"s1", "plan": "p2"`) })
				}
				want := afresh(t, live)
				db.expectKnowledge("after other batches, poison and its revert", want)
				db.expectKnowledge("on the next node", want)
				if round > 0 {
					db.rows("COMPACT")
				}
				db.restart()
				db.expectKnowledge("after a restart", want)
			}
		})
	}
}

func TestModelsKeepWhatExpiredRowsTaught(t *testing.T) { runModelExpiry(t, open) }

func runModelExpiry(t *testing.T, open opener) {
	db, random := open(t, tiny), rand.New(rand.NewPCG(1, 9))
	rows := visits(random, 0, 300)
	db.rows(visitsStream + everyModel)
	for _, part := range [][]string{rows[:100], rows[100:200]} {
		db.write("visits", "", strings.Join(part, ""))
		db.write("visits", "bad", strings.Join(part, ""))
		db.rows("REVERT COMMITS WHERE tag = 'bad'")
		db.expireAll("visits")
	}
	db.write("visits", "bad", strings.Join(rows, ""))
	db.write("visits", "", strings.Join(rows[200:], ""))
	db.rows("COMPACT; REVERT COMMITS WHERE tag = 'bad'; PURGE visits")
	db.restart()
	db.rows(everyModel) // which changes nothing
	db.expectKnowledge("after expiry", afresh(t, rows))

	db.rows("DROP STREAM visits CASCADE; UNDROP STREAM visits;" + everyModel)
	db.expectKnowledge("when created after expiry", afresh(t, rows[200:]))
}

// checkpoints lists the keys of those in the catalog of a single machine, which it restarts.
func (db *database) checkpoints(t *testing.T, change *catalog.Change) (keys []string) {
	db.close()
	defer db.start()
	stored, err := catalog.OpenSQLite(background, db.config.Dir+"/catalog.db")
	if err != nil {
		t.Fatal(err)
	}
	defer stored.Close()
	if err := stored.Apply(background, change); err != nil {
		t.Fatal(err)
	}
	for record, err := range catalog.Records(background, stored, catalog.RecordsWithPrefix("model.checkpoint", "")) {
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, record.Key)
	}
	return keys
}

func TestCheckpointsAreFewAndOnlySaveTime(t *testing.T) {
	db, random := open(t, tiny), rand.New(rand.NewPCG(1, 9))
	db.rows(visitsStream + "CREATE MODEL m FROM visits WITH (algorithm = 'linear', features = 'pages', label = 'spend')")
	for i := range 30 {
		db.write("visits", "", strings.Join(visits(random, 10*i, 10), ""))
		db.rows("COMPACT")
	}
	if kept := db.checkpoints(t, &catalog.Change{}); len(kept) < 3 || len(kept) > 8 {
		t.Errorf("30 checkpoints were thinned to %q", kept)
	}
	want := db.rows("FROM sys.model_weights")
	db.checkpoints(t, &catalog.Change{DropRecords: []catalog.RecordRange{catalog.RecordsWithPrefix("model.piece", "")}})
	db.expect("FROM sys.model_weights", want...)
	db.rows("DROP MODEL m")
	if kept := db.checkpoints(t, &catalog.Change{}); len(kept) > 0 {
		t.Errorf("a dropped model left %q", kept)
	}
}

func TestAModelWithoutItsBaseSaysSo(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (n INTEGER); CREATE MODEL m FROM s WITH (algorithm = 'kmeans', k = 1, features = 'n'); INSERT INTO s VALUES (1)")
	db.expireAll("s")
	db.checkpoints(t, &catalog.Change{DropRecords: []catalog.RecordRange{catalog.RecordsWithPrefix("model.piece", "")}})
	db.expectRefusal("SELECT predict('m', 1)", "expired rows of s cannot be read")
	db.expect("SELECT name, state, rows FROM sys.models", "m | failed | NULL")
}

func TestPurgeLeavesNoTraceInCheckpoints(t *testing.T) {
	const secret = "zzSECRETzz"
	db, random := open(t, engine.Config{}), rand.New(rand.NewPCG(1, 9))
	db.rows(visitsStream + everyModel)
	db.write("visits", "", strings.Join(visits(random, 0, 50), ""))
	db.rows("INSERT INTO visits VALUES (0, $1, $1, 1, 1, true, now()); COMPACT", duck.Text(secret))
	if found := db.traces(secret); !slices.ContainsFunc(found, func(name string) bool { return strings.HasPrefix(name, "catalog") }) {
		t.Fatalf("before the purge it is only in %v", found)
	}
	db.rows("DELETE FROM visits WHERE site = $1; PURGE visits", duck.Text(secret))
	for range 2 {
		if found := db.traces(secret); len(found) > 0 {
			t.Errorf("it is still in %v", found)
		}
		db.rows("COMPACT")
		db.restart()
	}
}

func TestSubscriptionsAndAlertsFollowTheirModels(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows(`CREATE STREAM sales (size INTEGER, price DOUBLE); CREATE STREAM asked (size INTEGER); INSERT INTO asked VALUES (1), (3), (3);
		CREATE MODEL price FROM sales WITH (algorithm = 'linear', features = 'size', label = 'price');
		CREATE MODEL odd FROM sales WITH (algorithm = 'anomaly', features = 'price');
		CREATE MATERIALIZED VIEW quotes AS SELECT size, count(*) AS n, predict('price', size) AS price FROM asked GROUP BY size;
		CREATE ALERT dear WITH (key = 'size') AS FROM quotes WHERE price > 100;
		CREATE ALERT spike WITH (mode = 'event', key = 'row_id') AS FROM sys.model_anomalies WHERE model = 'odd'`)
	var followers []*follower
	for _, sql := range []string{
		"SELECT predict('price', 2)", "SELECT size, predict('price', size) FROM asked", "FROM asked WHERE predict('price', size) > 20", "FROM quotes WHERE size = 3",
		"SELECT * REPLACE (predict('price', size) AS size) FROM asked", "SELECT size FROM sales WHERE predict('odd', price) > 4",
	} {
		f := &follower{db: db, sql: sql}
		f.connect()
		defer f.subscription.Close()
		followers = append(followers, f)
	}
	step := func(sql string, incidents ...string) {
		db.rows(sql)
		for _, f := range followers {
			f.converge()
		}
		db.awaitRows("SELECT key FROM sys.incidents WHERE state = 'firing'", incidents...)
	}
	step("INSERT INTO sales SELECT i % 4, 10 * (i % 4) FROM range(40) r(i)")
	step("INSERT INTO asked VALUES (2), (3)")
	step("INSERT INTO sales VALUES (3, 1300)", "3")
	db.awaitRows("SELECT row ->> 'value' FROM sys.incident_events WHERE alert = 'spike'", "1300")
	step("REVERT COMMIT 4")
	step("CREATE OR REPLACE MODEL price FROM sales WITH (algorithm = 'linear', features = 'price', label = 'size')")
}

func TestAReadOfAModelIsOfItsOwnCommit(t *testing.T) {
	db := open(t, tiny)
	db.rows("CREATE STREAM s (n INTEGER); CREATE MODEL m FROM s WITH (algorithm = 'kmeans', k = 1, features = 'n'); INSERT INTO s VALUES (0)")
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for i := range 25 {
				sql := fmt.Sprintf("INSERT INTO s VALUES (%d)", i)
				if worker == 0 {
					sql += fmt.Sprintf("; DELETE FROM s WHERE n = %d", i/2+1)
				}
				got, err := db.try(sql + "; SELECT abs(any_value(value) - avg(n)) < 1e-9, any_value(rows) = count(*) FROM s, sys.model_centres")
				if err != nil || got[0] != "true | true" {
					t.Errorf("got %q, %v", got, err)
				}
			}
		})
	}
	workers.Wait()
}

func TestPredictTakesParametersAndFollowsEachWrite(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (k DECIMAL(4,1), x INTEGER, y DOUBLE); CREATE MODEL m FROM s WITH (algorithm = 'linear', features = 'x', label = 'y', key = 'k')")
	for i, want := range []string{"2", "3", "4"} {
		db.rows(fmt.Sprintf("INSERT INTO s VALUES (1.5, 0, %d)", 2*i+2))
		db.expect("SELECT predict('m', 1.50, 0)", want)
		if got := db.rows("SELECT predict('m', $1, $2)", duck.Text("1.5"), duck.Text("7")); got[0] != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	if types, err := db.Parameters(background, "SELECT predict('m', 1.5, $1)", []string{""}); err != nil || types[0] != "DOUBLE" {
		t.Errorf("the parameter is %q, %v", types, err)
	}
}

func TestCheckpointsAreMadeInTheBackground(t *testing.T) {
	db := open(t, tiny)
	db.rows("CREATE STREAM s (n INTEGER); CREATE MODEL m FROM s WITH (algorithm = 'kmeans', k = 1, features = 'n'); INSERT INTO s FROM range(100)")
	for patience := 50 * time.Millisecond; len(db.checkpoints(t, &catalog.Change{})) == 0; patience *= 2 {
		if time.Sleep(patience); patience > time.Minute {
			t.Fatal("there is none")
		}
	}
}

func TestASlowModelHoldsUpNothing(t *testing.T) {
	db := open(t, engine.Config{})
	var features []string
	for i := range 64 {
		features = append(features, fmt.Sprint("f", i))
	}
	// These rows take many minutes to learn.
	db.rows(fmt.Sprintf(`CREATE STREAM s (%s DOUBLE) WITH (retention = '1 second');
		CREATE MODEL m FROM s WITH (algorithm = 'kmeans', k = 100, half_life = 16, features = '%s');
		INSERT INTO s SELECT random()%s FROM range(10000)`, strings.Join(features, " DOUBLE, "), strings.Join(features, ","), strings.Repeat(", random()", 63)))
	hasty, cancel := context.WithTimeout(background, 2500*time.Millisecond) // by when their expiry has begun
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		if _, err := db.tryAs(hasty, "FROM sys.model_centres"); err == nil {
			t.Error("the model is not slow")
		}
		_, err := db.try("INSERT INTO s (f0) VALUES (2); CREATE STREAM other (n INTEGER); DELETE FROM s WHERE f0 = 2")
		db.close()
		ended <- err
	}()
	select {
	case err := <-ended:
		if db.start(); err != nil {
			t.Error(err)
		}
	case <-time.After(time.Minute):
		t.Fatal("a cancelled query, a change or closing waits for the model")
	}
}
