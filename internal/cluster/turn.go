package cluster

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// idleTimeouts is how many of Config.Timeout a turn may be idle. A node that is silent altogether loses its turn after one.
const idleTimeouts = 4

// Apply implements catalog.Catalog. It fails if a lease that guards ctx has been lost.
func (n *Node) Apply(ctx context.Context, change *catalog.Change) error {
	return n.Transact(ctx, func(int64) (*catalog.Change, error) { return change, nil })
}

// Transact is Apply for a change that depends on the newest state. While decide runs, no node can change that.
// It is given the cluster's time, and must be quick. When Transact succeeds, the follower has had the change.
// When it fails the change was not made, unless the error is catalog.ErrUnknown.
func (n *Node) Transact(ctx context.Context, decide func(now int64) (*catalog.Change, error)) error {
	return n.takeTurn(ctx, func(entry *catalog.Entry) (err error) {
		if err := CheckFences(ctx); err != nil {
			return err
		}
		entry.Change, err = decide(entry.Stamp)
		return err
	})
}

func (n *Node) takeTurn(ctx context.Context, fill func(*catalog.Entry) error) error {
	select {
	case <-n.started:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := n.writing.enter(ctx); err != nil {
		return err
	}
	defer n.writing.leave()
	turn, err := n.begin(ctx, *n.position.Load())
	if err != nil {
		return err
	}
	entry, began, sent := turn.Next(), time.Now(), false
	if err = n.catchUp(ctx, turn.News); err == nil {
		n.following.Lock()
		err = fill(entry)
		n.following.Unlock()
	}
	if err == nil {
		sent, err = true, turn.Commit(entry)
	}
	turn.End()
	n.turnTime.Add(int64(time.Since(began)))
	if sent && fault.Is(err, fault.Unavailable) {
		err = n.settle(entry, err)
	}
	if err != nil {
		return err
	}
	n.turns.Add(1)
	return n.pass(entry)
}

func (n *Node) begin(ctx context.Context, after catalog.Position) (turn *catalog.Turn, err error) {
	if err := n.whyBarred(); err != nil {
		return nil, err
	}
	err = n.writing.ask(ctx, func() (err error) {
		turn, err = n.Begin(ctx, after, idleTimeouts*n.config.Timeout)
		return err
	})
	return turn, n.noteRewind(err)
}

// settle finds out what became of an entry whose commit failed. By the next turn, that commit has gone one way or the other.
func (n *Node) settle(entry *catalog.Entry, failure error) error {
	turn, err := n.begin(context.Background(), entry.Previous)
	if err != nil {
		return catalog.ErrUnknown
	}
	defer turn.End()
	if made, err := turn.Settle(entry); made || err != nil {
		return err
	}
	return failure
}

// Turns returns how many changes the node has made, and for how long it has kept the others from making any.
func (n *Node) Turns() (int64, time.Duration) {
	return n.turns.Load(), time.Duration(n.turnTime.Load())
}
