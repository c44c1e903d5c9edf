// Package e2e tests the freshet binary from outside.
package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/freshetdb/freshet/test/database"
	"github.com/freshetdb/freshet/test/objects"
)

// patience bounds every wait. It is long because a test never depends on speed.
const patience = 2 * time.Minute

// root is the repository, and binary the program under test. It is kept, to spare the next run the link.
var root, binary string

func TestMain(m *testing.M) {
	root, _ = filepath.Abs("../..")
	binary = filepath.Join(root, ".cache", "e2e", "freshet")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/freshet").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build freshet: %v\n%s", err, output)
		os.Exit(1)
	}
	m.Run()
	database.Close()
	objects.Close()
}

// Go reuses a test's result unless a file that it opened has changed, and it cannot see what the build read.
var openSources = sync.OnceValue(func() error {
	visit := func(_ string, _ fs.DirEntry, err error) error { return err }
	_, err := os.Stat(filepath.Join(root, "go.mod"))
	return errors.Join(err, filepath.WalkDir(filepath.Join(root, "cmd"), visit), filepath.WalkDir(filepath.Join(root, "internal"), visit))
})

// environment finds the binary as freshet, has none of the user's settings, and keeps servers off the default Postgres port.
func environment(t *testing.T, settings ...string) []string {
	if err := openSources(); err != nil {
		t.Fatal(err)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "FRESHET_") })
	return slices.Concat(inherited, []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "FRESHET_PG_LISTEN=127.0.0.1:0"}, settings)
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	c := exec.CommandContext(ctx, program, args...)
	c.Env = environment(t)
	return c
}

// freshet runs a command that must end with a status, and returns all that it printed.
func freshet(t *testing.T, status int, args ...string) string {
	t.Helper()
	c := command(t, binary, args...)
	output, err := c.CombinedOutput()
	if c.ProcessState.ExitCode() != status {
		t.Fatalf("freshet %s: %v, want status %d\n%s", strings.Join(args, " "), err, status, output)
	}
	return string(output)
}

// server is a running freshet serve or freshet demo.
type server struct {
	t       *testing.T
	process *exec.Cmd
	url     string
	stdout  *bufio.Reader
	stderr  bytes.Buffer // complete once the process has ended
}

var announcement = regexp.MustCompile(`listening on (\S+)`)

// start runs a server on a free port, until the test ends at the latest.
func start(t *testing.T, args ...string) *server {
	t.Helper()
	return startWith(t, nil, args...)
}

// startWith is start, with more in the server's environment.
func startWith(t *testing.T, settings []string, args ...string) *server {
	t.Helper()
	return launch(t, command(t, binary, append(args, "--listen", "127.0.0.1:0")...), settings)
}

func launch(t *testing.T, process *exec.Cmd, settings []string) *server {
	t.Helper()
	s := &server{t: t, process: process}
	s.process.Env, s.process.Stderr = environment(t, settings...), &s.stderr
	stdout, err := s.process.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := s.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.kill)
	s.stdout = bufio.NewReader(stdout)
	s.url = announcement.FindStringSubmatch(s.readUntil("listening on"))[1]
	return s
}

func serve(t *testing.T, args ...string) *server {
	t.Helper()
	return start(t, append([]string{"serve", "--data", t.TempDir()}, args...)...)
}

// readUntil returns what the server prints, up to the line that has a mark.
func (s *server) readUntil(mark string) (text string) {
	s.t.Helper()
	for !strings.Contains(text, mark) {
		line, err := s.stdout.ReadString('\n')
		if text += line; err != nil {
			s.kill()
			s.t.Fatalf("the server never printed %q:\n%s%s", mark, text, &s.stderr)
		}
	}
	return text
}

// kill does nothing to a server that has ended.
func (s *server) kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func (s *server) terminate() {
	s.t.Helper()
	if err := s.process.Process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) awaitCleanExit() {
	s.t.Helper()
	if err := s.process.Wait(); err != nil {
		s.t.Fatalf("the server ended with %v:\n%s", err, &s.stderr)
	}
}

// query returns rows as CSV, without the header or the last newline.
func (s *server) query(sql string) string {
	s.t.Helper()
	_, rows, _ := strings.Cut(freshet(s.t, 0, "sql", "--server", s.url, "--format", "csv", "-c", sql), "\n")
	return strings.TrimSuffix(rows, "\n")
}

func (s *server) wantRows(sql string, rows ...string) {
	s.t.Helper()
	if got, want := s.query(sql), strings.Join(rows, "\n"); got != want {
		s.t.Errorf("%s\ngave:\n%s\nwant:\n%s", sql, got, want)
	}
}

// metric returns the value of one that has no labels, or that is spelt with them.
func (s *server) metric(name string) float64 {
	s.t.Helper()
	response, err := http.Get(s.url + "/metrics")
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var value float64
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		s.t.Fatalf("no %s in:\n%s", name, text)
	}
	return value
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
