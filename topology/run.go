package topology

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/client"
)

// run is a topology's tasks from one state on. A rewind ends it, and begins another.
type run struct {
	*Topology
	ctx context.Context
	// stop ends the run. The first cause is its result.
	stop context.CancelCauseFunc
	// tasks counts the goroutines that the end of the run waits for, which an abandoned one has left.
	tasks sync.WaitGroup

	position client.Position
	// stored is the state that was resumed, by bolt and key, until the tasks have taken it.
	stored map[string]client.State
	// inboxes has each bolt's []*queue[envelope[In]], by its name.
	inboxes map[string]any
	bolts   []boltTask
	starts  []func()

	outbox      *outbox
	deadLetters int
	// spouting counts the tasks of spouts that have not ended.
	spouting atomic.Int64
}

// boltTask is what a run needs of a bolt's task, whatever its types.
type boltTask interface {
	// inspect abandons a try that has lasted too long.
	inspect(now time.Time)
	// takeChanges adds the state that changed since the last call. The task must be idle.
	takeChanges(into client.State)
}

var errFinished = errors.New("every spout has ended")

func newRun(ctx context.Context, t *Topology, deadLetters int) *run {
	r := &run{Topology: t, inboxes: map[string]any{}, outbox: newOutbox(t), deadLetters: deadLetters}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	return r
}

func (r *run) complete() error {
	if err := r.start(); err != nil {
		r.stop(err)
	}
	ended := make(chan struct{})
	go func() {
		r.tasks.Wait()
		close(ended)
	}()
	// This goes on while the run ends, or a bolt that hangs would keep it from that.
	inspections := time.NewTicker(max(r.config.Timeout/8, time.Millisecond))
	defer inspections.Stop()
	for {
		select {
		case now := <-inspections.C:
			for _, task := range r.bolts {
				task.inspect(now)
			}
		case <-ended:
			if err := context.Cause(r.ctx); !errors.Is(err, errFinished) {
				return err
			}
			return nil
		}
	}
}

func (r *run) start() error {
	if r.share != nil {
		if err := r.resume(); err != nil {
			return err
		}
	} else {
		r.spawn(r.writeOutbox)
	}
	// A task sends to the queues of those that were added after it.
	for i := len(r.prepare) - 1; i >= 0; i-- {
		r.prepare[i](r)
	}
	r.stored = nil
	for _, start := range r.starts {
		start()
	}
	return nil
}

// spawn runs a function whose failure ends the run.
func (r *run) spawn(work func() error) {
	r.tasks.Go(func() {
		if err := protect(work); err != nil {
			r.stop(err)
		}
	})
}

// panicked is the error of users' code that panicked.
type panicked struct {
	value any
	stack []byte
}

func (p *panicked) Error() string { return fmt.Sprintf("panic: %v\n\n%s", p.value, p.stack) }

func protect(work func() error) (err error) {
	defer recoverInto(&err)
	return work()
}

func recoverInto(err *error) {
	if value := recover(); value != nil {
		*err = &panicked{value, debug.Stack()}
	}
}

// sleep reports whether the run is still going.
func (r *run) sleep(pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-r.ctx.Done():
		return false
	}
}

// signal wakes whoever waits on a channel with room for one, now or next.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
