package eventlog

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/freshetdb/freshet/internal/cluster"
)

// gate orders what changes one stream. Ordinary writes share it while they commit. Whatever needs the
// stream's definition or its live rows to stand still holds it alone.
type gate struct {
	sync.RWMutex
	// keys is nil until a write needs it. While the gate is shared, only the committer may use it.
	keys *dedupKeys
}

func (l *Log) gate(stream int64) *gate {
	found, ok := l.gates.Load(stream)
	if !ok {
		found, _ = l.gates.LoadOrStore(stream, new(gate))
	}
	return found.(*gate)
}

func (g *gate) forgetKeys() {
	if g.keys != nil {
		g.keys.index.Close()
		g.keys = nil
	}
}

func gateLease(stream int64) string { return fmt.Sprint("stream/", stream) }

// lockGate holds a stream's gate alone, in every node.
func (l *Log) lockGate(ctx context.Context, stream int64) (_ *cluster.Hold, unlock func(), _ error) {
	g := l.gate(stream)
	g.Lock()
	hold, err := l.Node.Acquire(ctx, gateLease(stream))
	if err != nil {
		g.Unlock()
		return nil, nil, err
	}
	return hold, func() { hold.Release(); g.Unlock() }, nil
}

// behindGates runs a function while no write to some streams can commit.
func (l *Log) behindGates(ctx context.Context, streams []int64, run func(context.Context) error) error {
	for _, id := range streams {
		hold, unlock, err := l.lockGate(ctx, id)
		if err != nil {
			return err
		}
		defer unlock()
		var cancel context.CancelFunc
		ctx, cancel = hold.Guard(ctx)
		defer cancel()
	}
	return run(ctx)
}

// enter takes the gate, and fits the draft to the stream as it is now.
func (d *Draft) enter(ctx context.Context) error {
	if d.leave == nil {
		d.gate.RLock()
		stream := d.log.Snapshot().Stream(d.rows.stream.ID)
		if stream == nil || stream.Version == d.rows.stream.Version && (stream.DedupKey == nil || d.gate.keys != nil && !d.rows.spilled()) {
			d.leave = d.gate.RUnlock
			return nil
		}
		d.gate.RUnlock()
		if err := d.lockAlone(ctx); err != nil {
			return err
		}
	}
	stream := d.log.Snapshot().Stream(d.rows.stream.ID)
	if stream == nil {
		return nil
	}
	if err := d.rows.upgrade(ctx, stream); err != nil || stream.DedupKey == nil {
		return err
	}
	return d.prepareDedup(ctx, stream)
}

var errOvertaken = errors.New("another node has the stream's gate, or has had it")

// checkGate is for the committer. A share of the gate takes no lease, so another node may have come between.
func (d *Draft) checkGate(stream *Stream) error {
	if d.hold != nil {
		return d.hold.Err()
	}
	if d.log.Node.HeldElsewhere(gateLease(stream.ID)) || stream.Version != d.rows.stream.Version ||
		stream.DedupKey != nil && (d.gate.keys == nil || d.rows.spilled()) {
		return errOvertaken
	}
	return nil
}

func (d *Draft) lockAlone(ctx context.Context) (err error) {
	d.hold, d.leave, err = d.log.lockGate(ctx, d.rows.stream.ID)
	return err
}

func (d *Draft) unlock() {
	if d.leave != nil {
		d.leave()
		d.leave, d.hold = nil, nil
	}
}
