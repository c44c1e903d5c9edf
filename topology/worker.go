package topology

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/client"
)

const (
	// inboxTuples may wait for a task. Past that, whoever sends it more waits, and so in the end does the spout.
	inboxTuples    = 1024
	longestBackoff = time.Minute
)

// worker is one task of a bolt.
//
// One goroutine at a time has the worker. While it is in Process it touches nothing here but its own Task, so when a
// try times out the worker can go to a new goroutine, and the old one be left to find that out if it ever returns.
type worker[In, Out any] struct {
	*run
	tuples *Stream[Out]
	index  int
	keyed  bool
	open   Open[In, Out]
	inbox  *queue[envelope[In]]

	// steps is odd during a try. Whoever moves it on from there has the worker.
	steps atomic.Uint64
	// dismiss ends the context of the present bolt.
	dismiss context.CancelFunc
	taken   []envelope[In]
	next    int
	// failures counts those of the next tuple.
	failures int
	state    client.State
	// changed is nil unless the state is stored.
	changed map[string]bool

	// seenStep was first seen by inspect at seenAt.
	seenStep uint64
	seenAt   time.Time
}

func addWorkers[In, Out any](r *run, tuples *Stream[Out], tasks int, keyed bool, open Open[In, Out]) {
	workers, inboxes := make([]*worker[In, Out], tasks), make([]*queue[envelope[In]], tasks)
	for i := range workers {
		inboxes[i] = newQueue[envelope[In]](r.ctx, inboxTuples)
		w := &worker[In, Out]{run: r, tuples: tuples, index: i, keyed: keyed, open: open, inbox: inboxes[i], state: client.State{}}
		if r.share != nil {
			w.changed = map[string]bool{}
		}
		workers[i], r.bolts = w, append(r.bolts, w)
		r.starts = append(r.starts, func() {
			r.tasks.Add(1)
			go w.serve(nil)
		})
	}
	r.inboxes[tuples.node.name] = inboxes
	for key, value := range r.stored[tuples.node.name] {
		workers[taskOf(key, tasks)].state[key] = value
	}
}

var (
	// errBroken marks a failure after which a bolt must be opened again.
	errBroken = errors.New("the bolt is broken")
	// errOutOfStep marks one that shows an earlier try to have been wrong, which no replay can mend.
	errOutOfStep = errors.New("the bolt's answers are out of step")
)

// serve has the worker until the run ends or a try is abandoned. It is told of the failure that came before it, if any.
func (w *worker[In, Out]) serve(failure error) {
	for name := w.tuples.node.name; w.retryOrBury(failure); {
		ctx, dismiss := context.WithCancel(w.ctx)
		w.dismiss = dismiss
		var bolt Bolt[In, Out]
		if err := protect(func() (err error) { bolt, err = w.open(ctx, w.index); return err }); err != nil {
			w.stop(fmt.Errorf("open %s: %w", name, err))
			break
		}
		var abandoned bool
		abandoned, failure = w.feed(bolt, w.newTask(ctx))
		dismiss()
		if w.close(name, bolt); abandoned {
			return
		}
	}
	w.tasks.Done()
}

func (w *worker[In, Out]) newTask(ctx context.Context) *Task[Out] {
	task := &Task[Out]{ctx: ctx, index: w.index, keyed: w.keyed, named: map[string]anyOutlet{}}
	for name, stream := range w.tuples.node.streams {
		task.named[name] = stream.newOutlet(w.run)
		task.outlets = append(task.outlets, task.named[name])
	}
	task.main = task.named[""].(*outlet[Out])
	return task
}

// feed gives a bolt tuples until the run ends, the bolt breaks, or a try is abandoned.
func (w *worker[In, Out]) feed(bolt Bolt[In, Out], task *Task[Out]) (abandoned bool, failure error) {
	for w.ctx.Err() == nil {
		if w.next == len(w.taken) {
			w.taken, w.next = w.inbox.take(w.taken), 0
			continue
		}
		in := w.taken[w.next]
		if task.key, task.changed, task.flaw = in.key, false, nil; w.keyed {
			task.state = w.state[in.key]
		}
		step := w.steps.Add(1)
		err := try(bolt, task, in.tuple)
		if !w.steps.CompareAndSwap(step, step+1) {
			return true, nil
		}
		if err == nil {
			w.accept(task, in.tree)
			continue
		}
		for _, out := range task.outlets {
			out.discard()
		}
		if errors.Is(err, errOutOfStep) {
			w.stop(fmt.Errorf("%s: %w", w.tuples.node.name, err))
		}
		if _, isPanic := errors.AsType[*panicked](err); isPanic || errors.Is(err, errBroken) {
			return false, err
		}
		w.retryOrBury(err)
	}
	return false, nil
}

func try[In, Out any](bolt Bolt[In, Out], task *Task[Out], tuple In) (err error) {
	defer recoverInto(&err)
	if err := bolt.Process(task, tuple); err != nil {
		return err
	}
	return task.flaw
}

// accept makes a try count. The tree hears last, so whoever sees it done sees the state too.
func (w *worker[In, Out]) accept(task *Task[Out], tree tree) {
	if task.changed {
		if task.state == nil {
			delete(w.state, task.key)
		} else {
			w.state[task.key] = task.state
		}
		if w.changed != nil {
			w.changed[task.key] = true
		}
	}
	w.next, w.failures = w.next+1, 0
	children := 0
	for _, out := range task.outlets {
		children += out.count()
	}
	tree.grow(children - 1)
	for _, out := range task.outlets {
		out.send(tree)
	}
}

// retryOrBury deals with a failure of the next tuple, if there was one, and reports whether the run is still going.
func (w *worker[In, Out]) retryOrBury(failure error) bool {
	if failure == nil || w.ctx.Err() != nil {
		return w.ctx.Err() == nil
	}
	if w.failures++; w.failures < w.config.Tries {
		w.config.Logger.Warn("a tuple is replayed", "bolt", w.tuples.node.name, "task", w.index, "tries", w.failures, "cause", failure)
		return w.sleep(min(min(w.config.Backoff, longestBackoff)<<min(w.failures-1, 20), longestBackoff))
	}
	in := w.taken[w.next]
	w.next, w.failures = w.next+1, 0
	w.bury(w.tuples.node.name, in.tuple, in.tree, w.config.Tries, failure)
	return w.ctx.Err() == nil
}

func (w *worker[In, Out]) inspect(now time.Time) {
	step := w.steps.Load()
	if step != w.seenStep {
		w.seenStep, w.seenAt = step, now
	} else if step%2 == 1 && now.Sub(w.seenAt) >= w.config.Timeout && w.steps.CompareAndSwap(step, step+1) {
		w.dismiss()
		go w.serve(fmt.Errorf("timed out after %s", w.config.Timeout))
	}
}

func (w *worker[In, Out]) takeChanges(into client.State) {
	for key := range w.changed {
		into[w.tuples.node.name+"/"+key] = w.state[key]
	}
	clear(w.changed)
}
