package decode

import (
	"cmp"
	"sync"

	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/decode/jsontext"
	"github.com/freshetdb/freshet/internal/fault"
)

// mostWorkers is bounded on a large machine, where one input cannot feed more.
func mostWorkers() int { return min(cores.Count(), 16) }

// crew works through a pipeline's text. Each worker reads a piece and decodes it while that is in its core's cache.
// Then it delivers the pieces that are ready, unless another is doing so.
type crew struct {
	*Decoder
	pipe    *pipeline
	helpers sync.WaitGroup

	// reading guards the text, what was cut off the last piece, and the guesses.
	reading      sync.Mutex
	text         textReader
	carried      []byte
	array, ended bool
	hired        int

	mu sync.Mutex
	// queue has the pieces that are not delivered, in order.
	queue      []*piece
	shortened  sync.Cond
	delivering bool
	err        error
}

// run decodes what is in a piece's buffer and then the rest of the text. It releases the piece.
func (pipe *pipeline) run(text *textReader, first *piece) error {
	first.guess = pipe.inArray
	if text.ended && len(first.buffer) <= first.pieceBytes {
		defer first.release()
		first.dialect, first.final, first.bounded = pipe.dialect, !pipe.growing, false
		first.start(first.buffer, first.guess)
		return pipe.deliver(first, true)
	}
	c := &crew{Decoder: first.Decoder, pipe: pipe, text: *text}
	c.shortened.L = &c.mu
	c.array = pipe.inArray || pipe.csv == nil && !c.isFramed() && jsontext.At(first.buffer, jsontext.Space(first.buffer, 0)) == '['
	c.work(first)
	c.helpers.Wait()
	return c.err
}

// work may be given the first piece. A panic must fail one input, not the server.
func (c *crew) work(first *piece) {
	defer func() {
		if cause := recover(); cause != nil {
			c.fail(fault.New(fault.Internal, "decoding failed: %v", cause))
		}
	}()
	for p := c.take(first); p != nil; p = c.take(nil) {
		p.start(p.buffer, p.guess)
		for p = c.decoded(p); p != nil; p = c.delivered() {
			if err := c.pipe.deliver(p, p.last); err != nil {
				c.fail(err)
			}
		}
	}
}

func (c *crew) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, err)
	c.shortened.Signal()
}

// take reads the next piece, unless it is given one. It returns nil when there is no more to do.
func (c *crew) take(p *piece) *piece {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.ended || !c.awaitRoom() {
		return nil
	}
	if p == nil {
		var err error
		p = c.newPiece()
		if p.buffer, err = c.text.fill(append(p.buffer[:0], c.carried...), c.pieceBytes); err != nil {
			c.fail(err)
			return nil
		}
		p.guess = c.array
	}
	c.ended = c.text.ended && len(p.buffer) <= c.pieceBytes
	p.dialect, p.last, p.final, p.bounded, p.ready = c.pipe.dialect, c.ended, c.ended && !c.pipe.growing, false, false
	if !p.last {
		cut := c.pipe.cut(p, c.array)
		c.carried, p.buffer = append(c.carried[:0], p.buffer[cut:]...), p.buffer[:cut]
		if c.hired++; c.hired < mostWorkers() {
			c.helpers.Go(func() { c.work(nil) })
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, p)
	return p
}

// awaitRoom reports false if the work has failed.
func (c *crew) awaitRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && len(c.queue) >= 3*mostWorkers() {
		c.shortened.Wait()
	}
	return c.err == nil
}

// decoded and delivered return the piece that the worker should deliver next, if any.
func (c *crew) decoded(p *piece) *piece {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.ready = true; c.delivering {
		return nil
	}
	return c.due()
}

func (c *crew) delivered() *piece {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue[0].release()
	c.queue = c.queue[1:]
	c.shortened.Signal()
	return c.due()
}

func (c *crew) due() *piece {
	if c.delivering = c.err == nil && len(c.queue) > 0 && c.queue[0].ready; !c.delivering {
		return nil
	}
	return c.queue[0]
}
