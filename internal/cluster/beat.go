package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/retry"
)

// Alive returns the members as of the last beat, by name. A single machine has none.
func (n *Node) Alive() []catalog.Member {
	if n == nil {
		return nil
	}
	return *n.members.Load()
}

// beat reports whether this node is a member. If it may expel, it removes those that have been silent for too long.
func (n *Node) beat(ctx context.Context, report string, mayExpel bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, n.config.Timeout)
	defer cancel()
	self := catalog.Member{Name: n.config.Name, Address: n.config.Address, StartedAt: n.startedAt, Horizon: n.horizon.Load(), Report: report}
	members, err := n.Beat(ctx, self)
	if err != nil {
		return false, err
	}
	isDead := func(m catalog.Member) bool { return m.Silence > n.config.Timeout }
	if i := slices.IndexFunc(members, isDead); mayExpel && i >= 0 {
		n.logger.Warn("a node has gone silent, so its work moves to the others", "node", members[i].Name)
		if err = n.Expel(ctx, n.config.Timeout); err == nil {
			members = slices.DeleteFunc(members, isDead)
		}
	}
	n.members.Store(&members)
	n.displaced.Store(slices.ContainsFunc(members, func(m catalog.Member) bool { return m.Name == n.config.Name && m.ID != n.ID }))
	return slices.ContainsFunc(members, func(m catalog.Member) bool { return m.ID == n.ID }), err
}

// claimName waits out an earlier process of the same name that has crashed.
func (n *Node) claimName(ctx context.Context) error {
	began := time.Now()
	for mayExpel := false; ; {
		if joined, err := n.beat(ctx, "{}", mayExpel); joined || err != nil {
			return err
		}
		mayExpel = slices.ContainsFunc(n.Alive(), func(m catalog.Member) bool { return m.Name == n.config.Name && m.Silence > n.config.Timeout })
		if time.Since(began) > 2*n.config.Timeout {
			return fault.New(fault.Exists, "a node called %q is running already", n.config.Name).WithHint("give this one another name with --node")
		}
		if !retry.Sleep(ctx, n.config.Beat) {
			return ctx.Err()
		}
	}
}

func (n *Node) keepBeating() {
	var advancing atomic.Bool
	// After an outage every node looks silent, so only one that has been in touch for a whole timeout may judge.
	for inTouchSince, last := time.Now(), time.Now(); retry.Sleep(n.running, n.config.Beat); {
		report := "{}"
		select {
		case <-n.started:
			report = n.follower.Report()
			if version := n.position.Load().Version; !advancing.Swap(true) {
				n.follower.AfterReaders(func() {
					n.horizon.Store(version)
					advancing.Store(false)
				})
			}
		default:
		}
		_, err := n.beat(n.running, report, time.Since(inTouchSince) > n.config.Timeout && time.Since(last) < n.config.Timeout/2)
		if err != nil || time.Since(last) > n.config.Timeout/2 {
			inTouchSince = time.Now()
		}
		last = time.Now()
	}
}

// AwaitReaders returns once every node has followed all that came before the call, and has no reader from before that.
// The caller is no reader itself.
func (n *Node) AwaitReaders(ctx context.Context) error {
	if n == nil {
		return nil
	}
	for version := n.position.Load().Version; ; retry.Sleep(ctx, n.config.Beat/2) {
		members, err := n.Members(ctx)
		if err = cmp.Or(err, n.whyBarred()); err != nil || !slices.ContainsFunc(members, func(m catalog.Member) bool { return m.Horizon < version }) {
			return err
		}
	}
}
