package test

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/dashboard"
	"github.com/freshetdb/freshet/internal/engine"
)

var newGolden = flag.Bool("golden", false, "store a directory of the present format in testdata, if there is none")

// goldenFacts is what the release that made a directory answered.
type goldenFacts struct {
	Answers map[string][]string
	Token   string
}

var goldenQueries = []string{
	"SHOW STREAMS", "SHOW TABLES", "SHOW VIEWS", "SHOW MODELS", "SHOW CREATE feed", "SHOW CREATE out", "SHOW CREATE ALERT full", "SHOW CREATE s",
	"FROM typed", "SELECT *, _id, _commit, _time, _extra FROM s ORDER BY _id", "FROM tanks ORDER BY ALL", "FROM plain", "FROM old ORDER BY ALL",
	"FROM ever ORDER BY ALL", "FROM top ORDER BY ALL", "FROM large ORDER BY ALL", "FROM hourly ORDER BY ALL", "FROM counts ORDER BY ALL",
	"SELECT commit, committed_at, kind, stream, rows, tag, live FROM sys.commits ORDER BY commit", "SELECT commit, raw, cause FROM sys.rejects ORDER BY ALL",
	"SELECT id, key, state, author, note FROM sys.incident_events ORDER BY changed_at", "SELECT name, state, rows FROM sys.sources",
	"SELECT name, state, rows FROM sys.sinks", "SELECT name, position FROM sys.topologies", "SELECT name, rows, round(accuracy, 6) FROM sys.models ORDER BY name",
	"SELECT predict('segments', 3, 40), predict('buyer', 'p1', 3), round(predict('spender', 's0', 'p1', 3), 6), predict('offer', 's1')",
}

// Every format that was ever released has a directory here, and none may be made again.
func TestGoldenDirectoriesOpen(t *testing.T) {
	newest := fmt.Sprintf("testdata/format-%d.zip", engine.FormatVersion)
	if _, err := os.Stat(newest); err != nil && *newGolden {
		storeGolden(t, newest)
	} else if err != nil {
		t.Fatalf("%v: run this test with -golden", err)
	}
	paths, _ := filepath.Glob("testdata/format-*.zip")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { openGolden(t, path) })
	}
}

func openGolden(t *testing.T, path string) {
	root := unzip(t, path)
	var facts goldenFacts
	if encoded, err := os.ReadFile(filepath.Join(root, "facts.json")); err != nil || json.Unmarshal(encoded, &facts) != nil || len(facts.Answers) == 0 {
		t.Fatalf("the facts cannot be read: %v", err)
	}
	db := openAt(t, engine.Config{Dir: filepath.Join(root, "data"), AllowDir: filepath.Join(root, "files"), Files: brisk})
	defer db.close()
	for _, step := range []func(){func() {}, func() { db.rows("COMPACT") }, db.restart} {
		step()
		for query, rows := range facts.Answers {
			db.expect(query, rows...)
		}
	}
	db.expectSound()

	signed, release, err := db.SignIn(background, facts.Token)
	db.check(err)
	defer release()
	if _, err := db.tryAs(signed, "COMPACT"); err == nil {
		t.Error("the token has lost its role")
	}
	_, err = db.Dashboard(background, "board")
	db.check(err)
	(&watched{t: t, dir: db.config.AllowDir}).append("a.log", `{"n": 3}`+"\n")
	db.rows("ALTER SOURCE feed RESUME; ALTER SINK out RESUME; INSERT INTO old VALUES ('k0', 1000, '2026-01-01'); REVERT COMMITS WHERE tag = 'late'")
	db.awaitRows("SELECT (SELECT list(n ORDER BY n) FROM lines), (SELECT rows FROM sys.sinks)", "[1,2,3] | 3")
	db.expect("SELECT n, total FROM ever WHERE k = 'k0'", "36 | 2684")
	db.expectTally()
	db.expectSound()
}

func unzip(t *testing.T, path string) string {
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}

// storeGolden makes a directory with every kind of object, in segments and inline, and with views and models whose rows have expired.
func storeGolden(t *testing.T, path string) {
	root, config := t.TempDir(), tiny
	config.Dir, config.AllowDir, config.Files = filepath.Join(root, "data"), filepath.Join(root, "files"), brisk
	db := openAt(t, config)
	db.check(os.Mkdir(config.AllowDir, 0o700))
	db.rows(visitsStream + everyModel + `;
		CREATE STREAM typed (a BOOLEAN, b TINYINT, c UBIGINT, d HUGEINT, e FLOAT, f DOUBLE, g DECIMAL(30,4), h TEXT, i BLOB, j UUID, k DATE, l TIME,
			m TIMESTAMP, n TIMESTAMPTZ, o JSON, p INTEGER[][]);
		CREATE STREAM old (k TEXT, v INTEGER, ts TIMESTAMP);
		CREATE MATERIALIZED VIEW ever AS SELECT k, count(*) AS n, sum(v) AS total, avg(v) AS mean, round(stddev(v), 6) AS spread, max(ts) AS last,
			count(DISTINCT v % 7) AS kinds, median(v) AS middle, arg_max(v, ts) AS latest, approx_count_distinct(v) AS about FROM old GROUP BY k;
		CREATE MATERIALIZED VIEW top AS SELECT k, v FROM old QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC) <= 2;
		CREATE MATERIALIZED VIEW large AS SELECT v FROM old WHERE v > 95;
		CREATE MATERIALIZED VIEW hourly AS SELECT window_start, count(*) AS n FROM HOP(old, ts, INTERVAL '30 minutes', INTERVAL '1 hour') GROUP BY ALL;
		INSERT INTO old SELECT 'k' || i % 3, i, TIMESTAMP '2026-01-01' + to_minutes(i) FROM range(100) r(i)`)
	db.write("visits", "", strings.Join(visits(rand.New(rand.NewPCG(1, 1)), 0, 200), ""))
	db.expireAll("old")
	db.expireAll("visits")
	const typedRow = `INSERT INTO typed VALUES (true, -1, 18446744073709551615, -170141183460469231731687303715884105727, 1.5, 'NaN', 12345678901234567890.1234, 'é',
		'\x00'::BLOB, '00000000-0000-0000-0000-000000000001', '2026-01-02', '03:04:05.6', '2026-01-02 03:04:05', '2026-01-02 03:04:05+01', '{"a":1}', [[1, NULL], []]);`
	db.rows(typedRow + `INSERT INTO old VALUES ('k0', 1, '2026-01-01');
		CREATE STREAM s (v SMALLINT, note TEXT) WITH (dedup_key = 'note'); CREATE VIEW plain AS SELECT count(*) FROM s;
		CREATE TABLE tanks (tank TEXT PRIMARY KEY, level INTEGER); INSERT INTO tanks VALUES ('a', 95), ('b', 1), ('c', 2); DELETE FROM tanks WHERE tank = 'c';
		CREATE ALERT full WITH (key = 'tank') AS FROM tanks WHERE level > 90;
		CREATE STREAM words (word TEXT); CREATE STREAM counts (word TEXT, n INTEGER); INSERT INTO words VALUES ('a'), ('b'), ('a');
		CREATE STREAM lines (n BIGINT); CREATE SOURCE feed INTO lines WITH (connector = 'file', path = '*.log', format = 'json');
		CREATE SINK out FROM lines WITH (connector = 'file', path = 'out', every = '10 milliseconds')`)
	(&watched{t: t, dir: config.AllowDir}).append("a.log", `{"n": 1}`+"\n"+`{"n": 2}`+"\n")
	db.awaitRows("SELECT (SELECT state FROM sys.incidents), (SELECT rows FROM sys.sinks)", "firing | 2")
	db.tally()
	db.write("words", "late", `{"word": "a"}`)
	db.tally()
	db.write("s", "", `{"v": 1, "note": "purged"} {"v": 70000, "note": "retried"} {"v": 4, "note": "deleted"} {"v": 5, "unit": "m"}`)
	db.rows(`DELETE FROM s WHERE v = 1; PURGE s; COMPACT; ALTER STREAM s ALTER v TYPE INTEGER; RETRY REJECTS FROM s;
		ALTER STREAM s RENAME COLUMN v TO n; ALTER STREAM s ADD COLUMN unit TEXT; DELETE FROM s WHERE n = 4;
		ACKNOWLEDGE ALERT 1 WITH (note = 'mine'); ALTER SOURCE feed PAUSE; ALTER SINK out PAUSE;` + typedRow)
	db.write("s", "bad", `{"n": 6}`)
	db.rows("REVERT COMMITS WHERE tag = 'bad'")
	_, err := db.PutDashboard(background, "board", dashboard.Dashboard{Panels: []dashboard.Panel{{Title: "One", Kind: "number", SQL: "SELECT 1"}}})
	db.check(err)
	_, err = db.Write(background, engine.Write{Stream: "s", IdempotencyKey: "once", Body: strings.NewReader(`{"n": 2, "note": "é", "more": [1]} {"n": "many"}`)})
	db.check(err)

	facts := goldenFacts{Answers: map[string][]string{}, Token: db.rows("CREATE TOKEN viewer WITH (role = 'read')")[0]}
	for _, query := range goldenQueries {
		facts.Answers[query] = db.rows(query)
	}
	db.close()
	encoded, _ := json.MarshalIndent(facts, "", " ")
	db.check(os.WriteFile(filepath.Join(root, "facts.json"), encoded, 0o600))
	db.check(zipUp(os.DirFS(root), path))
}

func zipUp(files fs.FS, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close(), out.Close())
}
