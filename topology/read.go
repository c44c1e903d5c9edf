package topology

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/freshetdb/freshet/client"
)

// Share is the part of a stream that one of several processes reads. The zero Share is the whole.
type Share struct {
	// Key is the column whose equal values go to the same process.
	Key string
	// The hashes of keys are cut into Parts ranges, and Part counts them from 0. Each has its own position and state.
	Part, Parts int
}

// Read adds the spout that reads a Freshet stream's live rows, from where the topology's last commit left it.
// A row is decoded by encoding/json from an object of its columns, _id, _commit, _time and any _extra.
//
// Rows come in batches. A batch's output, its changes to the state and its position are one commit.
func Read[T any](t *Topology, stream string, share Share) *Stream[T] {
	rows := newStream[T](t, stream, false)
	t.spouts++
	t.share = &client.Share{Topology: t.config.Name, Stream: stream, Key: share.Key, Part: share.Part, Parts: share.Parts}
	t.prepare = append(t.prepare, func(r *run) {
		// One batch is fetched and one committed while the bolts have the one between.
		b := &batcher[T]{run: r, out: rows.outlet(r), fetched: make(chan *batch[T]), processed: make(chan *batch[T])}
		r.starts = append(r.starts, func() {
			r.spawn(b.fetch)
			r.spawn(b.process)
			r.spawn(b.commit)
		})
	})
	return rows
}

var errRewound = errors.New("rewound")

func (r *run) explain(doing string, err error) error {
	if client.CodeOf(err) == client.CodeConflict {
		return fmt.Errorf("%w: %w", errRewound, err)
	}
	return fmt.Errorf("%s %s: %w", doing, r.share.Stream, err)
}

func (r *run) resume() error {
	position, state, err := r.config.Client.Resume(r.ctx, *r.share)
	if err != nil {
		return fmt.Errorf("read %s: %w", r.share.Stream, err)
	}
	r.position, r.stored = position, map[string]client.State{}
	for stateKey, value := range state {
		bolt, key, _ := strings.Cut(stateKey, "/")
		if r.stored[bolt] == nil {
			r.stored[bolt] = client.State{}
		}
		r.stored[bolt][key] = value
	}
	return nil
}

type batcher[T any] struct {
	*run
	out                *outlet[T]
	fetched, processed chan *batch[T]
}

type batch[T any] struct {
	end        client.Position
	trees      []treeOf[T]
	unreadable []unreadableRow
	derived    client.Derived
}

type unreadableRow struct {
	row   json.RawMessage
	cause error
}

func (b *batcher[T]) fetch() error {
	for after := b.position; ; {
		read, err := b.config.Client.ReadBatch(b.ctx, after, b.config.MaxPending)
		if err != nil {
			return b.explain("read", err)
		}
		if read.Missed > 0 {
			b.config.Logger.Warn("rows expired before they were read", "stream", b.share.Stream, "rows", read.Missed)
		}
		select {
		case b.fetched <- decodeBatch[T](read):
			after = read.End
		case <-b.ctx.Done():
			return nil
		}
	}
}

func decodeBatch[T any](read *client.Batch) *batch[T] {
	trees := make([]treeOf[T], bytes.Count(read.Rows, []byte{'\n'}))
	next, good := &batch[T]{end: read.End}, 0
	decoder, rest := newDecoder(read.Rows), read.Rows
	for row := range bytes.Lines(read.Rows) {
		rest = rest[len(row):]
		if err := protect(func() error { return decoder.Decode(&trees[good].tuple) }); err != nil {
			var zero T
			next.unreadable, trees[good].tuple, decoder = append(next.unreadable, unreadableRow{row, err}), zero, newDecoder(rest)
		} else {
			good++
		}
	}
	next.trees = trees[:good]
	return next
}

func (b *batcher[T]) process() error {
	for {
		select {
		case next := <-b.fetched:
			if !b.drain(next) {
				return nil
			}
			next.trees, next.derived = nil, client.Derived{State: client.State{}, Tag: b.config.Tag}
			next.derived.Outputs, _ = b.outbox.take()
			for _, task := range b.bolts {
				task.takeChanges(next.derived.State)
			}
			select {
			case b.processed <- next:
			case <-b.ctx.Done():
			}
		case <-b.ctx.Done():
			return nil
		}
	}
}

// drain sends a batch through the bolts, and reports whether all of it was acknowledged before the run ended.
func (b *batcher[T]) drain(next *batch[T]) bool {
	var pending atomic.Int64
	pending.Store(int64(len(next.trees) + len(next.unreadable) + 1))
	done := make(chan struct{})
	release := func() {
		if pending.Add(-1) == 0 {
			close(done)
		}
	}
	for _, bad := range next.unreadable {
		tree := &treeOf[json.RawMessage]{tuple: bad.row, ack: func(json.RawMessage) { release() }}
		tree.open.Store(1)
		b.bury(b.share.Stream, bad.row, tree, 1, bad.cause)
	}
	ack := func(T) { release() }
	for i := range next.trees {
		next.trees[i].ack = ack
		plant(b.run, b.share.Stream, b.out, &next.trees[i])
	}
	release()
	select {
	case <-done:
		return b.ctx.Err() == nil
	case <-b.ctx.Done():
		return false
	}
}

func (b *batcher[T]) commit() error {
	for {
		select {
		case next := <-b.processed:
			receipt, err := b.config.Client.CommitBatch(b.ctx, next.end, next.derived)
			if err != nil {
				return b.explain("commit what was made of", err)
			}
			b.noteRejects(receipt)
		case <-b.ctx.Done():
			return nil
		}
	}
}
