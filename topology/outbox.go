package topology

import (
	"context"
	"fmt"
	"sync"

	"github.com/freshetdb/freshet/client"
)

// outbox gathers rows for the topology's outputs.
type outbox struct {
	streams []string
	// holds says that a tree is not done until its rows are stored. Read's batches are instead stored once their trees are done.
	holds  bool
	filled chan struct{}

	mu    sync.Mutex
	rows  [][]byte
	trees []tree
}

func newOutbox(t *Topology) *outbox {
	return &outbox{streams: t.outputs, holds: t.share == nil, filled: make(chan struct{}, 1), rows: make([][]byte, len(t.outputs))}
}

// add takes over one part of a tree.
func (o *outbox) add(output int, rows []byte, tree tree) {
	o.mu.Lock()
	if o.rows[output] = append(o.rows[output], rows...); o.holds {
		o.trees = append(o.trees, tree)
	}
	o.mu.Unlock()
	if o.holds {
		signal(o.filled)
	} else {
		tree.grow(-1)
	}
}

func (o *outbox) take() (outputs []client.Output, trees []tree) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, rows := range o.rows {
		if len(rows) > 0 {
			outputs, o.rows[i] = append(outputs, client.Output{Stream: o.streams[i], Rows: rows}), make([]byte, 0, len(rows))
		}
	}
	trees, o.trees = o.trees, nil
	return outputs, trees
}

// writeOutbox stores the rows of a topology with spouts of its own, and only then lets their tuples be acknowledged.
func (r *run) writeOutbox() error {
	for {
		select {
		case <-r.outbox.filled:
		case <-r.ctx.Done():
			return nil
		}
		outputs, trees := r.outbox.take()
		for _, output := range outputs {
			receipt, err := r.config.Client.Write(r.ctx, output.Stream, client.Bytes(output.Rows),
				client.WriteOptions{Origin: "topology:" + r.config.Name, Tag: r.config.Tag})
			if receipt == nil || receipt.Commit == 0 && err != nil {
				return fmt.Errorf("write to %s: %w", output.Stream, err)
			}
			r.noteRejects(receipt)
		}
		for _, tree := range trees {
			tree.grow(-1)
		}
	}
}

func (r *run) noteRejects(receipt *client.Receipt) {
	if len(receipt.Errors) > 0 {
		r.config.Logger.Warn("rows went to sys.rejects", "commit", receipt.Commit, "rows", receipt.Rejected, "cause", receipt.Errors[0].Cause)
	}
}

// checkOutputs finds a missing stream at the start, and not when its first row comes.
func (t *Topology) checkOutputs(ctx context.Context, deadLetters int) error {
	for i, stream := range t.outputs {
		_, err := t.config.Client.Write(ctx, stream, client.Body{}, client.WriteOptions{DryRun: true})
		if i == deadLetters && client.CodeOf(err) == client.CodeNotFound {
			err = t.createDeadLetters(ctx)
		}
		if err != nil {
			return fmt.Errorf("write to %s: %w", stream, err)
		}
	}
	return nil
}
