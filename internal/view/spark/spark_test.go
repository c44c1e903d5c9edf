package spark

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"sc://spark.example": "http://spark.example:15002",
		"sc://[::1]:99/":     "http://[::1]:99",
		"sc://spark.example:443/;use_ssl=TRUE;user_id=me":  "https://spark.example:443",
		"sc://spark.example/;use_ssl=false;token=hunter2;": "https://spark.example:15002",
		"sc://127.0.0.1/;token=hunter2":                    "http://127.0.0.1:15002",
	} {
		if s, err := Open(address); err != nil || s.url.String() != want || strings.Contains(s.String(), "hunter2") {
			t.Errorf("%s: %+v, %v; want %s", address, s, err, want)
		}
	}
	for _, address := range []string{"", "host:15002", "spark://host:7077", "sc://", "sc://host:port", "sc://me:hunter2@host", "sc://host/path",
		"sc://host?token=hunter2", "sc://host/;tokn=hunter2", "sc://host/;use_ssl=yes", "sc://host/;token=hunter2%"} {
		if _, err := Open(address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestTasksThatAreRefused(t *testing.T) {
	line := func(release, number string) string {
		spelled, _ := json.Marshal(ticket{Release: release, Store: "nowhere", Job: "j"})
		return base64.RawURLEncoding.EncodeToString(spelled) + " " + number
	}
	for input, want := range map[string]string{
		line("freshet v0.1.0", "0"): "the task is for freshet v0.1.0, and this is " + release(),
		line(release(), "-1"):       "not a task",
		line(release(), ""):         "not a task",
		"SELECT 1\n":                "not a task",
		strings.Repeat("x", 1<<20):  "not a task",
	} {
		if err := Serve(t.Context(), strings.NewReader(input), io.Discard, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: %v, want %q", input, err, want)
		}
	}
}

func TestOutputsAreChecked(t *testing.T) {
	asked, path := ticket{Release: release(), Store: "s3://b", Job: "j"}, filepath.Join(t.TempDir(), "file")
	packed := func(by ticket, task int) []byte {
		var out bytes.Buffer
		if err := os.WriteFile(path, []byte("some\nrows"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := pack(&out, header{Output: Output{Report: []byte("7"), File: path}, Ticket: by, Task: task}); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	good := packed(asked, 3)
	// A download that was repeated may leave the end of a longer attempt.
	output, err := unpack(strings.NewReader(string(good)+"more"), asked, 3, path+"2")
	if content, _ := os.ReadFile(output.File); err != nil || string(content) != "some\nrows" || string(output.Report) != "7" {
		t.Errorf("%q, %s, %v", content, output.Report, err)
	}
	for want, bad := range map[string][]byte{
		"checksum":       good[:len(good)-1],
		"cannot be read": good[:10],
		"another task":   packed(asked, 4),
		"by freshet v9":  packed(ticket{Release: "freshet v9", Store: asked.Store, Job: asked.Job}, 3),
	} {
		if _, err := unpack(bytes.NewReader(bad), asked, 3, path+"2"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestStatementHasNoTextOfTheStore(t *testing.T) {
	statement := ticket{Store: `s3://b/'); ${env:HOME} $(id) \`}.statement(2)
	if strings.Count(statement, "'") != 4 || strings.ContainsAny(statement, `$\;`) {
		t.Error(statement)
	}
}
