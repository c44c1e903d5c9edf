package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/retry"
)

// pause, between two readings of the journal that no request waits for, lets each take many entries when the cluster
// is busy. It grows with the cluster, so that all nodes together make at most 2,000 of them a second.
func (n *Node) pause() time.Duration {
	return time.Duration(max(len(n.Alive()), 4)) * time.Second / 2000
}

// Sync returns once the node knows of every change that was made before the call. Callers that overlap share one round trip.
func (n *Node) Sync(ctx context.Context) error {
	if n == nil {
		return nil
	}
	tooEarly := n.syncsBegun.Load()
	if err := n.syncing.enter(ctx); err != nil {
		return err
	}
	var err error
	if n.syncDone <= tooEarly {
		number := n.syncsBegun.Add(1)
		if err = n.syncing.ask(ctx, func() error { return n.readJournal(ctx) }); err == nil {
			n.syncDone = number
		}
	}
	if n.syncing.leave(); err != nil {
		return err
	}
	return cmp.Or(n.follower.CaughtUp(ctx), n.whyBarred())
}

func (n *Node) readJournal(ctx context.Context) error {
	if n.rewound.Load() {
		return catalog.ErrRewound
	}
	news, err := n.Since(ctx, *n.position.Load())
	if err == nil {
		err = n.catchUp(ctx, news)
	}
	return n.noteRewind(err)
}

// catchUp takes in some news, and goes on until it has reached their head.
func (n *Node) catchUp(ctx context.Context, news catalog.News) (err error) {
	for goal := news.Head.Version; n.position.Load().Version < goal; {
		if len(news.Entries) == 0 {
			whole, err := n.Whole(ctx)
			if err != nil {
				return err
			}
			news.Entries = append(news.Entries, whole)
		}
		if err := n.pass(news.Entries...); err != nil || n.position.Load().Version >= goal {
			return err
		}
		if news, err = n.Since(ctx, *n.position.Load()); err != nil {
			return err
		}
	}
	return nil
}

// pass gives the follower those of some entries that it has not had.
func (n *Node) pass(entries ...*catalog.Entry) error {
	n.following.Lock()
	defer n.following.Unlock()
	for _, entry := range entries {
		if entry.Version <= n.position.Load().Version {
			continue
		}
		if err := n.follower.Follow(entry); err != nil {
			return err
		}
		n.note(entry)
	}
	return nil
}

func (n *Node) note(entry *catalog.Entry) {
	n.noteLeases(entry)
	n.position.Store(new(entry.Position))
}

// keepFollowing reads the journal when another node says that it has changed, and at each beat in case that went unheard.
func (n *Node) keepFollowing() {
	heard := make(chan struct{}, 1)
	n.workers.Go(func() {
		for pause := (retry.Backoff{Most: time.Second}); n.running.Err() == nil; pause.Wait(n.running) {
			_ = n.Listen(n.running, func() { // a failure shows in Sync
				select {
				case heard <- struct{}{}:
				default:
				}
			})
		}
	})
	beat := time.NewTicker(n.config.Beat)
	defer beat.Stop()
	for failing := false; retry.Sleep(n.running, n.pause()); {
		select {
		case <-heard:
		case <-beat.C:
		case <-n.running.Done():
			return
		}
		err := n.Sync(n.running)
		if err != nil && !failing && n.running.Err() == nil {
			n.logger.Error("this node cannot follow the cluster, and takes no requests until it can", "error", err)
		} else if err == nil && failing {
			n.logger.Info("this node follows the cluster again")
		}
		failing = err != nil
	}
}
