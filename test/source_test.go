package test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

func (w *watched) refuses(sql, part string) {
	w.t.Helper()
	if _, err := w.try(sql); err == nil || !strings.Contains(fault.From(err).Message+" "+fault.From(err).Hint, part) {
		w.t.Errorf("%s\ngave %v, want %q", sql, err, part)
	}
}

// storedRecords counts what sources keep in the catalog.
func (w *watched) storedRecords() (count int) {
	w.close()
	defer w.start()
	stored, err := catalog.OpenSQLite(background, w.config.Dir+"/catalog.db")
	w.must(err)
	defer stored.Close()
	for _, err := range catalog.Records(background, stored, catalog.RecordsWithPrefix("source.state", "")) {
		w.must(err)
		count++
	}
	return count
}

func TestReplacedSourceKeepsItsPositionAndDroppedOneDoesNot(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = 'a.log'")
	w.append("a.log", numbered(1))
	w.append("b.log", numbered(2))
	w.resume()
	w.holds("1")
	const wider = " INTO lines WITH (connector = 'file', path = '*.log', tag = 'wide')"
	w.refuses("CREATE SOURCE FEED"+wider, "OR REPLACE")
	w.refuses("CREATE OR REPLACE SOURCE feed INTO lines WITH (connector = 'file', path = '../*.log')", "outside --allow-dir")
	w.rows("CREATE SOURCE IF NOT EXISTS feed" + wider)
	w.append("a.log", numbered(3))
	w.rests("1 3")

	w.rows("CREATE OR REPLACE SOURCE feed" + wider)
	w.rests("1 2 3")
	w.restart()
	w.expect("SHOW SOURCES", "feed")
	w.expect("SHOW CREATE feed", "CREATE SOURCE feed"+wider)
	w.expect("DESCRIBE feed", w.rows("DESCRIBE lines")...)
	w.expect("SELECT origin, rows FROM sys.commits WHERE tag = 'wide'", "source feed | 1")
	w.expect("SELECT name, connector, rows FROM sys.sources", "feed | file | 3")

	w.refuses("DROP STREAM lines", "feed")
	w.rows("DROP SOURCE feed; CREATE SOURCE feed" + wider)
	w.rests("1 1 2 2 3 3")
	w.rows("DROP STREAM lines CASCADE")
	w.expect("SHOW SOURCES")
	if kept := w.storedRecords(); kept > 0 {
		t.Errorf("%d records outlive their source", kept)
	}
}

func TestSourceUpsertsIntoATableAndDropsDuplicates(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.csv'")
	w.append("a.csv", "n,note\n1,old\n2,only\n")
	w.rows(`CREATE TABLE latest (n BIGINT PRIMARY KEY, note TEXT); CREATE STREAM earliest (n BIGINT, note TEXT) WITH (dedup_key = 'n');
		CREATE SOURCE one INTO latest WITH (connector = 'file', path = '*.csv');
		CREATE SOURCE two INTO earliest WITH (connector = 'file', path = '*.csv')`)
	const progress = "SELECT name, rows FROM sys.sources WHERE name <> 'feed'"
	w.awaitRows(progress, "one | 2", "two | 2")
	w.append("a.csv", "1,new\n")
	w.awaitRows(progress, "one | 3", "two | 3")
	w.restart()
	w.expect(progress, "one | 3", "two | 3")
	w.awaitRows("SELECT max(lag), max(error) FROM sys.sources", "0 | NULL")
	w.expect("FROM latest ORDER BY n", "1 | new", "2 | only")
	w.expect("FROM earliest ORDER BY n", "1 | old", "2 | only")
}

func TestRejectsOfASourceAreRetried(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.csv'")
	w.append("a.csv", "note;n\nfine;1\n")
	w.resume()
	w.holds("1")
	w.append("a.csv", "grouped;2.000\nnever;x\n")
	w.awaitRows("SELECT origin, line FROM sys.rejects ORDER BY line", "a.csv | 3", "a.csv | 4")
	w.rows("RETRY REJECTS FROM lines WITH (decimal = ',')")
	w.rests("1 2000")
	w.expect("SELECT origin, line FROM sys.rejects", "a.csv | 4")
}

// A server that is down is waited for. Its address is a secret.
func TestAvroFileWaitsForItsRegistry(t *testing.T) {
	fields := map[string]string{"1": `{"name":"n","type":"int"}`, "2": `{"name":"note","type":"string"},{"name":"n","type":"long"},{"name":"more","type":"int"}`}
	var up atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); !up.Load() || password != "hunter2hunter2" {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprintf(w, `{"schema":%q}`, `{"type":"record","name":"r","fields":[`+fields[path.Base(r.URL.Path)]+`]}`)
	}))
	defer registry.Close()
	host := registry.Listener.Addr().String()
	t.Setenv("FRESHET_SECRET_REGISTRY", "http://ada:hunter2hunter2@"+host)
	w := watch(t, brisk, "path = '*.bin', registry = secret('registry')")
	log, err := os.Create(w.path("server.log"))
	w.must(err)
	defer log.Close()
	w.config.Logger = slog.New(slog.NewTextHandler(log, nil))
	w.restart()

	w.append("a.bin", "\x00\x00\x00\x00\x01"+"\x02"+"\x00\x00\x00\x00\x02"+"\x02x\x04\x06")
	w.resume()
	w.showsError("a.bin: cannot reach the registry")
	w.pause() // the log is written just after the error shows
	shown := fmt.Sprint(w.rows("FROM sys.sources"), w.rows("SHOW CREATE feed"), w.read("server.log"))
	if strings.Contains(shown, "hunter2") || strings.Contains(shown, host) || !strings.Contains(w.read("server.log"), "registry") {
		t.Errorf("the failure is shown as %s", shown)
	}
	up.Store(true)
	w.resume()
	w.rests("1 2")
	w.expect("SELECT n, note, _extra FROM lines ORDER BY n", "1 | NULL | NULL", `2 | x | {"more":3}`)

	w.rows("ALTER SOURCE feed PAUSE; CREATE OR REPLACE SOURCE feed INTO lines WITH (connector = 'file', path = '*.bin', registry = 'http://ada:typed@" + host + "')")
	w.expect("SHOW CREATE feed", "CREATE SOURCE feed INTO lines WITH (connector = 'file', path = '*.bin', registry = 'http://ada:xxxxx@"+host+"')")
}

func TestOnlyAServerRunsSources(t *testing.T) {
	t.Parallel()
	db := open(t, engine.Config{Offline: true})
	db.rows("CREATE STREAM lines (n BIGINT); CREATE SOURCE wire INTO lines WITH (connector = 'tcp', listen = '127.0.0.1:5140')")
	db.expect("SELECT state FROM sys.sources", "stopped")
	if _, err := db.try("CREATE SOURCE wide INTO lines WITH (connector = 'tcp', listen = ':5140')"); !fault.Is(err, fault.Forbidden) {
		t.Errorf("a server with no token would listen beyond loopback: %v", err)
	}
}
