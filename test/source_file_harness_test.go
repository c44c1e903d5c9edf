package test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/source/file"
)

// watched is a database whose source, feed, follows files into the stream lines.
type watched struct {
	*database
	t   *testing.T
	dir string
}

// watch starts with the source paused.
func watch(t *testing.T, tuning file.Tuning, options string) *watched {
	dir := t.TempDir()
	w := &watched{open(t, engine.Config{AllowDir: dir, Files: tuning}), t, dir}
	w.rows("CREATE STREAM lines (n BIGINT, note TEXT); CREATE SOURCE feed INTO lines WITH (connector = 'file', every = '5 milliseconds', " + options + ")")
	w.pause()
	return w
}

func (w *watched) pause() { w.rows("ALTER SOURCE feed PAUSE") }

func (w *watched) resume() { w.rows("ALTER SOURCE feed RESUME") }

func (w *watched) path(name string) string { return filepath.Join(w.dir, name) }

func (w *watched) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *watched) append(name, text string) {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	f, err := os.OpenFile(w.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	w.must(err)
	_, err = f.WriteString(text)
	w.must(errors.Join(err, f.Close()))
}

func (w *watched) read(name string) string {
	text, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(text)
}

func (w *watched) rename(from, to string) { w.must(os.Rename(w.path(from), w.path(to))) }

func (w *watched) remove(name string) { w.must(os.Remove(w.path(name))) }

func (w *watched) truncate(name string) { w.must(os.Truncate(w.path(name), 0)) }

func (w *watched) copy(from, to string) { w.append(to, w.read(from)) }

func (w *watched) compress(name string) {
	w.append(name+".gz", gzipped(w.read(name)))
	w.remove(name)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // memory cannot fail
	_ = writer.Close()
	return packed.String()
}

func numbered(numbers ...int) (text string) {
	for _, n := range numbers {
		text += fmt.Sprintf("{\"n\":%d}\n", n)
	}
	return text
}

// holds waits for the numbers. No row is ever taken back, so a later call also shows that none came twice meanwhile.
func (w *watched) holds(numbers string) {
	w.t.Helper()
	w.awaitRows(listNumbers, numbers)
}

// rests wants the source to have made what it will of every file, and a new run of it to agree.
func (w *watched) rests(numbers string) {
	w.t.Helper()
	for range 2 {
		w.holds(numbers)
		time.Sleep(20 * time.Millisecond)
		w.awaitRows("SELECT state, lag FROM sys.sources", "running | 0")
		w.pause()
		w.resume()
	}
	w.expect(listNumbers, numbers)
}

func (w *watched) showsError(part string) {
	w.t.Helper()
	w.awaitRows("SELECT state, contains(error, '"+part+"') FROM sys.sources", "retrying | true")
}
