package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestQuickStart(t *testing.T) { replay(t, filepath.Join(root, "README.md"), root) }

func TestCommandLinePage(t *testing.T) { replay(t, filepath.Join(root, "docs", "cli.md"), t.TempDir()) }

func TestTablesPage(t *testing.T) { replay(t, filepath.Join(root, "docs", "tables.md"), t.TempDir()) }

// fullExamples need files or programs from outside the repository, so their tests have the full build tag.
var fullExamples = map[string]bool{"social-network": true, "speeding": true, "trending-words": true, "web-analytics": true}

func TestExamples(t *testing.T) {
	entries, err := os.ReadDir(filepath.Join(root, "examples"))
	if err != nil || len(entries) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, entry := range entries {
		if fullExamples[entry.Name()] {
			continue
		}
		dir := filepath.Join(root, "examples", entry.Name())
		t.Run(entry.Name(), func(t *testing.T) {
			if _, err := os.ReadDir(dir); err != nil { // so that a changed data file reruns the test
				t.Fatal(err)
			}
			replay(t, filepath.Join(dir, "README.md"), dir)
		})
	}
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	// A command goes on while a quote is open or a line ends with a backslash.
	typedCommand = regexp.MustCompile(`(?s)^(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\\n])*\n`)
)

// replay types the commands of a page's console blocks at a new server, and wants the output that the page shows.
func replay(t *testing.T, page, dir string) { serve(t).replay(page, dir) }

func (s *server) replay(page, dir string) {
	t := s.t
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	blocks := consoleBlock.FindAllStringSubmatch(string(text), -1)
	if len(blocks) == 0 {
		t.Fatalf("%s has no console block", page)
	}
	for _, block := range blocks {
		for _, step := range prompt.Split(block[1], -1)[1:] {
			typed := typedCommand.FindString(step)
			if got, want := shell(t, s, dir, typed), step[len(typed):]; got != want {
				t.Errorf("$ %sprinted:\n%s\nbut the page shows:\n%s", typed, got, want)
			}
		}
	}
}

// shell runs a command line, with the default address turned into a server's, and returns all that it printed.
func shell(t *testing.T, s *server, dir, typed string) string {
	c := command(t, "sh", "-c", strings.ReplaceAll(typed, "http://127.0.0.1:7070", s.url))
	c.Dir, c.Env = dir, environment(t, "FRESHET_SERVER="+s.url)
	output, err := c.CombinedOutput()
	if c.ProcessState == nil {
		t.Fatal(err)
	}
	return string(output)
}
