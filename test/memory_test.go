package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/model"
)

func TestModelsPastTheirMemoryKnowTheSameAndAllowNoMore(t *testing.T) {
	create := func(n int) string {
		return fmt.Sprintf("CREATE MODEL m%d FROM s WITH (algorithm = 'kmeans', k = 2, features = 'x', key = 'sensor')", n)
	}
	roomy, cramped := open(t, engine.Config{}), open(t, engine.Config{Models: model.Tuning{MemoryBytes: 512 << 10, CheckpointRows: 1000}})
	for _, sql := range []string{
		"CREATE STREAM s (sensor TEXT, x DOUBLE)", create(1), create(2), create(3),
		"INSERT INTO s SELECT range % 1500, range % 7 FROM range(3000)", "INSERT INTO s SELECT range, range % 11 FROM range(500)", "DELETE FROM s WHERE x = 9",
	} {
		roomy.rows(sql)
		cramped.rows(sql)
		for _, read := range []string{"FROM sys.models", "SELECT sum(hash(c)) FROM sys.model_centres c"} {
			cramped.expect(read, roomy.rows(read)...)
		}
	}
	cramped.expect("SELECT min(bytes) > 256 * 1024 FROM sys.models", "true")
	roomy.rows(create(4))
	if _, err := cramped.try(create(4)); !fault.Is(err, fault.TooLarge) || !strings.Contains(fault.From(err).Hint, "--memory") {
		t.Errorf("got %v", err)
	}
	cramped.rows("DROP MODEL m1; DROP MODEL m2; DROP MODEL m3;" + create(4))
}

func TestSourcesTakeTurnsInTheirMemoryAndLoseNothing(t *testing.T) {
	dir := t.TempDir()
	db := open(t, engine.Config{AllowDir: dir, MemoryBytes: 64 << 20}) // which has room for one at a time
	db.rows("CREATE STREAM lines (note TEXT)")
	for n := range 5 {
		db.rows(fmt.Sprintf("CREATE SOURCE feed%d INTO lines WITH (connector = 'file', path = '*.json', every = '5 milliseconds')", n))
	}
	line := `{"note":"` + strings.Repeat("x", 1000) + `"}` + "\n"
	if err := os.WriteFile(filepath.Join(dir, "rows.json"), []byte(strings.Repeat(line, 2000)), 0o600); err != nil {
		t.Fatal(err)
	}
	db.awaitRows("SELECT count(*) FROM lines", "10000")
}

func TestALongValuesListIsOneWriteInItsOrder(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (n INT, seen TIMESTAMPTZ); CREATE TABLE t (k INT PRIMARY KEY, n INT)")
	list := func(row string) string {
		rows := make([]string, 1500)
		for n := range rows {
			rows[n] = strings.ReplaceAll(row, "#", fmt.Sprint(n))
		}
		return " VALUES " + strings.Join(rows, ", ")
	}
	db.expect("INSERT INTO s"+list("(#, NULL)"), "1 | 1500")
	db.expect("SELECT count(*) FROM (SELECT n + 1 = row_number() OVER (ORDER BY _id) AS placed FROM s) WHERE placed", "1500")
	if _, err := db.try("INSERT INTO s" + list("(#, NULL)") + ", ('x', NULL)"); err == nil || !strings.Contains(err.Error(), "row 1501") {
		t.Errorf("got %v", err)
	}
	db.expect("INSERT INTO s"+list("(#, NULL)")+" LIMIT 2", "2 | 2")
	db.expect("INSERT INTO s SELECT max(col0), NULL FROM ("+list("(#, NULL)")+")", "3 | 1")
	db.rows("INSERT INTO s" + list("(#, now())"))
	db.expect("SELECT count(DISTINCT seen), count(*) FROM s", "1 | 3003")

	db.rows("INSERT INTO t"+list("(#, $1)")+", (-1, $2)", duck.Text("5"), duck.Text("7"))
	db.rows("INSERT INTO t" + list("(#, 1)") + " ON CONFLICT (k) DO UPDATE SET n = t.n + excluded.n")
	db.expect("SELECT n, count(*) FROM t GROUP BY n ORDER BY n", "6 | 1500", "7 | 1")
}

func TestAStatementTooLongForTheMemoryIsRefused(t *testing.T) {
	db := open(t, engine.Config{MemoryBytes: 64 << 20})
	db.rows("CREATE STREAM s (n INT)")
	values := "INSERT INTO s VALUES (0)" + strings.Repeat(", (1)", 4000)
	for _, sql := range []string{values + ", (len('a'))", values + " LIMIT 5", "SELECT 1 IN (0" + strings.Repeat(", 1", 8000) + ")"} {
		if _, err := db.try(sql); !fault.Is(err, fault.TooLarge) || !strings.Contains(fault.From(err).Hint, "--memory") {
			t.Errorf("%.30s gave %v", sql, err)
		}
	}
	db.expect(values, "1 | 4001")
}
