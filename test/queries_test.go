package test

import (
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/backup"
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

func TestCopiesAreListedAndCanceledAndExportsTakeTurns(t *testing.T) {
	db := withView(t)
	db.rows("COMPACT")
	var reading atomic.Int32
	goOn, ended := make(chan struct{}), make(chan error, 4)
	letGo := sync.OnceFunc(func() { close(goOn) })
	defer letGo()
	stall := func(string, int64, io.Reader) error {
		reading.Add(1)
		<-goOn
		return nil
	}
	export := func() { ended <- db.Export(background, engine.Export{Name: "s"}, stall) }
	go export()
	go export()
	go func() { ended <- db.Backup(background, backup.Held{}, stall) }()
	for deadline := time.Now().Add(time.Minute); reading.Load() < 3 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	go export()
	const copies = " FROM sys.queries WHERE sql NOT LIKE '%sys.queries%'"
	db.awaitRows("SELECT sql"+copies+" ORDER BY 1", "backup", "export s", "export s", "export s")
	db.rows("CANCEL QUERY " + db.rows("SELECT max(id)" + copies)[0])
	if err := <-ended; !fault.Is(err, fault.Canceled) || reading.Load() != 3 {
		t.Errorf("a third export gave %v, and %d copies were under way", err, reading.Load())
	}
	db.rows("CANCEL QUERY " + db.rows("SELECT id" + copies + " AND sql = 'backup'")[0])
	letGo()
	if err := errors.Join(<-ended, <-ended, <-ended); err == nil || err.Error() != "an administrator has canceled the query" {
		t.Errorf("got %v", err)
	}
}
