package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	public "github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/topology"
)

const (
	// stormHeadline is the rate for one node that Storm is known by. It is not measured here.
	stormHeadline        = 1_000_000
	stormFigure   system = "Storm's headline, not measured"
	inProcess     system = "in process"

	tupleTextBytes = 92
)

// tuple has 100 bytes. Its key is the first two letters of its text.
type tuple struct {
	N    int64  `json:"n"`
	Text string `json:"text"`
}

// letters is the random text from which tuples are cut.
var letters = sync.OnceValue(func() string {
	random, text := rand.New(rand.NewPCG(1, 1)), make([]byte, 1<<16+tupleTextBytes)
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return string(text)
})

// newTuple gives each tuple a copy of its own, as a real source would.
func newTuple(n int64) tuple {
	return tuple{n, strings.Clone(letters()[uint16(n*tupleTextBytes+n>>14):][:tupleTextBytes])}
}

func (b *bench) measureTopology() error {
	local := b.repeat(freshetSystem, func() (float64, error) { return runInProcess(b.ctx, int64(b.events)) })
	b.row("topology: "+quantity(b.events)+" tuples of 100 bytes, spout, bolt, bolt, each acknowledged", perSecond,
		local, stormFigure, figure{value: stormHeadline}, atLeast(1))
	b.row("topology: "+quantity(b.events/10)+" of them from stream to stream, exactly once", perSecond,
		b.repeat(freshetSystem, func() (float64, error) { return b.runThroughFreshet(int64(b.events / 10)) }), inProcess, local, noTarget)
	return nil
}

// addBolts passes tuples through a shuffle and a fields grouping, and each bolt has a task for each core.
func addBolts(t *topology.Topology, tuples *topology.Stream[tuple], seen func(task int, in tuple)) *topology.Stream[tuple] {
	relayed := topology.AddBolt(t, "first", runtime.NumCPU(), topology.Func(func(task *topology.Task[tuple], in tuple) error {
		task.Emit(in)
		return nil
	}), tuples.Shuffle())
	return topology.AddBolt(t, "second", runtime.NumCPU(), topology.Func(func(task *topology.Task[tuple], in tuple) error {
		seen(task.Index(), in)
		task.Emit(in)
		return nil
	}), relayed.Fields(func(in tuple) string { return in.Text[:2] }))
}

// tupleSpout and tupleSum are padded, so that no two goroutines write to one cache line.
type tupleSpout struct {
	next, end int64
	_         [64]byte
	acked     tupleSum
}

type tupleSum struct {
	count, total int64
	_            [64]byte
}

func (s *tupleSum) add(in tuple) { s.count, s.total = s.count+1, s.total+in.N }

func (s *tupleSpout) Next(context.Context) (tuple, error) {
	if s.next++; s.next > s.end {
		return tuple{}, io.EOF
	}
	return newTuple(s.next), nil
}

func (s *tupleSpout) Ack(in tuple) { s.acked.add(in) }

func checkSums(what string, want int64, sums ...tupleSum) error {
	var all tupleSum
	for _, s := range sums {
		all.count, all.total = all.count+s.count, all.total+s.total
	}
	if all.count != want || all.total != want*(want+1)/2 {
		return fmt.Errorf("%d tuples were %s, whose numbers add up to %d; want those from 1 to %d", all.count, what, all.total, want)
	}
	return nil
}

func runInProcess(ctx context.Context, tuples int64) (float64, error) {
	t, spout, sums := topology.New(topology.Config{}), &tupleSpout{end: tuples}, make([]tupleSum, runtime.NumCPU())
	source := topology.AddSpout(t, "spout", 1, func(context.Context, int) (topology.Spout[tuple], error) { return spout, nil })
	addBolts(t, source, func(task int, in tuple) { sums[task].add(in) })
	start := time.Now()
	if err := topology.Run(ctx, t); err != nil {
		return 0, err
	}
	return float64(tuples) / time.Since(start).Seconds(), cmp.Or(checkSums("acknowledged", tuples, spout.acked), checkSums("processed", tuples, sums...))
}

// runThroughFreshet times a topology from its start until it has committed the last of a stream's rows to another.
func (b *bench) runThroughFreshet(tuples int64) (float64, error) {
	f, err := b.startFreshet()
	if err != nil {
		return 0, err
	}
	defer f.close()
	db, err := public.New(public.Config{URL: "http://" + f.addr})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if err := loadTuples(f, tuples); err != nil {
		return 0, err
	}
	t := topology.New(topology.Config{Name: "bench", Client: db})
	topology.Write(addBolts(t, topology.Read[tuple](t, "events", topology.Share{}), func(int, tuple) {}), "copies")
	ctx, stop := context.WithTimeout(b.ctx, requestTimeout)
	defer stop()
	ended, start := make(chan error, 1), time.Now()
	go func() { ended <- topology.Run(ctx, t) }()
	for lag := []byte(nil); string(lag) != "lag\n0\n"; {
		select {
		case err := <-ended:
			return 0, err
		case <-time.After(20 * time.Millisecond):
		}
		if lag, err = f.query("SELECT lag FROM sys.topologies"); err != nil {
			return 0, err
		}
	}
	rate := float64(tuples) / time.Since(start).Seconds()
	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		return 0, err
	}
	got, err := f.query("SELECT count(*), count(events.n), count(DISTINCT n) FROM copies LEFT JOIN events USING (n, text)")
	if want := fmt.Sprintf("\n%[1]d,%[1]d,%[1]d\n", tuples); err == nil && !strings.HasSuffix(string(got), want) {
		err = fmt.Errorf("the output is not a copy of the %d rows: %s", tuples, got)
	}
	return rate, err
}

func loadTuples(f *freshet, tuples int64) error {
	_, err := f.query("CREATE STREAM events (n BIGINT, text TEXT); CREATE STREAM copies (n BIGINT, text TEXT)")
	var lines []byte
	for n := int64(1); n <= tuples && err == nil; n++ {
		lines = append(append(append(strconv.AppendInt(append(lines, `{"n":`...), n, 10), `,"text":"`...), newTuple(n).Text...), "\"}\n"...)
		if n%fileEvents == 0 || n == tuples {
			_, err = f.send(buildRequest(f.addr, streamPath, ndjson.contentType, lines))
			lines = lines[:0]
		}
	}
	return err
}
