package topology_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshetdb/freshet/topology"
)

func TestFailuresLeaveOnlyDeadLetters(t *testing.T) {
	d := open(t)
	d.run("CREATE STREAM mixed (who TEXT, text JSON); CREATE STREAM lengths (n TINYINT); CREATE STREAM words (word TEXT) WITH (dedup_key = 'word')")
	var calls atomic.Int64
	build := func(config topology.Config) *topology.Topology {
		config.DeadLetters = "dead letters"
		flow := topology.New(config)
		words := topology.AddBolt(flow, "split", 1, topology.Func(func(task *topology.Task[tally], p post) error {
			task.EmitTo("lengths", map[string]int{"n": len(p.Text)})
			return split(task, p)
		}), topology.Read[post](flow, "mixed", topology.Share{}).Shuffle())
		topology.Write(topology.AddBolt(flow, "count", 1, topology.Func(func(task *topology.Task[tally], t tally) error {
			if err := count(task, t); err != nil || t.Word == "poison" || calls.Add(1)%2 == 0 {
				return errors.New("no luck")
			}
			return nil
		}), words.Fields(func(t tally) string { return t.Word })), "tallies")
		topology.Write(topology.Named[map[string]int](words, "lengths"), "lengths")
		topology.Write(words, "words")
		return flow
	}
	config := d.config("fussy")
	wantError(t, topology.Run(d.ctx, build(config)), `it is missing, and CREATE STREAM IF NOT EXISTS "dead letters" (topology TEXT`)
	config.Client = d.admin
	written := d.run(`INSERT INTO mixed VALUES ('ann', '"a poison a"'), ('bob', '7'), ('cy', $1)`, `"a`+strings.Repeat(" ", 200)+`"`).Commit
	d.launch(build(config))
	for range 2 {
		d.awaitCaughtUp(1)
		d.want("SELECT word, n FROM tallies ORDER BY n", "a 1; a 2; a 3")
		d.want("FROM words ORDER BY word", "a; poison")
		d.want("FROM lengths", "10")
		d.want("SELECT stream, raw FROM sys.rejects WHERE live", `lengths {"n":201}`)
		d.want(`SELECT topology, bolt, left(cause, 29), tries, coalesce(tuple->>'word', tuple->>'text'), root->>'who' FROM "dead letters" ORDER BY bolt`,
			"fussy count no luck 3 poison ann; fussy mixed json: cannot unmarshal number 1 7 bob")
		d.want("SELECT count(*), min(stream), min(rows) FROM sys.commits WHERE live AND origin = 'topology:fussy'", "1 tallies 3")

		reverted := d.run(fmt.Sprint("REVERT COMMIT ", written)).Commit
		d.want(`SELECT (SELECT sum(rows) FROM sys.streams), count(*) FROM sys.rejects WHERE live`, "0 0")
		d.run(fmt.Sprint("REVERT COMMIT ", reverted))
	}
}

func TestLargeBatches(t *testing.T) {
	d := open(t)
	d.run("INSERT INTO posts SELECT 'u' || i % 5, repeat('w', 20) || i % 20000 FROM range(45000) t(i)")
	config := d.config("tally")
	config.MaxPending = 20_000
	stop := d.launch(tallying(config, topology.Share{}, 2))
	d.awaitCaughtUp(1)
	stop()
	d.run("DELETE FROM posts WHERE _id = 30000")
	d.want("SELECT count(*) FROM tallies", "20000")
	d.launch(tallying(config, topology.Share{}, 3))
	d.awaitCaughtUp(1)
	d.wantTalliesOfSQL()
}

func TestATupleIsAcknowledgedOnceItIsStored(t *testing.T) {
	d := open(t)
	flow := topology.New(d.config("own"))
	spout := &numbers{end: 20, onAck: func(n int) {
		if result, err := d.admin.Query(d.ctx, "FROM tallies WHERE n = $1", n); err != nil || len(result.Rows) != 1 {
			t.Errorf("%d was acknowledged before it was stored: %v", n, err)
		}
	}}
	topology.Write(topology.AddBolt(flow, "wrap", 2, topology.Func(func(task *topology.Task[tally], n int) error {
		task.Emit(tally{N: n})
		return nil
	}), spout.add(flow).Shuffle()), "tallies")
	d.must(topology.Run(d.ctx, flow))
	d.want("SELECT count(*), min(origin) FROM tallies JOIN sys.commits ON commit = _commit", "20 topology:own")
}

func TestMissingStreamsAreFoundAtTheStart(t *testing.T) {
	d := open(t)
	for _, c := range []struct{ from, into, cause string }{
		{"post", "tallies", `read post: `}, {"posts", "tally", "write to tally: "}, {"totals", "tallies", "is a table"}, {"posts", "counts", "is a view"},
	} {
		flow := topology.New(d.config("lost"))
		topology.Write(topology.Read[post](flow, c.from, topology.Share{}), c.into)
		wantError(t, topology.Run(d.ctx, flow), c.cause)
	}
}

func TestStateThatCannotBeStoredFailsOnlyItsTuple(t *testing.T) {
	d := open(t)
	nested := func(depth int) string { return strings.Repeat("[", depth) + `"\"[{"` + strings.Repeat("]", depth) }
	d.run("INSERT INTO posts VALUES ('ann', $1), ('bob', $2)", nested(127), nested(128))
	config := d.config("deep")
	config.Client, config.DeadLetters = d.admin, "dead"
	flow := topology.New(config)
	topology.Write(topology.AddBolt(flow, "keep", 1, topology.Func(func(task *topology.Task[tally], p post) error {
		task.Emit(tally{Who: p.Who})
		return task.SetState(json.RawMessage(p.Text))
	}), topology.Read[post](flow, "posts", topology.Share{}).Fields(func(p post) string { return p.Who })), "tallies")
	d.launch(flow)
	d.awaitCaughtUp(1)
	d.want("SELECT who, cause FROM tallies, dead", `ann the state of the key "bob" nests more than 127 deep`)
}
