package tcp

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/source"
)

const (
	// A commit takes what all connections bring in gatherTime, up to gatherBytes.
	gatherTime  = 20 * time.Millisecond
	gatherBytes = 8 << 20
	// idleTime of silence ends a record of several lines.
	idleTime = time.Second
)

type batcher struct {
	in     *source.Intake
	format decode.Options
	room   source.Room
	// open holds the senders, and whether each is due.
	open map[*sender]bool
	// due holds those with something new, in the order in which it came.
	due []*sender
}

// run stores what arrives until the channel is closed.
func (b *batcher) run(ctx context.Context, arrivals <-chan arrival) error {
	ticks := time.NewTicker(idleTime / 4)
	defer ticks.Stop()
	defer b.room.Release()
	for more := true; more; {
		more = b.gather(arrivals, ticks.C)
		b.report()
		if err := b.store(ctx); err != nil {
			return err
		}
		b.report()
	}
	return nil
}

func (b *batcher) gather(arrivals <-chan arrival, ticks <-chan time.Time) (more bool) {
	var enough <-chan time.Time
	for size := 0; size < gatherBytes; {
		select {
		case a, more := <-arrivals:
			if !more {
				return false
			}
			a.from.take(a)
			b.markDue(a.from)
			size += len(a.text)
			b.room.Expect(int64(size))
		case <-ticks:
			// While arrivals wait, silence may be ours and not the sender's.
			for s := range b.open {
				if len(arrivals) == 0 && s.fallsIdle() {
					b.markDue(s)
				}
			}
		case <-enough:
			return true
		}
		if enough == nil && len(b.due) > 0 {
			enough = time.After(gatherTime)
		}
	}
	return true
}

func (b *batcher) markDue(s *sender) {
	if !b.open[s] {
		b.open[s], b.due = true, append(b.due, s)
	}
}

func (b *batcher) store(ctx context.Context) error {
	if len(b.due) == 0 {
		return nil
	}
	d, err := b.in.BeginIn(ctx, b.room)
	if err != nil {
		return err
	}
	defer d.Discard()
	decoder, err := d.Decoder(b.format)
	if err != nil {
		return err
	}
	for _, s := range b.due {
		if err := s.deliver(ctx, d, decoder); err != nil {
			return err
		}
		if b.open[s] = false; s.end != nil {
			delete(b.open, s)
		}
	}
	if b.due = nil; d.Rows+d.Rejected == 0 {
		return nil
	}
	return d.Commit(ctx)
}

func (b *batcher) report() {
	var held int64
	for s := range b.open {
		held += int64(len(s.text))
	}
	b.in.SetLag(held)
}
