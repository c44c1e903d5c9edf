package topology_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/topology"
)

func TestKilledAtRandomGivesTheCountsOfSQL(t *testing.T) { killAtRandom(open(t)) }

// killAtRandom has two processes share a stream, and a second topology read their output, while history is changed under them.
func killAtRandom(d *database) {
	seed := rand.Uint64()
	d.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	var processes [2]*exec.Cmd
	kill := func(part int) {
		if p := processes[part]; p != nil {
			_ = p.Process.Kill()
			if _ = p.Wait(); p.ProcessState.Exited() {
				d.Errorf("part %d ended by itself: %s", part, p.Stderr)
			}
		}
	}
	revive := func(part int) {
		kill(part)
		processes[part] = exec.Command(os.Args[0], "tally", "http://"+d.address(), d.writerToken, fmt.Sprint(part))
		processes[part].Stderr = new(strings.Builder)
		d.must(processes[part].Start())
	}
	for part := range processes {
		revive(part)
		defer kill(part)
	}
	d.launch(totalling(d.config("total")))

	var writes, undoable []int64
	for round := range 3 {
		for range 8 {
			receipt, err := d.admin.Write(d.ctx, "posts", client.Bytes(randomPosts(random, 100)), client.WriteOptions{})
			d.must(err)
			writes = append(writes, receipt.Commit)
			// Once some part has committed, so that kills and reverts fall amid the work.
			const latest = "SELECT coalesce(max(commit), 0) FROM sys.commits WHERE origin = 'topology:tally'"
			d.await(fmt.Sprintf("SELECT (%s) > %d OR (SELECT max(lag) FROM sys.topologies) = 0", latest, receipt.Commit), "true")
			time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
			revive(random.IntN(2))
			// The first round has only kills.
			switch step := random.IntN(4); {
			case round == 0:
			case step == 0:
				i := random.IntN(len(writes))
				undoable = append(undoable, d.run(fmt.Sprint("REVERT COMMIT ", writes[i])).Commit)
				writes = append(writes[:i], writes[i+1:]...)
			case step == 1:
				deleted := d.run("DELETE FROM posts WHERE _id % 97 = $1 AND _commit >= $2", random.IntN(97), writes[len(writes)/2])
				if !deleted.Rows[0][0].IsNull() {
					undoable = append(undoable, deleted.Commit)
				}
			case step == 2 && len(undoable) > 0:
				d.run(fmt.Sprint("REVERT COMMIT ", undoable[0]))
				undoable = undoable[1:]
			}
		}
		if round > 0 {
			d.run(fmt.Sprint("REVERT COMMIT ", writes[len(writes)-3]))
			writes = append(writes[:len(writes)-3], writes[len(writes)-2:]...)
		}
		d.awaitCaughtUp(3)
		d.wantTalliesOfSQL()
		d.wantTotalsOfSQL()
		d.run("COMPACT")
	}
	d.want("SELECT count(*) > 1000 FROM tallies", "true")
}

func randomPosts(random *rand.Rand, count int) (lines []byte) {
	for range count {
		lines = fmt.Appendf(lines, `{"who":"u%d","text":"w%d w%d"}`+"\n", random.IntN(8), random.IntN(20), random.IntN(20))
	}
	return lines
}

func TestSharesTakeDifferentKeys(t *testing.T) {
	d := open(t)
	d.run("INSERT INTO posts SELECT 'u' || i % 60, 'a' FROM range(600) t(i)")
	for part := range 3 {
		config := d.config("tally")
		config.Tag = fmt.Sprint(part)
		d.launch(tallying(config, topology.Share{Key: "WHO", Part: part, Parts: 3}, 2))
	}
	d.awaitCaughtUp(3)
	d.wantTalliesOfSQL()
	// Stored state depends on which part has which key.
	d.want("SELECT tag, count(DISTINCT who) FROM tallies JOIN sys.commits ON commit = _commit GROUP BY 1 ORDER BY 1", "0 15; 1 25; 2 20")

	for share, cause := range map[topology.Share]string{
		{}:                              "reads its stream in 3 parts by WHO, not whole",
		{Key: "who", Parts: 2}:          "not in 2 parts by who",
		{Key: "text", Parts: 3}:         "not in 3 parts by text",
		{Key: "whom", Parts: 3}:         `no column "whom"`,
		{Parts: 3}:                      "needs a key",
		{Key: "who", Part: 3, Parts: 3}: "no part 3 of 3",
	} {
		wantError(t, topology.Run(d.ctx, tallying(d.config("tally"), share, 1)), cause)
	}
}

func TestTwoProcessesOfOneShareCountOnce(t *testing.T) {
	d := open(t)
	d.run("INSERT INTO posts SELECT 'u', 'w' || i % 7 FROM range(300) t(i)")
	for _, size := range []int{10, 15} {
		config := d.config("tally")
		config.MaxPending = size
		d.launch(tallying(config, topology.Share{}, 2))
	}
	d.awaitCaughtUp(1)
	d.wantTalliesOfSQL()
}
