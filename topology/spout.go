package topology

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// Spout is a source of tuples. If it is an [io.Closer] it is closed when the run ends.
type Spout[T any] interface {
	// Next waits for a tuple, or for ctx to end. After the last it returns io.EOF. Any other error ends Run.
	Next(ctx context.Context) (T, error)
	// Ack says that all that came from a tuple is done, and what was written is stored. That includes dead letters.
	// Its calls come one at a time and in any order, and may overlap one of Next.
	Ack(tuple T)
}

// AddSpout adds a spout of some tasks, each of which opens its own.
func AddSpout[T any](t *Topology, name string, tasks int, open func(ctx context.Context, task int) (Spout[T], error)) *Stream[T] {
	tuples := newStream[T](t, name, false)
	t.spouts++
	t.add(name, tasks, func(r *run) {
		r.spouting.Add(int64(tasks))
		for index := range tasks {
			s := &spoutTask[T]{run: r, name: name, out: tuples.outlet(r), acks: newQueue[T](r.ctx, r.config.MaxPending), acked: make(chan struct{}, 1)}
			r.starts = append(r.starts, func() {
				r.spawn(func() error {
					spout, err := open(r.ctx, index)
					if err != nil {
						return fmt.Errorf("open %s: %w", name, err)
					}
					s.serve(spout)
					return nil
				})
			})
		}
	})
	return tuples
}

type spoutTask[T any] struct {
	*run
	name    string
	out     *outlet[T]
	acks    *queue[T]
	acked   chan struct{}
	pending atomic.Int64
}

func (s *spoutTask[T]) serve(spout Spout[T]) {
	defer s.close(s.name, spout)
	var acking sync.WaitGroup
	defer acking.Wait()
	acking.Go(func() {
		if err := protect(func() error { return s.acknowledge(spout) }); err != nil {
			s.stop(fmt.Errorf("%s: %w", s.name, err))
		}
	})
	if err := protect(func() error { return s.pull(spout) }); err != nil {
		s.stop(fmt.Errorf("%s: %w", s.name, err))
	}
}

func (s *spoutTask[T]) acknowledge(spout Spout[T]) error {
	for tuples := s.acks.take(nil); len(tuples) > 0; tuples = s.acks.take(tuples) {
		for _, tuple := range tuples {
			spout.Ack(tuple)
		}
		s.pending.Add(-int64(len(tuples)))
		signal(s.acked)
	}
	return nil
}

func (s *spoutTask[T]) pull(spout Spout[T]) error {
	for ack := s.acks.put; s.awaitFewer(s.config.MaxPending); {
		tuple, err := spout.Next(s.ctx)
		if errors.Is(err, io.EOF) {
			if s.awaitFewer(1) && s.spouting.Add(-1) == 0 {
				return errFinished
			}
			return nil
		} else if err != nil {
			return err
		}
		s.pending.Add(1)
		plant(s.run, s.name, s.out, &treeOf[T]{tuple: tuple, ack: ack})
	}
	return nil
}

// awaitFewer reports whether the run is still going.
func (s *spoutTask[T]) awaitFewer(pending int) bool {
	for s.pending.Load() >= int64(pending) {
		select {
		case <-s.acked:
		case <-s.ctx.Done():
			return false
		}
	}
	return s.ctx.Err() == nil
}

// plant sends a spout's tuple on its way.
func plant[T any](r *run, spout string, out *outlet[T], tree *treeOf[T]) {
	tree.open.Store(1)
	if err := protect(func() error { return out.add(tree.tuple, anyTask) }); err != nil {
		out.discard()
		r.bury(spout, tree.tuple, tree, 1, err)
		return
	}
	tree.grow(out.count() - 1)
	out.send(tree)
}

func (r *run) close(name string, spoutOrBolt any) {
	if closer, ok := spoutOrBolt.(io.Closer); ok {
		if err := protect(closer.Close); err != nil {
			r.config.Logger.Warn("closing failed", "name", name, "cause", err)
		}
	}
}
