package test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

func ones(n int) string { return strings.Repeat(`{"v": 1}`+"\n", n) }

func TestReplacingAViewLosesNoWrite(t *testing.T) {
	db := open(t, engine.Config{})
	db.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW v AS SELECT -1 AS n")
	db.write("s", "", ones(3))
	replaced := make(chan error)
	go func() {
		// The filter makes the build slow enough for writes to land inside it.
		_, err := db.try("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM s WHERE list_sum(range(5000000 * v)) > 0")
		replaced <- err
	}()
	for db.rows("SELECT state FROM sys.views")[0] != "building" {
		db.expect("FROM v", "-1")
	}
	db.write("s", "", ones(1))
	db.write("s", "", ones(1))
	if err := <-replaced; err != nil {
		t.Fatal(err)
	}
	db.write("s", "", ones(1))
	db.expect("FROM v", "6")
}

// Each query must see one commit across the stream, the views and sys.commits, whatever else is going on.
func TestReadsSeeOneCommit(t *testing.T) {
	db := open(t, tiny)
	db.rows(`CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW a AS SELECT count(*) AS n FROM s;
		CREATE MATERIALIZED VIEW b AS SELECT _commit, sum(v) AS n FROM s GROUP BY ALL`)
	var writers, others sync.WaitGroup
	var done atomic.Bool
	for writer := range 4 {
		writers.Go(func() {
			for i := range 25 {
				receipt, err := db.Write(background, engine.Write{Stream: "s", Body: strings.NewReader(ones(1 + (i+writer)%5*8))})
				if err != nil {
					t.Error(err)
					return
				}
				if seen, err := db.try(fmt.Sprint("SELECT n FROM b WHERE _commit = ", receipt.Commit)); len(seen) != 1 {
					t.Errorf("commit %d is not in the next read: %v", receipt.Commit, err)
				}
				if i%6 == writer {
					if _, err := db.try(fmt.Sprint("REVERT COMMIT ", receipt.Commit)); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	for _, statement := range []string{
		"COMPACT",
		"CREATE MATERIALIZED VIEW c AS SELECT max(v) FROM s; FROM c; DROP VIEW c",
		`SELECT n FROM (FROM a UNION SELECT coalesce(sum(n), 0) FROM b UNION SELECT count(*) FROM s
			UNION SELECT coalesce(sum(rows), 0) FROM sys.commits WHERE live AND kind = 'write') OFFSET 1`,
	} {
		others.Go(func() {
			for !done.Load() {
				if rows, err := db.try(statement); err != nil || len(rows) > 0 {
					t.Errorf("%s: %v, %v", statement, rows, err)
					return
				}
			}
		})
	}
	writers.Wait()
	done.Store(true)
	others.Wait()
	db.expectSound()
}

func TestARepeatedKeyIsOneWrite(t *testing.T) {
	db := open(t, tiny)
	db.rows("CREATE STREAM s (v INTEGER)")
	send := func(body string) (*engine.Receipt, error) {
		return db.Write(background, engine.Write{Stream: "s", IdempotencyKey: "key", Body: strings.NewReader(body)})
	}
	body := ones(100) + "bad"
	check := func() {
		if receipt, err := send(body); err != nil || receipt.Commit != 1 || receipt.Rows != 100 || receipt.Errors[0].Line != 101 {
			t.Errorf("got %+v, %v", receipt, err)
		}
	}
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(check)
	}
	senders.Wait()
	db.expect("SELECT count(*), (SELECT count(*) FROM sys.rejects) FROM s", "100 | 1")
	db.expect("SELECT segments FROM sys.streams", fmt.Sprint(len(db.files("segments/1-*"))))

	db.rows("REVERT COMMIT 1")
	db.restart()
	check()
	db.expect("SELECT count(*) FROM s", "0")
	aborting := engine.Write{Stream: "s", IdempotencyKey: "key", Abort: true, Body: strings.NewReader(body)}
	if receipt, err := db.Write(background, aborting); err != nil || receipt.Commit != 1 {
		t.Errorf("a repeat that would abort gave %+v, %v", receipt, err)
	}
	if _, err := send(ones(1)); !fault.Is(err, fault.Conflict) {
		t.Errorf("another body gave %v", err)
	}
}

func TestWritesAreRefusedWhileFoldingIsFarBehind(t *testing.T) {
	config := tiny
	config.Views.LagRows = 10
	db := open(t, config)
	db.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW slow AS SELECT sum(list_sum(range(20000 * v))) FROM s")
	db.write("s", "", ones(500_000))
	if _, err := db.Write(background, engine.Write{Stream: "s", Body: strings.NewReader(ones(1))}); !fault.Is(err, fault.Busy) {
		t.Fatalf("got %v", err)
	}
	db.rows("DROP VIEW slow")
	db.write("s", "", ones(1))
	db.expect("SELECT count(*) FROM s", "500001")
}

func TestAViewThatIsBehindAtTheStartRefusesWritesOnlyAsItLosesGround(t *testing.T) {
	config := tiny
	config.Views.LagRows = 10
	db := open(t, config)
	db.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW slow AS SELECT sum(list_sum(range(20000 * v))) FROM s")
	db.write("s", "", ones(500_000))
	db.restart()
	db.write("s", "", ones(500_000))
	if _, err := db.Write(background, engine.Write{Stream: "s", Body: strings.NewReader(ones(1))}); !fault.Is(err, fault.Busy) {
		t.Fatalf("got %v", err)
	}
}

func TestCompactEndsThoughWritesDoNot(t *testing.T) {
	db := open(t, tiny)
	db.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM s")
	var writer sync.WaitGroup
	var done atomic.Bool
	defer writer.Wait()
	defer done.Store(true)
	writer.Go(func() {
		for !done.Load() {
			_, _ = db.Write(background, engine.Write{Stream: "s", Body: strings.NewReader(ones(10))}) // some are refused as busy
		}
	})
	db.awaitRows("SELECT n > 100 FROM v", "true")
	ctx, cancel := context.WithTimeout(background, 2*time.Minute)
	defer cancel()
	if _, err := db.tryAs(ctx, "COMPACT"); err != nil {
		t.Error(err)
	}
}
