package duck

import (
	"strings"
	"testing"
)

func TestQueriesGoOnAfterAFatalError(t *testing.T) {
	db, err := start(Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()

	// To DuckDB, a failed commit that cannot be undone is fatal.
	err = db.With(false, func(c Conn) error {
		return c.exec("SET debug_force_commit_failure = true; SET debug_force_commit_revert_failure = true; CREATE TABLE doomed AS SELECT 1")
	})
	if err == nil || !strings.Contains(err.Error(), "Forced commit failure") {
		t.Fatalf("the commit gives %v", err)
	}
	if count, err := db.Count(t.Context(), "FROM range(3)"); count != 3 {
		t.Errorf("the next query counts %d, %v", count, err)
	}
}
