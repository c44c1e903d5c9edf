package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/view"
)

// changes is a preview's listing, as "name removed added changed".
func (db *database) changes(revert string) (listed []string, fingerprint string) {
	db.t.Helper()
	for _, row := range db.rows("PREVIEW " + revert) {
		values := strings.Split(row, " | ")
		listed, fingerprint = append(listed, values[0]+" "+strings.Join(values[3:6], " ")), values[8]
	}
	return listed, fingerprint
}

func TestPreviewIgnoresRounding(t *testing.T) {
	db := open(t, tiny)
	db.rows(`CREATE STREAM s (k INTEGER, x DOUBLE);
		CREATE MATERIALIZED VIEW sums AS SELECT k, sum(x) AS total, stddev(x) AS spread, approx_quantile(x, 0.5) AS middle FROM s GROUP BY k;
		CREATE MATERIALIZED VIEW balances AS SELECT k, sum(x) - avg(x) * count(*) AS nought FROM s GROUP BY k;
		CREATE MATERIALIZED VIEW unkeyed AS SELECT total FROM sums;
		CREATE VIEW relabelled AS SELECT 'k' || k AS label, total FROM sums`)
	for commit := range 40 {
		db.rows(fmt.Sprintf("INSERT INTO s SELECT range %% 20, 1000 / (range + %d.7) FROM range(60)", commit))
		if commit == 20 {
			db.rows("INSERT INTO s VALUES (99, 0.5)")
		}
		db.rows("FROM sums; FROM balances")
	}
	db.rows("COMPACT")
	got, _ := db.changes("REVERT COMMIT 22")
	if want := []string{"s 1 0 0", "balances 1 0 0", "relabelled 1 0 0", "sums 1 0 0", "unkeyed 1 0 0"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestPreviewLeavesNoTrace(t *testing.T) {
	// With so little memory, what the preview folds goes to files.
	db := open(t, engine.Config{Views: view.Tuning{MemoryBytes: 1 << 20}})
	db.rows(`CREATE STREAM s (k BIGINT); CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
		INSERT INTO s FROM range(100000); INSERT INTO s VALUES (7), (-1); COMPACT`)
	state := func() []string {
		files, _ := filepath.Glob(strings.NewReplacer("[", `\[`, "?", `\?`).Replace(db.config.Dir) + "/partials/*")
		return slices.Concat(files, db.rows("SELECT partials, bytes FROM sys.views"), db.rows("SELECT count(*) FROM sys.commits"))
	}
	db.restart()
	before := state()
	if len(before) < 3 {
		t.Fatalf("no partial is stored: %q", before)
	}
	db.expect("PREVIEW REVERT COMMIT 2 FOR counts", "-1 | -1 | 1", "-1 | 7 | 2", "1 | 7 | 1")
	db.rows("PURGE s") // it waits until unused files are gone
	if after := state(); !slices.Equal(before, after) {
		t.Fatalf("before: %q\nafter: %q", before, after)
	}
	db.expect("SELECT n FROM counts WHERE k = 7", "2")
	db.expectSound()
}

func TestRevertAsPreviewed(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (v INTEGER)")
	db.write("s", "bad", `{"v":1}`)
	db.write("s", "bad", `{"v":2}`)
	const revert = "REVERT COMMITS WHERE tag = 'bad'"
	for _, meanwhile := range []func(){
		func() { db.write("s", "bad", `{"v":3}`) },
		func() { db.rows("REVERT COMMIT 1") },
		func() { db.rows("REVERT COMMIT 4") },
		func() { db.rows("DELETE FROM s WHERE v = 2") },
	} {
		_, fingerprint := db.changes(revert)
		meanwhile()
		if _, err := db.try(revert + " EXPECT '" + fingerprint + "'"); !fault.Is(err, fault.Conflict) {
			t.Fatalf("a revert that differs from its preview gave %v", err)
		}
	}
	_, fingerprint := db.changes(revert)
	db.write("s", "good", `{"v":4}`)
	db.expect(revert+" EXPECT '"+fingerprint+"'; FROM s", "4")
}

func TestPreviewWhileWriting(t *testing.T) {
	db := open(t, tiny)
	db.rows(`CREATE STREAM s (k INTEGER); CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
		INSERT INTO s VALUES (1), (1), (2); INSERT INTO s VALUES (1), (3)`)
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 60 && err == nil; i++ {
			_, err = db.try([]string{"INSERT INTO s FROM range(10, 15)", "FROM counts", "INSERT INTO s VALUES (9)", "COMPACT"}[i%4])
		}
		written <- err
	}()
	for len(written) == 0 {
		db.expect("PREVIEW REVERT COMMIT 2 FOR counts", "-1 | 1 | 3", "1 | 1 | 2", "-1 | 3 | 1")
	}
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	db.expectSound()
}

func TestPreviewIsDescribedWithoutItsRevert(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (k TEXT); CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k")
	columns, err := db.Columns(background, "PREVIEW REVERT COMMITS WHERE tag = $1 EXPECT 'another' FOR counts", []string{"TEXT"})
	var got []string
	for _, column := range columns {
		got = append(got, column.Name+" "+column.Type)
	}
	if want := []string{"_diff BIGINT", "k VARCHAR", "n BIGINT"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}
