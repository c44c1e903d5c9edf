package decode

import (
	"runtime"

	"github.com/freshetdb/freshet/internal/fault"
)

// workers is bounded on a large machine, where one reader cannot feed more.
func workers() int { return min(runtime.GOMAXPROCS(0), 16) }

// crew decodes a pipeline's pieces side by side. Each worker then delivers its own piece, in turn, so that the
// rows are encoded by the core that has them in its cache, and the caller is free to read on.
type crew struct {
	// turns has one for each piece that may not be delivered yet, in order.
	turns []*turn
}

// turn ends when its piece and those before it are delivered, or one has failed.
type turn struct {
	ended chan struct{}
	err   error
}

// await takes nil for the turn before the first.
func (t *turn) await() error {
	if t == nil {
		return nil
	}
	<-t.ended
	return t.err
}

func (c *crew) latest() *turn {
	if len(c.turns) == 0 {
		return nil
	}
	return c.turns[len(c.turns)-1]
}

// take starts on a piece, and returns when there is room for another.
func (c *crew) take(pipe *pipeline, p *piece) error {
	before, own := c.latest(), &turn{ended: make(chan struct{})}
	c.turns = append(c.turns, own)
	go func() {
		defer close(own.ended)
		own.err = pipe.work(p, before, false)
	}()
	if len(c.turns) <= 2*workers() {
		return nil
	}
	oldest := c.turns[0]
	c.turns = c.turns[1:]
	return oldest.await()
}

// work releases the piece, unless it panics. That must fail one input, not the server.
func (pipe *pipeline) work(p *piece, before *turn, last bool) (err error) {
	defer func() {
		if cause := recover(); cause == nil {
			p.release()
		} else if err = before.await(); err == nil {
			err = fault.New(fault.Internal, "decoding failed after line %d: %v", pipe.line, cause)
		}
	}()
	p.start(p.buffer, p.guess)
	if err := before.await(); err != nil {
		return err
	}
	return pipe.deliver(p, last)
}
