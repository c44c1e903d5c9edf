package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgcatalog"
)

// A script is paragraphs. Each is SQL, or "write STREAM [TAG]" and its records, or "restart", or "postgres" and SQL
// from a Postgres client; then perhaps "----" and what to expect: rows, or "error CODE: part of the message and hint".
// A ^ in SQL marks where the error must point, and a … in a row stands for any one value.
// Each script runs with the usual sizes, and again with tiny ones, where every paragraph is followed by a compaction.
// Each ends with a restart and VERIFY.
func TestScripts(t *testing.T) { runScripts(t, open) }

func runScripts(t *testing.T, open opener) {
	paths, _ := filepath.Glob("sql/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for name, config := range map[string]engine.Config{"usual": {}, "tiny": tiny} {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) {
				db := open(t, config)
				for paragraph := range strings.SplitSeq(strings.TrimSpace(string(script)), "\n\n") {
					runParagraph(t, db, paragraph)
					if name == "tiny" {
						db.rows("COMPACT")
					}
				}
				db.restart()
				db.expectSound()
			})
		}
	}
}

var postgresSession = pgcatalog.Session{User: "o'neil", Database: "shop", PID: 7, Settings: func() map[string]string {
	return map[string]string{"server_version": "16.4", "TimeZone": "UTC", "application_name": ""}
}}

func runParagraph(t *testing.T, db *database, paragraph string) {
	for strings.HasPrefix(paragraph, "#") {
		_, paragraph, _ = strings.Cut(paragraph, "\n")
	}
	command, expected, checked := strings.Cut(paragraph, "\n----")
	expected = strings.TrimPrefix(expected, "\n")
	first, body, _ := strings.Cut(command, "\n")
	var got []string
	var err error
	switch words := append(strings.Fields(first), "", ""); words[0] {
	case "restart":
		db.restart()
	case "write":
		var receipt *engine.Receipt
		if receipt, err = db.Write(background, engine.Write{Stream: words[1], Tag: words[2], Body: strings.NewReader(body)}); err == nil {
			got = []string{fmt.Sprintf("commit %d, %d rows, %d rejected", receipt.Commit, receipt.Rows, receipt.Rejected)}
		}
	case "postgres":
		command = body
		got, err = db.tryAs(pgcatalog.WithSession(background, &postgresSession), strings.Replace(command, "^", "", 1))
	default:
		got, err = db.try(strings.Replace(command, "^", "", 1))
	}
	if wanted, failing := strings.CutPrefix(expected, "error "); failing && err != nil {
		code, part, _ := strings.Cut(wanted, ": ")
		e, place := fault.From(err), strings.Index(command, "^")+1
		if string(e.Code) != code || !strings.Contains(e.Message+" "+e.Hint, part) || place > 0 && e.Position != place {
			t.Errorf("%s\ngot %+v\nwant %s, at %d", command, *e, expected, place)
		}
	} else if err != nil {
		t.Errorf("%s\nfailed: %v", command, err)
	} else if want := slices.DeleteFunc(strings.Split(expected, "\n"), func(s string) bool { return s == "" }); checked && !slices.EqualFunc(got, want, rowFits) {
		t.Errorf("%s\ngot:\n%s\nwant:\n%s", command, strings.Join(got, "\n"), expected)
	}
}

func rowFits(got, want string) bool {
	return slices.EqualFunc(strings.Split(got, " | "), strings.Split(want, " | "), func(got, want string) bool { return got == want || want == "…" })
}
