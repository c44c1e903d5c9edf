package server_test

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDroppingATokenEndsItsSubscriptions(t *testing.T) {
	for kind, token := range map[string]string{"closed": adminToken, "open": ""} {
		t.Run(kind, func(t *testing.T) {
			r := start(t, onLoopback(t, token))
			dropped, kept := r.subscribeEveryWay(r.reader), r.subscribeEveryWay(r.writer)
			r.rows("DROP TOKEN reader")
			for way, end := range dropped {
				if last := end(); !strings.Contains(last, "the token was dropped") {
					t.Errorf("%s ended with %q", way, last)
				}
			}
			r.rows("INSERT INTO events VALUES (986)")
			for way, next := range kept {
				if got := next(); !strings.Contains(got, "987") {
					t.Errorf("another token's %s got %q", way, got)
				}
			}
		})
	}
}

// subscribeEveryWay follows the total, and waits for its snapshot. Each function reads on until the total is 987
// or the subscription ends, and returns what came.
func (r *running) subscribeEveryWay(c caller) map[string]func() string {
	ways := map[string]func() string{}
	follow := func(way string, stream io.ReadCloser, snapshot string) {
		r.t.Cleanup(func() { stream.Close() })
		lines := bufio.NewScanner(stream)
		until := func(part string) (seen string) {
			for !strings.Contains(seen, part) && lines.Scan() {
				seen += lines.Text()
			}
			must(r.t, r.ctx.Err())
			return seen
		}
		if seen := until(snapshot); !strings.Contains(seen, snapshot) {
			r.t.Fatalf("%s began with %q", way, seen)
		}
		ways[way] = func() string { return until("987") }
	}
	for line, body := range map[string]string{"GET /v1/subscribe?sql=FROM+total": "", "POST /v1/subscribe": `{"queries":["FROM total"]}`} {
		events, err := r.open(c, line, body)
		must(r.t, err)
		follow(line, events, `"rows":[[1]]`)
	}
	conn, err := r.connect(c, "sslmode=disable")
	must(r.t, err)
	copied, copying := io.Pipe()
	go func() {
		defer copying.Close()
		_, err := conn.CopyTo(r.ctx, copying, "COPY (SUBSCRIBE total) TO STDOUT")
		_, _ = io.WriteString(copying, errors.Join(err, conn.Close(r.ctx)).Error()) // the reader may have left
	}()
	follow("COPY", copied, "\t1\t1")
	return ways
}

func TestOnlyDigestsOfTokensAreStored(t *testing.T) {
	config := onLoopback(t, adminToken)
	r := start(t, config)
	must(t, doors["http"](r, r.writer, "INSERT INTO events VALUES (2)"))
	r.rows("DROP TOKEN boss")
	stored := []byte(r.rows("SHOW TOKENS"))
	r.stop()
	must(t, filepath.WalkDir(config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		stored = append(stored, content...)
		return err
	}))
	has := func(part []byte) bool {
		return bytes.Contains(stored, part) || bytes.Contains(stored, base64.StdEncoding.AppendEncode(nil, part))
	}
	if digest := sha256.Sum256([]byte(r.writer.token)); !has(digest[:]) {
		t.Error("the digest is not in the files, so a secret could hide there too")
	}
	for _, secret := range []string{adminToken, r.reader.token, r.writer.token, r.admin.token} {
		if has([]byte(secret)) || has([]byte(strings.TrimPrefix(secret, "freshet_"))) {
			t.Errorf("%s is stored", secret)
		}
	}

	config.AdminToken = "another"
	again := reopen(t, config)
	for c, want := range map[caller]error{r.writer: nil, r.reader: errForbidden, r.admin: errUnauthorized, {name: "old", token: adminToken}: errUnauthorized} {
		for name, through := range doors {
			if err := through(again, c, "INSERT INTO events VALUES (3)"); !errors.Is(err, want) {
				t.Errorf("after a restart, %s through %s got %v, want %v", c.name, name, err, want)
			}
		}
	}
}

func TestChangesRecordTheirAuthor(t *testing.T) {
	config := onLoopback(t, adminToken)
	r := start(t, config)
	r.wantRows("SELECT DISTINCT origin, author FROM sys.commits", "init NULL")
	owner, disguised := caller{name: "anybody", token: adminToken}, caller{name: "boss", token: r.writer.token}
	overHTTP, overPostgres := doors["http"], doors["extended"]
	for _, step := range []struct {
		through      door
		by           caller
		text, author string
	}{
		{byRoute, r.writer, `POST /v1/streams/events?origin=boss < {"n":2} {"n":3000000000}`, "writer"},
		{byRoute, r.writer, `PUT /v1/tables/zones/2 < {"zone":"east"}`, "writer"},
		{byRoute, r.admin, "DELETE /v1/tables/zones/2", "boss"},
		{overHTTP, r.writer, "INSERT INTO events VALUES (4)", "writer"},
		{overHTTP, owner, "UPDATE zones SET zone = 'south'", "admin"},
		{overHTTP, r.admin, "DELETE FROM events WHERE n = 4", "boss"},
		{overPostgres, disguised, "INSERT INTO events VALUES (5)", "writer"},
		{overPostgres, owner, "COPY events FROM STDIN", "admin"},
		{overPostgres, r.admin, "REVERT COMMIT 1", "boss"},
		{overPostgres, owner, "ALTER STREAM events ALTER COLUMN n TYPE BIGINT; RETRY REJECTS FROM events", "admin"},
	} {
		last := r.rows("SELECT max(commit) FROM sys.commits")
		must(t, step.through(r, step.by, step.text))
		r.wantRows("SELECT DISTINCT author FROM sys.commits WHERE commit > "+last, step.author)
	}
	must(t, overHTTP(r, r.writer, "ACKNOWLEDGE ALERT 1"))
	must(t, overPostgres(r, r.admin, "RESOLVE ALERT 1; CREATE TOKEN guest WITH (role = 'read')"))
	const commits, incident = "SELECT commit, author FROM sys.commits ORDER BY commit", "SELECT state, author FROM sys.incident_events WHERE id = 1 ORDER BY changed_at"
	authors := r.rows("COMPACT; " + commits)
	r.stop()
	r = reopen(t, config)
	r.wantRows(commits, authors)
	r.wantRows(incident, "firing system, acknowledged writer, resolved boss")
	if tokens := r.rows("SHOW TOKENS"); !regexp.MustCompile(`^boss admin \S+ admin, guest read \S+ boss,`).MatchString(tokens) {
		t.Errorf("the tokens' makers are wrong in %s", tokens)
	}
}
