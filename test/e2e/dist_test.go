//go:build slow

package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// It tests what is committed, and not the files as they are.
func TestArchiveFromAClone(t *testing.T) {
	clone, elsewhere := t.TempDir(), t.TempDir()
	script := exec.CommandContext(t.Context(), "sh", "-ec", `git clone --quiet "file://$0" .; make dist; cd dist; shasum -c SHA256SUMS
		tar -xzf freshet-*.tar.gz --strip-components 1 -C "$1"`, root, elsewhere)
	script.Dir = clone
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{
		"LICENSE", "freshet.service", "completions/freshet.bash", "completions/freshet.zsh", "completions/freshet.fish",
		"licences/go/LICENSE", "licences/github.com/spf13/cobra/LICENSE.txt", "licences/npm/preact/LICENSE",
	} {
		if info, err := os.Stat(filepath.Join(elsewhere, name)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", name, err)
		}
	}

	built := binary
	binary = filepath.Join(elsewhere, "freshet")
	defer func() { binary = built }()
	s := serve(t)
	s.replay(filepath.Join(elsewhere, "README.md"), elsewhere)
	request, _ := http.NewRequest(http.MethodGet, s.url, nil)
	request.Header.Set("Accept", "text/html")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	wantText(t, string(page), `<script type="module"`)
}
