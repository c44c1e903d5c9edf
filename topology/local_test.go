package topology_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshetdb/freshet/topology"
)

// numbers is a spout of 0 to end-1.
type numbers struct {
	end         int
	next, acked atomic.Int64
	onAck       func(int)
	closed      bool
}

func (s *numbers) Next(context.Context) (int, error) {
	if s.next.Load() == int64(s.end) {
		return 0, io.EOF
	}
	return int(s.next.Add(1) - 1), nil
}

func (s *numbers) Ack(n int) {
	if s.acked.Add(1); s.onAck != nil {
		s.onAck(n)
	}
}

func (s *numbers) Close() error {
	s.closed = true
	return nil
}

func (s *numbers) add(t *topology.Topology) *topology.Stream[int] {
	return topology.AddSpout(t, "numbers", 1, func(context.Context, int) (topology.Spout[int], error) { return s, nil })
}

// catch keeps what each task of a bolt gets.
type catch[T any] struct {
	sync.Mutex
	byTask [][]T
}

func addCatch[T any](t *topology.Topology, name string, tasks int, inputs ...topology.Grouping[T]) *catch[T] {
	c := &catch[T]{byTask: make([][]T, tasks)}
	topology.AddBolt(t, name, tasks, topology.Func(func(task *topology.Task[struct{}], tuple T) error {
		c.Lock()
		defer c.Unlock()
		c.byTask[task.Index()] = append(c.byTask[task.Index()], tuple)
		return nil
	}), inputs...)
	return c
}

func (c *catch[T]) want(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(c.byTask); got != want {
		t.Errorf("the tasks got %s, want %s", got, want)
	}
}

func local(config topology.Config) *topology.Topology {
	config.Logger = quiet
	return topology.New(config)
}

func mustRun(t *testing.T, flow *topology.Topology) {
	t.Helper()
	if err := topology.Run(t.Context(), flow); err != nil {
		t.Fatal(err)
	}
}

func TestGroupings(t *testing.T) {
	flow, spout := local(topology.Config{}), &numbers{end: 6}
	source := spout.add(flow)
	relay := topology.AddBolt(flow, "relay", 1, topology.Func(func(task *topology.Task[int], n int) error {
		task.EmitDirect("", n/2, n)
		task.EmitTo("names", fmt.Sprint("#", n))
		return nil
	}), source.Shuffle())
	shuffled, byParity := addCatch(flow, "shuffle", 3, source.Shuffle()), addCatch(flow, "fields", 5, source.Fields(func(n int) string { return fmt.Sprint(n % 2) }))
	wanted := map[*catch[int]]string{
		addCatch(flow, "all", 2, source.All()):       "[[0 1 2 3 4 5] [0 1 2 3 4 5]]",
		addCatch(flow, "global", 2, source.Global()): "[[0 1 2 3 4 5] []]",
		addCatch(flow, "direct", 3, relay.Direct()):  "[[0 1] [2 3] [4 5]]",
		addCatch(flow, "custom", 3, source.Custom(func(n, tasks int) []int { return []int{0, tasks - 1}[:n%3] })): "[[1 2 4 5] [] [2 5]]",
	}
	named, both := addCatch(flow, "named", 1, topology.Named[string](relay, "names").Shuffle()), addCatch(flow, "both", 1, source.All(), relay.All())
	mustRun(t, flow)

	for c, want := range wanted {
		c.want(t, want)
	}
	named.want(t, "[[#0 #1 #2 #3 #4 #5]]")
	slices.Sort(both.byTask[0])
	both.want(t, "[[0 0 1 1 2 2 3 3 4 4 5 5]]")
	slices.SortFunc(shuffled.byTask, slices.Compare)
	shuffled.want(t, "[[0 3] [1 4] [2 5]]")
	byParity.byTask = slices.DeleteFunc(byParity.byTask, func(got []int) bool { return got == nil })
	if slices.SortFunc(byParity.byTask, slices.Compare); len(byParity.byTask[0]) < 6 { // the two keys may share a task
		byParity.want(t, "[[0 2 4] [1 3 5]]")
	}
	if spout.acked.Load() != 6 || !spout.closed {
		t.Errorf("%d tuples were acknowledged, and closed is %t", spout.acked.Load(), spout.closed)
	}
}

func TestAStalledBoltHoldsBackAcksAndTheSpout(t *testing.T) {
	for pending, want := range map[int]func(int64) bool{
		10:        func(pulled int64) bool { return pulled == 10 },
		1_000_000: func(pulled int64) bool { return pulled < 5000 },
	} {
		synctest.Test(t, func(t *testing.T) {
			flow, spout, gate := local(topology.Config{MaxPending: pending}), &numbers{end: 20_000}, make(chan struct{})
			doubled := topology.AddBolt(flow, "double", 1, topology.Func(func(task *topology.Task[int], n int) error {
				task.Emit(n)
				task.Emit(n)
				return nil
			}), spout.add(flow).Shuffle())
			addCatch(flow, "quick", 1, doubled.Shuffle())
			topology.AddBolt(flow, "slow", 1, topology.Func(func(*topology.Task[int], int) error {
				<-gate
				return nil
			}), doubled.Shuffle())
			go func() {
				if synctest.Wait(); spout.acked.Load() != 0 || !want(spout.next.Load()) {
					t.Errorf("with %d pending, %d tuples were pulled and %d acknowledged", pending, spout.next.Load(), spout.acked.Load())
				}
				close(gate)
			}()
			if mustRun(t, flow); spout.acked.Load() != 20_000 {
				t.Errorf("%d tuples were acknowledged", spout.acked.Load())
			}
		})
	}
}

func TestAFailedTryLeavesNothingAndIsReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flow, stuck := local(topology.Config{Tries: 5}), make(chan struct{})
		defer close(stuck)
		var tries, opened atomic.Int64
		summing := topology.Func(func(task *topology.Task[int], n int) error {
			var sum []int
			if err := task.State(&sum); err != nil {
				return err
			}
			task.Emit(len(sum)*10 + n)
			if err := task.SetState(append(sum, n)); err != nil {
				return err
			}
			switch tries.Add(1) % 5 {
			case 1:
				return errors.New("not yet")
			case 2:
				panic("not yet")
			case 3:
				<-task.Context().Done()
			case 4:
				<-stuck
				task.Emit(-1)
			}
			return nil
		})
		sums := topology.AddBolt(flow, "flaky", 1, func(ctx context.Context, task int) (topology.Bolt[int, int], error) {
			opened.Add(1)
			return summing(ctx, task)
		}, (&numbers{end: 3}).add(flow).Global())
		got := addCatch(flow, "catch", 1, sums.Shuffle())
		mustRun(t, flow)
		if got.want(t, "[[0 11 22]]"); tries.Load() != 15 || opened.Load() != 10 {
			t.Errorf("there were %d tries of %d bolts", tries.Load(), opened.Load())
		}
	})
}

func TestWithoutDeadLettersAFailureEndsTheRun(t *testing.T) {
	for cause, process := range map[string]func(*topology.Task[int], int) error{
		"bad failed on 0 (tries: 3)":         func(*topology.Task[int], int) error { return io.ErrNoProgress },
		"panic: oh":                          func(*topology.Task[int], int) error { panic("oh") },
		"timed out after 30s":                func(task *topology.Task[int], _ int) error { <-task.Context().Done(); return nil },
		`no stream named "other"`:            func(task *topology.Task[int], _ int) error { task.EmitTo("other", 1); return nil },
		"a string was emitted to a stream":   func(task *topology.Task[int], _ int) error { task.EmitTo("", "1"); return nil },
		"need EmitDirect":                    func(task *topology.Task[int], _ int) error { task.Emit(1); return nil },
		"catch has no task 2":                func(task *topology.Task[int], _ int) error { task.EmitDirect("", 2, 1); return nil },
		"are all Fields or Global has state": func(task *topology.Task[int], _ int) error { return task.SetState(1) },
	} {
		synctest.Test(t, func(t *testing.T) {
			flow, spout := local(topology.Config{}), &numbers{end: 1}
			addCatch(flow, "catch", 2, topology.AddBolt(flow, "bad", 1, topology.Func(process), spout.add(flow).Shuffle()).Direct())
			if wantError(t, topology.Run(t.Context(), flow), cause); spout.acked.Load() != 0 {
				t.Errorf("the tuple was acknowledged after %s", cause)
			}
		})
	}
}

func TestAHungBoltDoesNotOutlastItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flow, stuck := local(topology.Config{}), make(chan struct{})
		defer close(stuck)
		topology.AddBolt(flow, "hung", 1, topology.Func(func(*topology.Task[int], int) error { <-stuck; return nil }), (&numbers{end: 9}).add(flow).All())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := topology.Run(ctx, flow); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestMistakesInTheGraph(t *testing.T) {
	source := func(flow *topology.Topology) *topology.Stream[int] { return new(numbers).add(flow) }
	for cause, build := range map[string]func(*topology.Topology){
		"has no spout":                 func(*topology.Topology) {},
		"two spouts or bolts":          func(f *topology.Topology) { addCatch(f, "numbers", 1, source(f).All()) },
		"at least one task":            func(f *topology.Topology) { addCatch(f, "b", 0, source(f).All()) },
		"without a slash":              func(f *topology.Topology) { addCatch(f, "a/b", 1, source(f).All()) },
		"reads no stream":              func(f *topology.Topology) { addCatch[int](f, "b", 1) },
		"not of this topology":         func(f *topology.Topology) { addCatch(f, "b", 1, source(local(topology.Config{})).All()) },
		"only bolts can name a task":   func(f *topology.Topology) { addCatch(f, "b", 1, source(f).Direct()) },
		"only bolts have named stream": func(f *topology.Topology) { topology.Named[int](source(f), "n") },
		"need Config.Client":           func(f *topology.Topology) { topology.Write(source(f), "s") },
		"the function of b is nil":     func(f *topology.Topology) { topology.AddBolt(f, "b", 1, topology.Func[int, int](nil), source(f).All()) },
		"b groups by a function":       func(f *topology.Topology) { addCatch(f, "b", 1, source(f).Fields(nil)) },
		"c groups by a function":       func(f *topology.Topology) { addCatch(f, "c", 1, source(f).Custom(nil)) },
		"writes tuples of int":         func(f *topology.Topology) { topology.Write(source(f), "s") },
		"needs Config.Name":            func(f *topology.Topology) { topology.Read[int](f, "s", topology.Share{}) },
		"can have no other spout":      func(f *topology.Topology) { source(f); topology.Read[int](f, "s", topology.Share{}) },
	} {
		flow := local(topology.Config{})
		build(flow)
		wantError(t, topology.Run(t.Context(), flow), cause)
	}
	flow := local(topology.Config{Name: "loop", DeadLetters: "Posts"})
	topology.Read[post](flow, "posts", topology.Share{})
	wantError(t, topology.Run(t.Context(), flow), "would go round for ever")
}

func TestAFailureThatAReplayMendsIsLogged(t *testing.T) {
	var log strings.Builder
	flow, tries := topology.New(topology.Config{Backoff: time.Microsecond, Logger: slog.New(slog.NewTextHandler(&log, nil))}), 0
	topology.AddBolt(flow, "shaky", 1, topology.Func(func(*topology.Task[int], int) error {
		if tries++; tries == 1 {
			panic("oh")
		}
		return nil
	}), (&numbers{end: 1}).add(flow).Shuffle())
	if mustRun(t, flow); !strings.Contains(log.String(), `bolt=shaky task=0 tries=1 cause="panic: oh`) {
		t.Errorf("the log has %q", &log)
	}
}
