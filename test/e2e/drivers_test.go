//go:build full

package e2e

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/test/program"
)

const driversDir = "testdata/drivers"

// drive runs a driver's own tests against a server with a token and TLS, and wants them to print that they passed.
func drive(t *testing.T, tests *exec.Cmd, passed string) {
	if _, err := os.ReadDir(driversDir); err != nil { // so that a changed file reruns the test
		t.Fatal(err)
	}
	const token = "sesame"
	certFile, keyFile := loopbackCertificate(t)
	s := serve(t, "--admin-token", token, "--tls-cert", certFile, "--tls-key", keyFile)
	words := strings.Fields(s.readUntil("postgres://"))
	door, err := url.Parse(words[len(words)-1])
	if err != nil {
		t.Fatal(err)
	}
	// The client's zone is not the server's, which shows any time that is read in the wrong one.
	tests.Dir, tests.Env = driversDir, append(tests.Env, "TZ=America/St_Johns",
		"PGHOST="+door.Hostname(), "PGPORT="+door.Port(), "PGPASSWORD="+token, "PGSSLMODE=verify-ca", "PGSSLROOTCERT="+certFile)
	output, err := tests.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantText(t, string(output), passed)
	s.terminate()
	if s.awaitCleanExit(); strings.Contains(s.stderr.String(), "ERROR") {
		t.Errorf("the server logged:\n%s", &s.stderr)
	}
}

func TestPsycopg(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	tests, err := program.Python(ctx, "psycopg", "with_psycopg.py", "--verbose")
	if err != nil {
		t.Fatal(err)
	}
	drive(t, tests, "\nOK\n")
}

func TestNodePostgres(t *testing.T) {
	compile := command(t, "npm", "run", "--prefix", driversDir, "build")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v; make test-full fetches the packages\n%s", err, output)
	}
	drive(t, command(t, "node", "--test-reporter=tap", "build/node-postgres.js"), "# fail 0\n")
}
