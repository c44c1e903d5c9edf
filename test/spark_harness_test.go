//go:build full

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/cli"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/view"
	"github.com/freshetdb/freshet/test/objects"
	"github.com/freshetdb/freshet/test/spark"
)

// On Spark's workers, this program is the freshet command.
func init() {
	if slices.Equal(os.Args[1:], []string{"task"}) {
		os.Exit(cli.Main(os.Args[1:]))
	}
}

// taskScript notes each attempt at a task. Files beside it make attempts wait, fail or run twice at once.
const taskScript = `#!/bin/sh
cd "$(dirname "$0")"
read -r line
echo "$line" >> attempts
while [ -e held ] && [ "${line##* }" -gt 0 ]; do sleep 0.05; done
if [ -e broken ]; then echo 'the disk is full' >&2; exit 1; fi
if [ -e doubled ]; then echo "$line" | "$PROGRAM" "$@" > /dev/null & fi
echo "$line" | "$PROGRAM" "$@"
status=$?
wait
echo "$line" >> ended
exit $status
`

// sparkTrial is two nodes with a standalone Spark, and a single machine that is given the same statements.
type sparkTrial struct {
	twoNodes
	t     *testing.T
	local *database
	spark *spark.Cluster
	dir   string
}

func openSparkTrial(t *testing.T) *sparkTrial {
	s := &sparkTrial{t: t, dir: t.TempDir()}
	program, err := os.Executable()
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, "freshet"), []byte(taskScript), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	env := append(objects.Environment(objects.Shared(t).Address), "PATH="+s.dir+":"+os.Getenv("PATH"), "PROGRAM="+program)
	if s.spark, err = spark.Start(background, 2, env...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.spark.Close)
	config := engine.Config{Log: eventlog.Tuning{InlineBytes: 2000, SegmentRows: 1000}, Views: view.Tuning{LeafRows: 1000}}
	s.local = open(t, config)
	// After a failure Spark is left alone until a restart, so EXPLAIN shows whether there has been any.
	config.Cluster.Spark.Address, config.Cluster.Spark.AboveBytes, config.Cluster.Spark.Rest = s.spark.Address, 2000, time.Hour
	s.twoNodes = openTwoNodes(t, config)
	return s
}

// step stops the test at the first that fails, since each builds on the last.
func (s *sparkTrial) step(name string, run func()) {
	whole := s.t
	passed := whole.Run(name, func(t *testing.T) {
		s.t, s.database.t, s.local.t = t, t, t
		run()
	})
	if s.t, s.database.t, s.local.t = whole, whole, whole; !passed {
		whole.FailNow()
	}
}

func (s *sparkTrial) onBoth(sql string) {
	s.t.Helper()
	s.local.rows(sql)
	s.rows(sql)
}

func (s *sparkTrial) expectSame(sql string) {
	s.t.Helper()
	want := s.local.rows(sql)
	if len(want) == 0 {
		s.t.Fatalf("%s gives nothing to compare", sql)
	}
	s.expect(sql, want...)
}

// set turns one of taskScript's switches on, until off is called or the step ends.
func (s *sparkTrial) set(name string) (off func()) {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		s.t.Fatal(err)
	}
	off = func() { os.Remove(path) }
	s.t.Cleanup(off)
	return off
}

func (s *sparkTrial) noted(name string) []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name)) // there is none before the first task
	return slices.Collect(strings.Lines(string(text)))
}

// tasksOf returns how many attempts something causes, none of whose jobs may fail.
func (s *sparkTrial) tasksOf(run func()) int {
	s.t.Helper()
	before := len(s.noted("attempts"))
	run()
	s.expectPlace("SELECT count(*) FROM clicks", "on Spark at "+s.spark.Address)
	return len(s.noted("attempts")) - before
}

func (s *sparkTrial) expectOnSpark(run func()) {
	s.t.Helper()
	if s.tasksOf(run) == 0 {
		s.t.Fatal("no task ran")
	}
}

// places is what EXPLAIN says on each node.
func (s *sparkTrial) places(explained string) (places []string) {
	s.t.Helper()
	for _, node := range s.nodes {
		result, err := node.Exec(background, engine.Request{SQL: "EXPLAIN " + explained})
		if err != nil {
			s.t.Fatal(err)
		}
		places = append(places, strings.Join(spell(result.Table), "\n"))
		result.Close()
	}
	return places
}

func (s *sparkTrial) expectPlace(explained, want string) {
	s.t.Helper()
	for _, got := range s.places(explained) {
		if !strings.Contains(got, want) {
			s.t.Fatalf("EXPLAIN %s lacks %q:\n%s", explained, want, got)
		}
	}
}

func (s *sparkTrial) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func clicks(from, to int) string {
	return fmt.Sprintf(`INSERT INTO clicks SELECT TIMESTAMPTZ '2026-01-01 00:00Z' + to_seconds(i * 7), 'page' || i %% 13, i * 31 %% 101, i / 7,
		CASE WHEN i %% 500 = 3 THEN 'n/a' ELSE (i %% 9)::TEXT END, CASE WHEN i = 1234 THEN 'Mars/Olympus' ELSE 'Asia/Tokyo' END FROM range(%d, %d) t(i)`, from, to)
}
