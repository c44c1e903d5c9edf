//go:build full

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTrendingWordsExample(t *testing.T) {
	dir, program, s := filepath.Join(root, "examples", "trending-words"), filepath.Join(root, ".cache", "e2e", "trending-words"), serve(t)
	if _, err := exec.LookPath("python3"); err != nil {
		t.Fatal(err)
	}
	if output, err := command(t, "go", "build", "-buildvcs=false", "-o", program, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	freshet(t, 0, "sql", "--server", s.url, "-f", filepath.Join(dir, "schema.sql"))
	running := command(t, program)
	running.Dir, running.Env, running.Stderr = dir, environment(t, "FRESHET_SERVER="+s.url), os.Stderr
	if err := running.Start(); err != nil {
		t.Fatal(err)
	}
	s.replay(filepath.Join(dir, "README.md"), dir)
	s.wantRows("SELECT count(*) FROM dead_letters", "0")
	if err := running.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := running.Wait(); err != nil {
		t.Errorf("the example ended with %v", err)
	}
}
