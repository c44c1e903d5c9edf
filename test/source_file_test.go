package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/freshetdb/freshet/internal/source/file"
)

var brisk = file.Tuning{Settle: 50 * time.Millisecond, Linger: time.Hour}

const listNumbers = "SELECT coalesce(string_agg(n, ' ' ORDER BY n), '') FROM lines"

// Each rotation starts from app.log, of which 1 2 3 have been read, and is made while the source runs and while it does not.
func TestFileRotation(t *testing.T) {
	t.Parallel()
	renamed := func(w *watched) {
		w.rename("app.log", "app.log.1")
		w.append("app.log.1", numbered(4))
		w.append("app.log", numbered(5))
	}
	copied := func(w *watched) {
		w.append("app.log", numbered(4))
		w.copy("app.log", "app.log.1")
		w.truncate("app.log")
		w.append("app.log", numbered(5))
	}
	compressed := func(rotate func(*watched)) func(*watched) {
		return func(w *watched) {
			rotate(w)
			w.compress("app.log.1")
		}
	}
	for _, c := range []struct {
		name, glob, want string
		rotate           func(*watched)
	}{
		{"renamed", "app.log*", "1 2 3 4 5", renamed},
		{"renamed out of the glob", "*.log", "1 2 3 4 5", renamed},
		{"renamed and compressed", "app.log*", "1 2 3 4 5", compressed(renamed)},
		{"renamed and compressed out of the glob", "*.log", "1 2 3 4 5", compressed(renamed)},
		{"copied and truncated", "app.log*", "1 2 3 4 5", copied},
		{"copied out of the glob and truncated", "*.log", "1 2 3 4 5", copied},
		{"copied, truncated and compressed", "app.log*", "1 2 3 4 5", compressed(copied)},
		{"truncated (case 12)", "*.log", "1 2 3 4 5", func(w *watched) {
			w.truncate("app.log")
			w.append("app.log", numbered(4, 5))
		}},
		{"truncated and grown past the offset", "*.log", "1 2 3 4 5 6 7", func(w *watched) {
			w.truncate("app.log")
			w.append("app.log", numbered(4, 5, 6, 7))
		}},
		{"truncated and begun alike", "app.log*", "1 1 2 2 3", func(w *watched) {
			w.copy("app.log", "app.log.1")
			w.truncate("app.log")
			w.append("app.log", numbered(1, 2))
		}},
		{"truncated under a writer that keeps its offset", "*.log", "1 2 3 4", func(w *watched) {
			w.truncate("app.log")
			w.append("app.log", strings.Repeat("\x00", 24)+numbered(4))
		}},
		{"renamed and begun alike", "app.log*", "1 1 2 3", func(w *watched) {
			w.rename("app.log", "app.log.1")
			w.append("app.log", numbered(1))
		}},
		{"deleted and made again", "*.log", "1 1 2 3 4", func(w *watched) {
			w.remove("app.log")
			w.append("app.log", numbered(1, 4))
		}},
		{"replaced by a longer version", "*.log", "1 2 3 4", func(w *watched) {
			w.append("new", numbered(1, 2, 3, 4))
			w.rename("new", "app.log")
		}},
		{"copied and linked", "*.log", "1 2 3 4", func(w *watched) {
			w.copy("app.log", "copy.log")
			w.must(errors.Join(os.Symlink("app.log", w.path("soft.log")), os.Link(w.path("app.log"), w.path("hard.log"))))
			w.append("app.log", numbered(4))
		}},
		{"joined by one that begins alike", "*.log", "1 1 2 2 3 4", func(w *watched) { w.append("other.log", numbered(1, 2, 4)) }},
	} {
		for _, stopped := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stopped=%v", c.name, stopped), func(t *testing.T) {
				t.Parallel()
				w := watch(t, brisk, "path = '"+c.glob+"'")
				w.append("app.log", numbered(1, 2, 3))
				w.resume()
				if w.holds("1 2 3"); stopped {
					w.pause()
				}
				c.rotate(w)
				w.resume()
				w.rests(c.want)
			})
		}
	}
}

func TestFileLineWaitsForItsNewline(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.csv'")
	w.append("a.csv", "note;n\nfirst;1\n\"two\nlines\";2")
	w.resume()
	w.holds("1")
	time.Sleep(3 * brisk.Settle)
	w.awaitRows("SELECT rows, lag FROM sys.sources", "1 | 13")
	w.restart()
	w.append("a.csv", "0\nbad;row\n")
	w.append("b.csv", "note;n\nsame header;3\n")
	w.rests("1 3 20")
	w.expect("SELECT note FROM lines ORDER BY n", "first", "same header", "two\nlines")
	w.expect("SELECT origin, line, raw FROM sys.rejects", "a.csv | 5 | bad;row")
}

func TestFileWithNoLastNewline(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*'")
	w.append("a.json", `{"n":1}`)
	w.append("b.csv", "n\n2\n3")
	w.resume()
	w.holds("1 2")
	w.rows("CREATE OR REPLACE SOURCE feed INTO lines WITH (connector = 'file', path = '*', every = '5 milliseconds', finished_after = '60 milliseconds')")
	w.rests("1 2 3")
	w.append("a.json", "\n"+numbered(4))
	w.append("b.csv", "\n5")
	w.rests("1 2 3 4 5")
	w.expect("SELECT count(*) FROM sys.rejects", "0")
}

func TestFileIsReadToItsEndAfterItLeaves(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*/*.log'")
	w.append("a/moved.log", numbered(1))
	w.append("b/deleted.log", numbered(2))
	writer, err := os.OpenFile(w.path("b/deleted.log"), os.O_WRONLY|os.O_APPEND, 0)
	w.must(err)
	defer writer.Close()
	w.resume()
	w.holds("1 2")
	w.rename("a/moved.log", "archive")
	w.remove("b/deleted.log")
	w.append("c/new.log", numbered(3))
	w.holds("1 2 3")
	w.append("archive", numbered(4))
	_, err = writer.WriteString(numbered(5))
	w.must(err)
	w.rests("1 2 3 4 5")
}

func TestFileCopyStaysUnreadUntilItDiffers(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.log'")
	w.append("a.log", numbered(1, 2))
	w.append("copy.log", numbered(1))
	w.append("twin.log", numbered(1))
	w.resume()
	w.rests("1 2")
	w.pause()
	w.remove("a.log")
	w.append("twin.log", numbered(3))
	w.resume()
	w.rests("1 1 2 3")
}

func TestFilesThatDifferOnlyInTheMiddle(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.log'")
	padding := strings.Repeat(" ", 20_000) + "\n"
	w.append("a.log", padding+numbered(1)+padding)
	w.append("b.log", padding+numbered(2)+padding)
	w.resume()
	w.rests("1 2")
	w.pause()
	w.append("c.log", padding+numbered(3)+padding)
	w.remove("a.log")
	w.resume()
	w.rests("1 2 3")
}

func TestFileThatIsCompressed(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*'")
	packed := gzipped(numbered(1) + `{"n":2}`)
	w.append("old.gz", packed[:len(packed)-5])
	w.append("plain", numbered(3))
	w.resume()
	w.showsError("old.gz: the gzip file is unfinished")
	w.holds("3")
	w.append("old.gz", packed[len(packed)-5:])
	w.rests("1 2 3")
	w.append("old.gz", gzipped("\n"+numbered(4)))
	w.rests("1 2 3 4")
	w.pause()
	w.append("plain.zst", string(zstd.EncodeTo(nil, []byte(w.read("plain")+numbered(5)))))
	w.remove("plain")
	w.resume()
	w.rests("1 2 3 4 5")
}

func TestFileRecordsOfSeveralLines(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, `path = '*.log', pattern = '(?s)^(?P<n>\d+) (?P<note>.*)', record_start = '^\d'`)
	w.append("app.log", "1 failed\n  at one\n2 failed again\n  at two\n")
	w.resume()
	w.rests("1 2")
	w.expect("SELECT note FROM lines ORDER BY n", "failed\n  at one", "failed again\n  at two")
}

func TestFileWithAnEndlessLine(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.log'")
	w.append("app.log", numbered(1)+strings.Repeat("x", 20<<20))
	w.resume()
	w.rests("1")
	w.append("app.log", "xxx\n"+numbered(2))
	w.rests("1 2")
	w.expect("SELECT line, length(raw), origin FROM sys.rejects", "2 | 65536 | app.log")
}

func TestFileSourceKeepsToItsFolder(t *testing.T) {
	t.Parallel()
	w, outside := watch(t, brisk, "path = '*/*'"), t.TempDir()
	w.close()
	w.must(os.Rename(w.config.Dir, w.path("data")))
	w.config.Dir = w.path("data")
	w.start()
	w.append("logs/good", numbered(1))
	w.append("logs/.hidden", numbered(2))
	w.must(errors.Join(os.WriteFile(filepath.Join(outside, "private"), []byte(numbered(3)), 0o600),
		os.Symlink(outside, w.path("away")), syscall.Mkfifo(w.path("logs/pipe"), 0o600), os.Symlink("nowhere", w.path("logs/dangling"))))
	w.resume()
	w.rests("1")
	for target, refusal := range map[string]string{filepath.Join(outside, "private"): "outside --allow-dir", "../data/catalog.db": "in the data directory"} {
		w.must(os.Symlink(target, w.path("logs/link")))
		w.showsError(refusal)
		w.remove("logs/link")
	}
	w.rests("1")
	w.expect("FROM sys.rejects")
}

func TestFileThatCannotBeReadStopsNoOther(t *testing.T) {
	t.Parallel()
	w := watch(t, brisk, "path = '*.csv'")
	w.append("a.csv", "x,y\n1,2\n")
	w.append("b.csv", "n\n3\n")
	w.resume()
	w.showsError("a.csv: ")
	w.holds("3")
	w.rows("ALTER STREAM lines ADD COLUMN x BIGINT")
	w.awaitRows("SELECT sum(x) FROM lines", "1")
	w.rests("3")
}

func TestManyFilesLeaveFewPositions(t *testing.T) {
	t.Parallel()
	tuning := file.Tuning{Settle: time.Millisecond, Linger: time.Millisecond, Files: 300, Open: 4}
	w := watch(t, tuning, "path = '*.log'")
	for round := range 3 {
		for n := range tuning.Files {
			w.append(fmt.Sprint(n, ".log"), numbered(1000*round+n))
		}
		w.resume()
		w.awaitRows("SELECT count(*), count(DISTINCT n), count(DISTINCT _commit) FROM lines", fmt.Sprintf("%d | %[1]d | %d", tuning.Files*(round+1), round+1))
		w.pause()
		for n := range tuning.Files {
			w.remove(fmt.Sprint(n, ".log"))
		}
	}
	w.append("last.log", numbered(-1)+`{"n":-2},`) // the comma keeps it waiting
	w.resume()
	w.awaitRows("SELECT min(n) FROM lines", "-1")
	w.remove("last.log")
	w.awaitRows("SELECT min(n), (SELECT lag FROM sys.sources) FROM lines", "-2 | 0")
	w.pause()
	for n := range tuning.Files + 1 {
		w.append(fmt.Sprint(n, ".log"), "")
	}
	w.resume()
	w.showsError("follows at most 300")
	if kept := w.storedRecords(); kept > tuning.Files+2 {
		t.Errorf("%d records are kept", kept)
	}
}
