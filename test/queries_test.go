package test

import (
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

const neverEnding = "SELECT count(*) FROM range(1000000) a, range(1000000) b WHERE hash(a.range + b.range) = 1"

func TestQueriesAreListedAndCanceled(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (n BIGINT)")
	for _, sql := range []string{neverEnding, neverEnding, "INSERT INTO s " + neverEnding} { // the second time its plan is known
		ended := make(chan error)
		go func() {
			_, err := db.try(sql)
			ended <- err
		}()
		const others = " FROM sys.queries WHERE sql NOT LIKE '%sys.queries%'"
		db.awaitRows("SELECT sql"+others, sql)
		id := db.rows("SELECT id" + others)[0]
		db.rows("CANCEL QUERY " + id)
		if err := <-ended; !fault.Is(err, fault.Canceled) || !strings.Contains(err.Error(), "an administrator") {
			t.Errorf("%s gave %v", sql, err)
		}
		db.expectRefusal("CANCEL QUERY "+id, "no query "+id)
		db.expect("CANCEL QUERY IF EXISTS "+id+"; SELECT count(*), (SELECT count(*) FROM s)"+others, "0 | 0")
	}
}

func TestTheTimeLimitCountsOnlyWork(t *testing.T) {
	t.Parallel()
	const limit = 3 * time.Second
	db := open(t, engine.Config{QueryTimeout: limit})
	unread := db.Query(background, "FROM range(1000000)", nil)
	defer unread.Close()
	streamed := db.Query(background, neverEnding, nil)
	defer streamed.Close()
	db.expectRefusal(neverEnding, "its limit of 3s")
	if _, err := streamed.Next(background); err == nil || !strings.Contains(err.Error(), "its limit of 3s") {
		t.Errorf("a streamed query gave %v", err)
	}
	for rows := 0; rows < 1000000; {
		table, err := unread.Next(background)
		if table == nil {
			t.Fatalf("a result that was read late ended after %d rows: %v", rows, err)
		}
		rows += table.Len()
		table.Close()
	}
}
