package source

import (
	"context"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/retry"
)

// Delivery gathers the rows of one commit, in bounded memory. It is for one goroutine.
type Delivery struct {
	// Stream is as it was when the delivery began.
	Stream *eventlog.Stream
	// Tally counts what has been added. Bytes is for the source to raise.
	Tally
	Room

	in    *Intake
	draft *eventlog.Draft
	err   error
	// added is the size of the blocks so far.
	added int64
}

// Begin starts a delivery, and waits for as long as writes outrun the server. Call Discard when done with it.
func (in *Intake) Begin(ctx context.Context) (*Delivery, error) { return in.BeginIn(ctx, in.NewRoom()) }

// BeginIn is Begin for a source that has gathered its text already.
func (in *Intake) BeginIn(ctx context.Context, room Room) (*Delivery, error) {
	for pause := (retry.Backoff{Most: time.Second}); ctx.Err() == nil; pause.Wait(ctx) {
		stream, err := in.driver.Database.Writable(in.Definition.Object)
		if err != nil {
			return nil, err
		}
		if draft, err := in.driver.Database.Begin(ctx, stream); !fault.Is(err, fault.Busy) {
			return &Delivery{Stream: stream, Room: room, in: in, draft: draft}, err
		}
	}
	return nil, ctx.Err()
}

// Decoder returns one for the stream's columns.
func (d *Delivery) Decoder(options decode.Options) (*decode.Decoder, error) {
	return d.in.driver.Database.Decoder(d.Stream, options)
}

// Add copies a block, once there is room. Its rejects should have their Origin.
func (d *Delivery) Add(ctx context.Context, block decode.Block) error {
	for _, reject := range block.Rejects {
		d.grow(len(reject.Raw))
		if err := d.draft.Reject(ctx, eventlog.Reject(reject)); err != nil {
			return err
		}
		d.Rejected++
	}
	if block.Rows == nil {
		return nil
	}
	d.grow(block.Rows.Size())
	d.Rows += int64(block.Rows.Len())
	return d.draft.Add(ctx, block.Rows)
}

func (d *Delivery) grow(bytes int) {
	d.added += int64(bytes)
	d.await(min(expansion*d.added, steadyBytes))
}

// From returns what adds the blocks that are decoded from one origin.
func (d *Delivery) From(ctx context.Context, origin string) func(decode.Block) error {
	origin = strings.ToValidUTF8(origin, "\uFFFD")
	return func(block decode.Block) error {
		for i := range block.Rejects {
			block.Rejects[i].Origin = origin
		}
		if d.err == nil {
			d.err = d.Add(ctx, block)
		}
		return d.err
	}
}

// Err returns the first failure of a function of From's. It tells a fault in storing, which must end the run, from one in the input.
func (d *Delivery) Err() error { return d.err }

// Commit stores the rows and the positions together. After an error it may have done either, so the run must end.
func (d *Delivery) Commit(ctx context.Context, moves ...Move) error {
	if d.Rows+d.Rejected == 0 {
		return d.in.Move(ctx, moves...)
	}
	return d.in.advance(moves, d.Rows, func(swaps []eventlog.Swap) error {
		label := eventlog.Label{Origin: "source " + d.in.Definition.Name, Tag: d.in.tag}
		return d.in.driver.Database.Commit(ctx, d.Stream, d.draft, eventlog.Terms{Label: label, Swaps: swaps}, d.Tally)
	})
}

// Discard removes whatever Commit did not take.
func (d *Delivery) Discard() {
	d.draft.Discard()
	d.Release()
}
