package topology_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/topology"
)

// launchBoth starts the two topologies, and has them take each post as a batch of its own.
func (d *database) launchBoth(posts ...string) (commits []int64, stop func()) {
	stopFirst, stopSecond := d.launch(tallying(d.config("tally"), topology.Share{}, 2)), d.launch(totalling(d.config("total")))
	for _, text := range posts {
		commits = append(commits, d.post("ann", text))
		d.awaitCaughtUp(2)
	}
	d.awaitCaughtUp(2)
	d.wantTalliesOfSQL()
	d.wantTotalsOfSQL()
	return commits, func() {
		stopFirst()
		stopSecond()
	}
}

func TestRevertTakesBackWhatWasDerived(t *testing.T) {
	d := open(t)
	commits, stop := d.launchBoth("a b", "b c", "c d")
	stop()
	before, revert := d.run("SELECT 1").Commit, fmt.Sprint("REVERT COMMIT ", commits[1])
	d.want("EXPLAIN "+revert, "posts hide 1 1 null 4; tallies hide 2 4 counts 5, 8; totals hide 2 4 null 6, 9")
	d.want("PREVIEW "+revert+" FOR totals", "-1 b 2; 1 b 1; -1 c 2; -1 d 1")
	d.want("PREVIEW "+revert+" FOR counts", "-1 ann b 2; 1 ann b 1; -1 ann c 2; -1 ann d 1")
	fingerprint := d.run("PREVIEW " + revert).Rows[0][8]

	// More output does not make it another revert.
	_, stop = d.launchBoth("d e")
	stop()
	reverted := d.run(fmt.Sprintf("%s EXPECT '%s'", revert, fingerprint)).Commit
	for range 2 {
		d.want("FROM totals ORDER BY word", "a 1; b 1")
		d.want("SELECT name, position, lag FROM sys.topologies ORDER BY name", "tally 1 2; total 2 0")
		d.want("SELECT list(commit ORDER BY commit)::TEXT || '.' FROM sys.commits WHERE live AND origin LIKE 'topology:%'", "2, 3].")
		d.want(fmt.Sprintf("SELECT word, n FROM counts AT (VERSION => %d) ORDER BY word", before), "a 1; b 2; c 2; d 1")
		d.restart()
	}
	_, err := d.admin.Query(d.ctx, "REVERT COMMIT 5")
	wantError(t, err, fmt.Sprintf("commit %d has already taken back", reverted))

	d.launchBoth()
	for range 3 {
		reverted = d.run(fmt.Sprint("REVERT COMMIT ", reverted)).Commit
		d.launchBoth()
	}
	d.want("FROM totals ORDER BY word", "a 1; b 2; c 2; d 2; e 1")
}

func TestRevertingItsOwnCommitsRunsThemAgain(t *testing.T) {
	d := open(t)
	_, stop := d.launchBoth("a")
	stop()
	config := d.config("tally")
	config.Tag = "bad release"
	bad := topology.New(config)
	topology.AddBolt(bad, "count", 1, topology.Func(func(task *topology.Task[tally], _ post) error { return task.SetState(100) }),
		topology.Read[post](bad, "posts", topology.Share{}).Fields(func(p post) string { return p.Who + " " + p.Text }))
	stop = d.launch(bad)
	d.post("ann", "a")
	d.awaitCaughtUp(2)
	stop()
	d.run("REVERT COMMITS WHERE tag = 'bad release'")
	d.launchBoth("a")
	d.want("FROM totals", "a 3")
}

func TestABatchInFlightLosesToARevert(t *testing.T) {
	d := open(t)
	share := client.Share{Topology: "by hand", Stream: "posts"}
	next := func() (*client.Batch, client.State) {
		at, state, err := d.writer.Resume(d.ctx, share)
		d.must(err)
		batch, err := d.writer.ReadBatch(d.ctx, at, 1)
		d.must(err)
		return batch, state
	}
	commit := func(batch *client.Batch, state client.State) error {
		_, err := d.writer.CommitBatch(d.ctx, batch.End, client.Derived{State: state})
		return err
	}
	wantConflict := func(err error) {
		t.Helper()
		if client.CodeOf(err) != client.CodeConflict {
			t.Fatalf("got %v, want a conflict", err)
		}
	}
	first, second := d.post("ann", "a"), d.post("bob", "b")
	d.post("cy", "c")
	d.post("di", "d")

	batch, _ := next()
	reverted := d.run(fmt.Sprint("REVERT COMMIT ", first)).Commit
	wantConflict(commit(batch, nil))

	// A batch that made nothing has no commit, yet a row that comes back within it is read.
	batch, _ = next()
	d.must(commit(batch, nil))
	wantConflict(commit(batch, nil))
	d.want("SELECT max(commit) FROM sys.commits", fmt.Sprint(reverted))
	later, _ := next()
	d.run(fmt.Sprint("REVERT COMMIT ", reverted))
	wantConflict(commit(later, nil))
	if batch, _ = next(); !bytes.HasPrefix(batch.Rows, []byte(`{"who":"ann","text":"a","_id":0,"_commit":1,"_time":"`)) {
		t.Fatalf("got the rows %s", batch.Rows)
	}

	d.must(commit(batch, client.State{"": json.RawMessage(`"<é>"`), "a\x00b": json.RawMessage(`{"n":12345678901234567890}`), "gone": json.RawMessage("1")}))
	batch, _ = next()
	d.must(commit(batch, client.State{"gone": nil}))
	wantState := func(want string) {
		t.Helper()
		if _, state := next(); fmt.Sprintf("%q", state) != want {
			t.Errorf("got the state %q, want %s", state, want)
		}
	}
	wantState(`map["":"\"<é>\"" "a\x00b":"{\"n\":12345678901234567890}"]`)
	d.run(fmt.Sprint("REVERT COMMIT ", second))
	wantState(`map["":"\"<é>\"" "a\x00b":"{\"n\":12345678901234567890}" "gone":"1"]`)
}

// traces lists the files of the data directory that hold some text, plainly or inside Parquet.
func (d *database) traces(text string) (found []string) {
	dir := d.configs[0].Dir
	reader, err := duck.Open(duck.Config{Dirs: []string{dir}})
	d.must(err)
	defer reader.Close()
	d.stop()
	defer d.restart()
	d.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		var rows int64
		if err == nil && filepath.Ext(path) == ".parquet" {
			rows, err = reader.Count(d.ctx, "FROM "+duck.ReadParquet([]string{path})+" r WHERE contains(r::TEXT, '"+text+"')")
		}
		if rows > 0 || bytes.Contains(data, []byte(text)) {
			found = append(found, entry.Name())
		}
		return err
	}))
	return found
}

func TestPurgeLeavesNoTraceInStateOrOutput(t *testing.T) {
	const secret = "zzSECRETzz"
	d := open(t)
	d.launchBoth("a", secret+" a")
	d.run("COMPACT")
	d.post("bob", secret)
	d.post("bob", "b")
	d.awaitCaughtUp(2)
	if found := d.traces(secret); len(found) < 5 {
		t.Fatalf("before the purge it is only in %v", found)
	}
	d.run("DELETE FROM posts WHERE contains(text, $1)", secret)
	d.run("PURGE posts")
	// The topologies outlast the restarts too.
	if found := d.traces(secret); len(found) > 0 {
		t.Errorf("after the purge it is in %v", found)
	}
	d.post("ann", "a")
	d.awaitCaughtUp(2)
	d.wantTalliesOfSQL()
	d.want("FROM totals ORDER BY word", "a 2; b 1")
	d.want("SELECT count(*) FROM sys.streams WHERE error IS NOT NULL", "0")
}

func TestStateOutlivesExpiredInput(t *testing.T) {
	d := open(t)
	_, stop := d.launchBoth("a", "a b", "a")
	stop()
	d.run("ALTER STREAM posts SET (retention = '1 millisecond')")
	for d.rows("COMPACT; SELECT count(*) FROM posts") != "0" {
		continue
	}
	d.run("ALTER STREAM posts SET (retention = '1 day'); COMPACT")
	stored, err := filepath.Glob(filepath.Join(d.configs[0].Dir, "segments", "sys.state*"))
	d.must(err)
	reader, err := duck.Open(duck.Config{Dirs: []string{d.configs[0].Dir}})
	d.must(err)
	defer reader.Close()
	if versions, err := reader.Count(d.ctx, "FROM "+duck.ReadParquet(stored)+` WHERE "key" = 'count/ann a'`); versions != 1 {
		t.Errorf("%d values of a key are stored (%v), want only the last", versions, err)
	}
	_, err = d.admin.Query(d.ctx, "REVERT COMMITS WHERE origin = 'topology:tally'")
	wantError(t, err, "topology tally would have to read rows of posts again that have expired")

	d.launch(tallying(d.config("tally"), topology.Share{}, 3))
	mistake := d.post("ann", "a a")
	d.post("ann", "a b")
	d.await("SELECT word, n FROM counts ORDER BY word", "a 6; b 2")
	d.run(fmt.Sprint("REVERT COMMIT ", mistake))
	d.await("SELECT word, n FROM counts ORDER BY word", "a 4; b 2")
}

func TestAForgottenTopologyStopsAndThenStartsOver(t *testing.T) {
	d := open(t)
	d.post("ann", "a")
	ended := make(chan error)
	go func() { ended <- topology.Run(d.ctx, tallying(d.config("tally"), topology.Share{}, 1)) }()
	d.awaitCaughtUp(1)
	d.forget("TALLY")
	d.post("ann", "a")
	wantError(t, <-ended, "has been forgotten")

	d.run("REVERT COMMITS WHERE origin = 'topology:tally'")
	d.launchBoth()
}

func (d *database) forget(name string) {
	request, err := http.NewRequestWithContext(d.ctx, http.MethodDelete, "http://"+d.address()+"/v1/topologies/"+name, nil)
	d.must(err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	d.must(response.Body.Close())
}

func TestRevertingACommitHidesAllItsOutputs(t *testing.T) {
	d := open(t)
	d.run("CREATE STREAM firsts (who TEXT, text TEXT); CREATE STREAM copies (who TEXT, text TEXT)")
	d.post("ann", "a b")
	flow := topology.New(d.config("fan"))
	posts := topology.Read[post](flow, "posts", topology.Share{})
	topology.Write(posts, "firsts")
	topology.Write(posts, "copies")
	topology.Write(topology.AddBolt(flow, "split", 1, topology.Func(split), posts.Shuffle()), "totals")
	catchUp := func() {
		defer d.launch(flow)()
		d.awaitCaughtUp(1)
	}
	const revert, counts = "REVERT COMMITS WHERE origin = 'topology:fan'", "SELECT (SELECT count(*) FROM copies), count(*) FROM totals"
	catchUp()
	d.run("DROP STREAM firsts")
	d.run(revert)
	d.want(counts, "0 0")

	d.run("UNDROP STREAM firsts")
	catchUp()
	d.want("SELECT count(*) FROM firsts", "1")
	d.forget("fan")
	d.run("COMPACT")
	d.want(counts, "1 2")
	reverted := d.run(revert).Commit
	d.want(counts, "0 0")
	d.run(fmt.Sprint("REVERT COMMIT ", reverted))
	d.want(counts, "1 2")
}
