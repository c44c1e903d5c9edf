package test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/dashboard"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

func TestBackupHoldsEveryKindOfObject(t *testing.T) { moveEverything(t, restored) }

// moveEverything passes a database from one place to the next, and checks at each that its work goes on where it stopped.
func moveEverything(t *testing.T, places ...restorer) {
	config := tiny
	config.AllowDir, config.Files = t.TempDir(), brisk
	db := open(t, config)
	db.rows(`CREATE STREAM old (k TEXT, v INTEGER); CREATE MATERIALIZED VIEW ever AS SELECT k, sum(v) FROM old GROUP BY k;
		INSERT INTO old SELECT 'k' || i % 3, i FROM range(100) r(i)`)
	db.rows("ALTER STREAM old SET (retention = '1 second')")
	db.awaitRows("COMPACT; SELECT count(*) FROM old", "0")
	db.rows(`ALTER STREAM old RESET (retention); INSERT INTO old VALUES ('k0', 1);
		CREATE STREAM s (v INTEGER, note TEXT) WITH (dedup_key = 'note'); CREATE VIEW plain AS SELECT count(*) FROM s;
		CREATE TABLE tanks (tank TEXT PRIMARY KEY, level INTEGER); INSERT INTO tanks VALUES ('a', 95), ('b', 1), ('c', 2); DELETE FROM tanks WHERE tank = 'c';
		CREATE ALERT full WITH (key = 'tank') AS FROM tanks WHERE level > 90;
		CREATE STREAM gone (v INTEGER); INSERT INTO gone VALUES (7); DROP STREAM gone;
		CREATE STREAM lines (n BIGINT); CREATE SOURCE feed INTO lines WITH (connector = 'file', path = '*.log', format = 'json', every = '5 milliseconds', node = 'node0');
		CREATE SINK out FROM lines WITH (connector = 'file', path = 'out', node = 'node0')`)
	db.awaitRows("SELECT state FROM sys.incidents", "firing")
	db.write("s", "bad", `{"v": 1, "note": "reverted"}`)
	db.rows("ACKNOWLEDGE ALERT 1 WITH (note = 'mine'); REVERT COMMITS WHERE tag = 'bad'")
	token := db.rows("CREATE TOKEN viewer WITH (role = 'read')")[0]
	board, err := db.PutDashboard(background, "board", dashboard.Dashboard{Panels: []dashboard.Panel{{Title: "One", Kind: "number", SQL: "SELECT 1"}}})
	db.check(err)
	send := func(db *database, w engine.Write, body string) *engine.Receipt {
		w.Stream, w.Body = "s", strings.NewReader(body)
		receipt, err := db.Write(background, w)
		db.check(err)
		return receipt
	}
	const keyedBody, loadedBody = `{"v": 2, "note": "é", "more": 1} {"v": "many"}`, `{"v": 3}`
	keyed, loaded := send(db, engine.Write{IdempotencyKey: "once"}, keyedBody), send(db, engine.Write{Load: true}, loadedBody)

	feed := &watched{t: t, dir: config.AllowDir}
	var lines []string
	addLine := func() {
		lines = append(lines, fmt.Sprint(len(lines)))
		feed.append("a.log", fmt.Sprintf(`{"n": %d}`+"\n", len(lines)-1))
		db.awaitRows("SELECT n FROM lines ORDER BY n", lines...)
		db.awaitDelivery()
		db.awaitRows("SELECT rows FROM sys.sinks", fmt.Sprint(len(lines)))
		if delivered := strings.Join(slices.Collect(maps.Values(filesIn(t, feed.path("out")))), ""); strings.Count(delivered, "\n") != len(lines) {
			t.Fatalf("%d lines were delivered as %s", len(lines), delivered)
		}
	}
	addLine()
	dir := t.TempDir()
	for _, place := range places {
		want := map[string][]string{}
		for _, query := range []string{
			"SHOW ALL", "SHOW TOKENS", "SHOW CREATE feed", "FROM ever ORDER BY ALL", "FROM old", "FROM plain", "FROM tanks ORDER BY ALL",
			"SELECT *, _id, _commit, _time, _extra FROM s ORDER BY _id", "FROM sys.commits ORDER BY commit", "FROM sys.rejects", "FROM sys.incidents", "FROM sys.incident_events",
		} {
			want[query] = db.rows(query)
		}
		db.backUp(dir)
		db.close()
		db = place(t, dir, config)
		for query, rows := range want {
			db.expect(query, rows...)
		}
		if again := send(db, engine.Write{IdempotencyKey: "once"}, keyedBody); again.Commit != keyed.Commit || len(again.Errors) != 1 {
			t.Errorf("the key of %+v gave %+v", keyed, again)
		}
		if again := send(db, engine.Write{SkipIfLoaded: true}, loadedBody); again.Commit != loaded.Commit {
			t.Errorf("the load of %+v gave %+v", loaded, again)
		}
		if again := send(db, engine.Write{}, `{"note": "é"}`); again.Duplicates != 1 {
			t.Errorf("a duplicate gave %+v", again)
		}
		signed, release, err := db.SignIn(background, token)
		if db.check(err); access.CallerOf(signed).Name != "viewer" {
			t.Errorf("the token is %+v", access.CallerOf(signed))
		}
		release()
		if found, err := db.Dashboard(background, "board"); err != nil || found.Version != board.Version {
			t.Errorf("the dashboard is %+v, %v", found, err)
		}
		addLine()
		db.expect("UNDROP STREAM gone; FROM gone", "7")
		db.rows("DROP STREAM gone; COMPACT")
		db.expectSound()
	}
	undo := db.rows("SELECT commit FROM sys.commits WHERE kind = 'revert'")[0]
	db.expect("REVERT COMMIT "+undo+"; SELECT note FROM s WHERE v = 1", "reverted")
	db.awaitRows("UPDATE tanks SET level = 0; SELECT id, state FROM sys.incidents", "1 | resolved")
}

func TestBackupsAreConsistentAmidWrites(t *testing.T) { backUpAmidWrites(t, open(t, tiny)) }

func backUpAmidWrites(t *testing.T, db *database) {
	db.rows("CREATE STREAM s (v INTEGER); CREATE MATERIALIZED VIEW total AS SELECT coalesce(sum(v), 0) FROM s")
	db.write("s", "", ones(200))
	dir := t.TempDir()
	for range 3 {
		before := db.write("s", "", ones(70)).Commit
		var writer sync.WaitGroup
		writer.Go(func() {
			for i := range 40 {
				if _, err := db.Write(background, engine.Write{Stream: "s", Body: strings.NewReader(ones(1 + i%3))}); err != nil {
					t.Error(err)
				}
			}
		})
		report, err := backup.Update(background, dir, false, afterTheCatalog(db.next(), func() { db.rows("COMPACT") }))
		writer.Wait()
		if db.check(err); report.Commit < before {
			t.Fatalf("commit %d was acknowledged before the backup of %d", before, report.Commit)
		}
		twin := restored(t, dir, tiny)
		twin.expect("FROM total", db.rows(fmt.Sprintf("SELECT count(*) FROM s AT (VERSION => %d)", report.Commit))...)
		twin.expectSound()
		twin.close()
	}
}

func TestBackupIsIncrementalAndMendsItself(t *testing.T) {
	db, dir := withView(t), t.TempDir()
	db.write("s", "", ones(500))
	db.rows("COMPACT")
	if first := db.backUp(dir); first.MovedFiles != first.Files || first.Files < 4 {
		t.Fatalf("the first run gave %+v", first)
	}
	if second := db.backUp(dir); second.MovedFiles != 1 {
		t.Errorf("with nothing new, a run gave %+v", second)
	}
	segments, _ := filepath.Glob(dir + "/segments/1-*")
	edit(t, segments[0], flip)
	db.check(os.Remove(segments[1]))
	if quick, err := backup.Update(background, dir, true, db.Backup); err != nil || quick.MovedFiles != 2 {
		t.Errorf("a quick run gave %+v, %v", quick, err)
	}
	if err := fromBackup(dir, func(b *backup.Backup) error { return b.Check(background) }); !fault.Is(err, fault.Damaged) {
		t.Errorf("the check gave %v", err)
	}
	if third := db.backUp(dir); third.MovedFiles != 2 {
		t.Errorf("with a damaged file, a run gave %+v", third)
	}
	restored(t, dir, tiny).expect("FROM total", "550")
}

func TestAFailedBackupLeavesTheEarlierOne(t *testing.T) {
	db, dir := withView(t), t.TempDir()
	errCut := errors.New("cut")
	// cutAt fails amid a file, or damages it on its way.
	cutAt := func(file int, damage bool) error {
		_, err := backup.Update(background, dir, false, func(ctx context.Context, held backup.Held, take blob.Take) error {
			return db.Backup(ctx, held, func(name string, size int64, content io.Reader) error {
				if file--; file != -1 {
					return take(name, size, content)
				}
				if err := take(name, size, io.LimitReader(content, size/2)); err != nil || damage {
					return err
				}
				return errCut
			})
		})
		return err
	}
	if err := cutAt(1, false); !errors.Is(err, errCut) || !fault.Is(restore(dir, t.TempDir()), fault.NotFound) {
		t.Fatalf("a first backup that was cut gave %v", err)
	}
	db.backUp(dir)
	for i := range 6 {
		db.write("s", "", ones(40))
		db.rows("COMPACT")
		if cutAt(i/2, i%2 == 0) == nil {
			t.Fatalf("run %d did not fail", i)
		}
		twin := restored(t, dir, tiny)
		twin.expect("FROM total", "50")
		twin.close()
	}
	report := db.backUp(dir)
	if files := filesIn(t, dir); len(files) != int(report.Files)+1 {
		t.Errorf("%+v has %v", report, slices.Sorted(maps.Keys(files)))
	}
	restored(t, dir, tiny).expect("FROM total", "290")
}

func TestABackupThatFillsItsDiskGivesTheRoomBack(t *testing.T) {
	db, dir := withView(t), t.TempDir()
	failAtTheEnd := func(cause error) error {
		db.write("s", "", ones(100))
		db.rows("COMPACT")
		_, err := backup.Update(background, dir, false, func(ctx context.Context, held backup.Held, take blob.Take) error {
			return db.Backup(ctx, held, func(name string, size int64, content io.Reader) error {
				if strings.HasSuffix(name, ".json") {
					content = iotest.ErrReader(cause)
				}
				return take(name, size, content)
			})
		})
		return err
	}
	for range 2 { // without an earlier backup, and with one
		before := filesIn(t, dir)
		if err := failAtTheEnd(io.ErrUnexpectedEOF); err == nil || len(filesIn(t, dir)) <= len(before) {
			t.Fatalf("a run that was cut gave %v, and kept nothing", err)
		}
		if err := failAtTheEnd(syscall.ENOSPC); err == nil || !strings.Contains(err.Error(), "does not fit in "+dir) {
			t.Errorf("got %v", err)
		}
		if after := filesIn(t, dir); !maps.Equal(before, after) {
			t.Errorf("it left %v", slices.Sorted(maps.Keys(after)))
		}
		db.backUp(dir)
	}
	restored(t, dir, tiny).expect("FROM total", "450")
}

func TestBackupRefusesToReplaceWhatWouldBeLost(t *testing.T) {
	db, dir := withView(t), t.TempDir()
	db.backUp(dir)
	behind := restored(t, dir, tiny)
	db.write("s", "", ones(1))
	db.backUp(dir)
	before := filesIn(t, dir)
	for _, other := range []*database{withView(t), behind} {
		if _, err := backup.Update(background, dir, false, other.Backup); !fault.Is(err, fault.Conflict) {
			t.Errorf("got %v", err)
		}
	}
	// Nor does it help to make as many commits, or more, whether they are in the catalog or in segments.
	for _, sql := range []string{"INSERT INTO s VALUES (9)", "INSERT INTO s VALUES (9)", "COMPACT"} {
		behind.rows(sql)
		if _, err := backup.Update(background, dir, false, behind.Backup); !fault.Is(err, fault.Conflict) {
			t.Errorf("after %s, got %v", sql, err)
		}
	}
	if _, err := engine.Open(background, engine.Config{Dir: dir}); !fault.Is(err, fault.Conflict) {
		t.Errorf("opening the backup gave %v", err)
	}
	if _, err := backup.Update(background, db.config.Dir, false, db.Backup); !strings.Contains(fault.From(err).Hint, "a data directory") {
		t.Errorf("a backup to a running server's directory gave %v", err)
	}
	if !maps.Equal(before, filesIn(t, dir)) {
		t.Error("the backup has changed")
	}
}

func TestBackupAfterPurgeHoldsNoTrace(t *testing.T) { backUpAfterPurge(t, open(t, tiny)) }

func backUpAfterPurge(t *testing.T, db *database) {
	const secret = "zzSECRETzz"
	kept := &database{t: t, config: engine.Config{Dir: t.TempDir()}}
	db.rows("CREATE STREAM s (who TEXT, n INTEGER)")
	db.write("s", "", strings.Repeat(`{"who": "kept"} {"who": "`+secret+`"}`, 40))
	_, err := db.Write(background, engine.Write{Stream: "s", Tag: "bad", IdempotencyKey: "k", Body: strings.NewReader(`{"who": "` + secret + `"} {"n": "` + secret + `"}`)})
	db.check(err)
	db.backUp(kept.config.Dir)
	if found := kept.traces(secret); len(found) < 2 {
		t.Fatalf("before the purge it is only in %v", found)
	}
	db.rows("REVERT COMMITS WHERE tag = 'bad'; DELETE FROM s WHERE who = '" + secret + "'; PURGE s")
	db.backUp(kept.config.Dir)
	if found := kept.traces(secret); len(found) > 0 {
		t.Errorf("it is still in %v", found)
	}
	restored(t, kept.config.Dir, tiny).expect("SELECT count(*) FROM s", "40")
}
