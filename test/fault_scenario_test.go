//go:build full

package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/engine"
)

// A step of the scenario can be run again after a failure. It changes the state to after, or else leaves it.
type faultStep struct {
	sql string
	// rows, if set, makes it a write of so many rows with the value v, to the stream that sql names.
	rows, v int
	after   string
}

const (
	faultSetUp = `CREATE STREAM s (v INTEGER); CREATE STREAM aged (v INTEGER);
		CREATE MATERIALIZED VIEW per_value AS SELECT v, count(*) AS n FROM s GROUP BY v;
		CREATE MATERIALIZED VIEW ever AS SELECT count(*) AS n FROM aged`
	// faultState is the sum of a stream, the same through its view, a table's keys, and a view of rows that expire.
	faultState = `SELECT (SELECT coalesce(sum(v), 0) FROM s), (SELECT coalesce(sum(v * n), 0) FROM per_value),
		(SELECT coalesce(sum(rows), 0) FROM sys.streams WHERE name = 't'), (FROM ever)`
	firstState = "0 | 0 | 0 | 0"
)

var faultScenario = []faultStep{
	{sql: "s", rows: 3, v: 1, after: "3 | 3 | 0 | 0"},
	{sql: "s", rows: 70, v: 10, after: "703 | 703 | 0 | 0"},
	{sql: "aged", rows: 40, v: 1, after: "703 | 703 | 0 | 40"},
	{sql: "CREATE TABLE IF NOT EXISTS t (v INTEGER PRIMARY KEY)"},
	{sql: "t", rows: 1, v: 5, after: "703 | 703 | 1 | 40"},
	{sql: "s", rows: 2, v: 1000, after: "2703 | 2703 | 1 | 40"},
	{sql: "COMPACT"},
	{sql: "REVERT COMMITS WHERE tag = '10'", after: "2003 | 2003 | 1 | 40"},
	{sql: "DELETE FROM s WHERE v = 1", after: "2000 | 2000 | 1 | 40"},
	{sql: "PURGE s"},
	{sql: "ALTER STREAM aged SET (retention = '1 hour')"},
	{sql: "COMPACT"},
	{sql: "s", rows: 1, v: 7, after: "2007 | 2007 | 1 | 40"},
}

// faultStride thins out the faults that are tried, unless `make faults` asks for all.
func faultStride() int {
	if os.Getenv("FRESHET_TEST_FAULTS") == "all" {
		return 1
	}
	return 7
}

// stateAfter is the state once so many steps are done.
func stateAfter(steps int) string {
	for _, step := range slices.Backward(faultScenario[:min(steps, len(faultScenario))]) {
		if step.after != "" {
			return step.after
		}
	}
	return firstState
}

// faultConfig dates commits a day back, so that a retention takes them at once.
func faultConfig(dir string) engine.Config {
	config := tiny
	config.Dir, config.Log.Clock = dir, func() time.Time { return time.Now().AddDate(0, 0, -1) }
	config.Views.LeafRows, config.Views.StoreRows = 48, 24
	return config
}

// newFaultDir returns a closed directory that is ready for the scenario.
func newFaultDir(t *testing.T) string {
	db := openAt(t, faultConfig(t.TempDir()))
	defer db.close()
	db.rows(faultSetUp)
	return db.config.Dir
}

func (step faultStep) run(db *database) error {
	if step.rows == 0 {
		_, err := db.try(step.sql)
		return err
	}
	body, tag := strings.Repeat(fmt.Sprintf(`{"v": %d}`+"\n", step.v), step.rows), fmt.Sprint(step.v)
	_, err := db.Write(background, engine.Write{Stream: step.sql, Tag: tag, IdempotencyKey: tag, Body: strings.NewReader(body)})
	return err
}

// expectDone wants so many steps to have been done, and the next whole or not at all.
func (db *database) expectDone(steps int) {
	db.t.Helper()
	if got := db.rows(faultState)[0]; got != stateAfter(steps) && got != stateAfter(steps+1) {
		db.t.Fatalf("after %d steps the state is %s, want %s or %s", steps, got, stateAfter(steps), stateAfter(steps+1))
	}
}

// finishScenario runs the steps from one on, and checks the end.
func (db *database) finishScenario(from int) {
	db.t.Helper()
	for i, step := range faultScenario[from:] {
		if err := step.run(db); err != nil {
			db.t.Fatalf("step %d, %s: %v", from+i, step.sql, err)
		}
	}
	db.expect(faultState, stateAfter(len(faultScenario)))
}
