package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestCommands runs testdata/*.txtar. A script's commands open the directory db, unless it says otherwise.
func TestCommands(t *testing.T) { runScripts(t, "testdata") }

func runScripts(t *testing.T, dir string, settings ...string) {
	if err := openSources(); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+":"+env.Getenv("PATH"))
			env.Vars = append(append(env.Vars, settings...), "FRESHET_DATA=db", "FRESHET_LISTEN=127.0.0.1:0", "FRESHET_PG_LISTEN=127.0.0.1:0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status runs a program that must end with an exit status: status 2 freshet nonsense
func status(script *testscript.TestScript, _ bool, args []string) {
	got := 0
	var exit *exec.ExitError
	if err := script.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		script.Fatalf("the exit status is %d, want %s", got, args[0])
	}
}
