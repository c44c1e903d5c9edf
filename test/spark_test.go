//go:build full

package test

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/pgcatalog"
	"github.com/freshetdb/freshet/test/objects"
)

// sparkViews have every kind of fold and of input.
var sparkViews = [][2]string{
	{"pages", `SELECT page, date_trunc('hour', ts) AS hour, count(*) AS n, round(avg(ms), 6) AS ms, round(stddev(ms), 6) AS spread, count(DISTINCT visitor) AS visitors,
		approx_count_distinct(visitor, 0.01) AS sketched, sum(visitor::HUGEINT) AS wide, max(note) AS note FROM clicks GROUP BY ALL`},
	{"latest", `SELECT page, ts, visitor FROM recent QUALIFY row_number() OVER (PARTITION BY page ORDER BY ts DESC) <= 2`},
	{"failing", `SELECT _id AS id, code::INTEGER AS code, timezone(zone, ts) AS local, '''; ${env:HOME} $(id) \' AS "a'b` + "`" + `" FROM clicks WHERE visitor < 90`},
	{"bought", `SELECT c.page, count(*) AS n, sum(o.cents) AS cents FROM clicks c JOIN orders o
		ON o.visitor = c.visitor AND o.ts BETWEEN c.ts AND c.ts + INTERVAL '20 minutes' GROUP BY ALL`},
	{"owned", `SELECT owner, sum(ms * weight)::BIGINT AS load FROM clicks JOIN owners USING (page) GROUP BY ALL`},
}

func TestSpark(t *testing.T) {
	s := openSparkTrial(t)
	s.onBoth(`CREATE STREAM clicks (ts TIMESTAMPTZ, page TEXT, who INTEGER, ms DOUBLE, code TEXT, zone TEXT);` + clicks(0, 1000) + ";" + clicks(1000, 1005) + ";" +
		clicks(1005, 2000) + `; ALTER STREAM clicks RENAME COLUMN who TO visitor;` + clicks(2000, 3000) + `; ALTER STREAM clicks ADD COLUMN note TEXT;
		INSERT INTO clicks VALUES ('2026-01-01 00:10Z', 'page1', 7, 1, '1', 'UTC', 'late'); DELETE FROM clicks WHERE visitor = 5;
		CREATE STREAM orders (ts TIMESTAMPTZ, visitor INTEGER, cents INTEGER);
		INSERT INTO orders SELECT TIMESTAMPTZ '2026-01-01 00:00Z' + to_seconds(i * 40), i % 101, i FROM range(500) t(i);
		CREATE TABLE owners (page TEXT PRIMARY KEY, owner TEXT, weight INTEGER);
		INSERT INTO owners SELECT 'page' || i, 'team' || i % 3, 7 * i FROM range(12) t(i); DELETE FROM owners WHERE page = 'page4';
		CREATE VIEW recent AS SELECT * FROM clicks WHERE ts >= '2026-01-01 01:00Z'`)
	s.step("views equal those built locally", s.build)
	s.step("a rebuild", s.rebuild)
	s.step("verify", s.verify)
	s.step("queries", s.query)
	s.step("queries that stay on the node", s.stay)
	s.step("two attempts at once", s.speculate)
	s.step("cancelling", s.cancel)
	s.step("a worker is killed", s.killWorker)
	s.step("tasks fail", s.fail)
	s.step("no task finishes", s.stall)
	s.step("Spark is away", s.away)
	s.step("nothing is left or told", s.leftovers)
}

func (s *sparkTrial) build() {
	for _, v := range sparkViews {
		s.expectOnSpark(func() { s.onBoth("CREATE MATERIALIZED VIEW " + v[0] + " AS " + v[1]) })
		if s.tasksOf(func() { s.expectSame("FROM " + v[0] + " ORDER BY ALL"); s.expectSame("FROM " + v[0] + " ORDER BY ALL") }) > 0 {
			s.t.Errorf("%s was folded again for a read", v[0])
		}
		s.expectPlace("MATERIALIZED VIEW "+v[0], "build | on Spark at "+s.spark.Address)
	}
	s.expectPlace("MATERIALIZED VIEW owned", "new rows meet the table owners")
	s.expectSame(`SELECT "view", count(*) FROM sys.rejects GROUP BY ALL`)
	s.onBoth("DROP VIEW latest; DROP VIEW failing; DROP VIEW bought")
}

func (s *sparkTrial) rebuild() {
	s.expectOnSpark(func() {
		s.onBoth("UPDATE owners SET weight = 14 WHERE page = 'page1'")
		s.expectSame("FROM owned ORDER BY ALL")
	})
	s.onBoth("INSERT INTO owners SELECT 'other' || i, 'nobody', 0 FROM range(1000) t(i)")
	s.expectPlace("MATERIALIZED VIEW owned", "build | on this node, because each task would have to read the table owners")
	s.onBoth("DROP VIEW owned")
	before := len(s.noted("ended"))
	s.expectOnSpark(func() {
		s.onBoth("DELETE FROM clicks WHERE visitor = 6")
		s.await("a node rebuilds with no reader", func() bool { return len(s.noted("ended")) >= before+3 })
		s.expectSame("FROM pages ORDER BY ALL")
	})
}

func (s *sparkTrial) verify() {
	s.expectOnSpark(func() {
		if rows := s.rows("VERIFY pages"); len(rows) != 2 || !strings.Contains(rows[0], "| true |") || rows[1] != "pages | recompute | true | it equals its query, as run on Spark" {
			s.t.Fatalf("%q", rows)
		}
	})
	i := slices.IndexFunc(s.objects("segments/"), regexp.MustCompile(`^1-`).MatchString)
	name := s.catalog.Name + "/segments/" + s.objects("segments/")[i]
	copyObject := func(from, to string) {
		_, err := s.store.Client.CopyObject(background, minio.CopyDestOptions{Bucket: objects.Bucket, Object: to}, minio.CopySrcOptions{Bucket: objects.Bucket, Object: from})
		if err != nil {
			s.t.Fatal(err)
		}
	}
	copyObject(name, "spare")
	copyObject("ready", name)
	s.expectOnSpark(func() {
		if rows := s.rows("VERIFY clicks"); len(rows) != 1 || !strings.Contains(rows[0], "does not match its checksum") {
			s.t.Fatalf("%q", rows)
		}
	})
	copyObject("spare", name)

	s.close()
	s.catalog.Exec(`UPDATE freshet.partials SET contents = jsonb_set(contents::JSONB, '{rows}', '0') WHERE contents::JSONB #> '{inputs,0,ids,from}' = '0'`)
	s.start()
	s.expectOnSpark(func() {
		if rows := s.rows("VERIFY pages"); !strings.Contains(rows[1], "rows differ from what the log gives") {
			s.t.Fatalf("of a view that has lost a stripe: %q", rows)
		}
	})
}

func (s *sparkTrial) query() {
	const top = "SELECT page, count(*), round(avg(ms), 6) FROM clicks GROUP BY ALL ORDER BY 3 DESC LIMIT 5"
	whole := s.tasksOf(func() { s.expectSame(top) })
	pruned := s.tasksOf(func() {
		s.expectSame("SELECT count(*), max(ms) FROM recent WHERE ts > '2026-01-01 05:00Z'")
	})
	if pruned == 0 || pruned >= whole {
		s.t.Errorf("%d tasks for all the rows, and %d for the last hour", whole, pruned)
	}
	s.expectOnSpark(func() {
		var answers []string
		for _, db := range []*database{s.database, s.local} {
			result, err := db.Exec(pgcatalog.WithSession(background, &postgresSession), engine.Request{SQL: "SELECT max(ms), max(page), count(*) FROM public.clicks"})
			if err != nil {
				s.t.Fatal(err)
			}
			answers = append(answers, fmt.Sprint(result.Table.Columns(), spell(result.Table)))
			result.Close()
		}
		if answers[0] != answers[1] {
			s.t.Errorf("for a Postgres client: %q", answers)
		}
	})
	s.expectOnSpark(func() { s.expectRefusal("SELECT sum(code::INTEGER) FROM clicks", "n/a") })
	s.expectOnSpark(func() {
		s.expectRefusal("SELECT sum(170141183460469231731687303715884105727 - visitor) FROM clicks", "Overflow")
	})
}

func (s *sparkTrial) stay() {
	tasks := s.tasksOf(func() {
		for sql, why := range map[string]string{
			"SELECT ts FROM clicks WHERE visitor = 9 ORDER BY ts":            "it does not aggregate or rank its rows",
			"SELECT count(*) FROM clicks AT (VERSION => 3)":                  "it reads the past",
			"SELECT count(*) FROM clicks WHERE ts < now() + INTERVAL 9 YEAR": "clicks is read again, because",
			"SELECT count(*) FROM clicks WHERE ts < '2020-01-01 00:00Z'":     "it reads 0 B of segments",
		} {
			s.expectPlace(sql, "run | on this node, because "+why)
			s.expectSame(sql)
		}
		const counted = "SELECT count(*) FROM clicks WHERE visitor = $1"
		if got, want := s.rows(counted, duck.Text("9")), s.local.rows(counted, duck.Text("9")); !slices.Equal(got, want) {
			s.t.Errorf("with a parameter: %q, want %q", got, want)
		}
	})
	if tasks > 0 {
		s.t.Errorf("%d tasks ran", tasks)
	}
}

func sumsBy(name string, modulus int) string {
	return fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT visitor %% %d AS k, count(*) AS n, round(sum(ms), 4) AS ms FROM clicks GROUP BY ALL", name, modulus)
}

func (s *sparkTrial) speculate() {
	s.set("doubled")
	s.expectOnSpark(func() { s.onBoth(sumsBy("twice", 2)) })
	s.expectSame("FROM twice ORDER BY ALL")
}

// begin starts a build on the first node, and returns when one task has finished and each worker is held in another.
func (s *sparkTrial) begin(ctx context.Context, name string, modulus int) (release func(), ended <-chan error) {
	release = s.set("held")
	before, result := len(s.noted("attempts")), make(chan error, 1)
	go func() {
		done, err := s.nodes[0].Exec(ctx, engine.Request{SQL: sumsBy(name, modulus)})
		if result <- err; err == nil {
			done.Close()
		}
	}()
	s.await("sys.views shows a part as built", func() bool {
		return slices.Equal(s.rows("SELECT state, on_spark, progress BETWEEN 0.1 AND 0.5 FROM sys.views WHERE name = '"+name+"'"), []string{"building | true | true"})
	})
	s.await("both workers are in a task", func() bool { return len(s.noted("attempts")) == before+3 })
	return release, result
}

func (s *sparkTrial) cancel() {
	s.onBoth("DROP VIEW pages; DROP VIEW twice; INSERT INTO clicks FROM clicks WHERE _id < 2000")
	ctx, cancel := context.WithCancel(background)
	defer cancel()
	release, ended := s.begin(ctx, "cancelled", 3)
	attempts := s.noted("attempts")
	if cancel(); <-ended == nil {
		s.t.Fatal("the view was built")
	}
	release()
	// A later job runs only after any task that is still waiting.
	if _, err := s.spark.Query(background, "SELECT count(*) FROM range(0, 4, 1, 4)"); err != nil {
		s.t.Fatal(err)
	}
	s.await("the held tasks end", func() bool { return len(s.noted("ended")) == len(s.noted("attempts")) })
	if later := s.noted("attempts")[len(attempts):]; len(later) > 0 {
		s.t.Errorf("%d tasks began after the cancellation", len(later))
	}
	s.expect("SELECT name FROM sys.views WHERE materialized")
}

func (s *sparkTrial) killWorker() {
	before := len(s.noted("attempts"))
	s.expectOnSpark(func() {
		release, ended := s.begin(background, "survivor", 4)
		s.spark.KillWorker(0)
		if release(); <-ended != nil {
			s.t.Fatal("the view was not built")
		}
	})
	attempts := slices.Sorted(slices.Values(s.noted("attempts")[before:]))
	if all := len(attempts); len(slices.Compact(attempts)) == all {
		s.t.Error("no task was tried again")
	}
	s.local.rows(sumsBy("survivor", 4))
	s.expectSame("FROM survivor ORDER BY ALL")
}

// expectFallBack builds a view that Spark cannot.
func (s *sparkTrial) expectFallBack(name string, modulus int, why string) {
	s.onBoth(sumsBy(name, modulus))
	s.expectSame("FROM " + name + " ORDER BY ALL")
	if said := strings.Join(s.places("MATERIALIZED VIEW "+name), "\n"); !regexp.MustCompile(`build \| on this node, because ` + why).MatchString(said) {
		s.t.Errorf("EXPLAIN lacks %q:\n%s", why, said)
	}
}

func (s *sparkTrial) fail() {
	s.set("broken")
	s.expectFallBack("unaided", 5, "a job failed on Spark.*the disk is full")
}

func (s *sparkTrial) stall() {
	s.onBoth("DROP VIEW unaided")
	s.set("held")
	s.config.Cluster.Spark.Timeout = time.Second
	s.restart()
	s.expectFallBack("impatient", 6, "a job failed on Spark.*no task has finished for 1s")
}

func (s *sparkTrial) away() {
	s.spark.KillServer()
	s.restart()
	s.expectFallBack("alone", 7, "Spark cannot be reached at "+s.spark.Address)
	s.expectSame("SELECT page, count(*) FROM clicks GROUP BY ALL ORDER BY ALL")
	s.expectSound()
}

func (s *sparkTrial) leftovers() {
	s.await("the jobs' objects are swept", func() bool { return len(s.objects("jobs/")) == 0 })
	told := regexp.MustCompile(`^\{"Release":"[^"]+","Store":"` + regexp.QuoteMeta(s.config.Cluster.Store) + `","Job":"\w+"\}$`)
	for _, line := range s.noted("attempts") {
		if ticket, _ := base64.RawURLEncoding.DecodeString(strings.Fields(line)[0]); !told.Match(ticket) {
			s.t.Fatalf("Spark was told %s", ticket)
		}
	}
}
