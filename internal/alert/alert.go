package alert

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/retry"
)

// alert is a standing query with two goroutines: one watches its result, and a courier delivers what that finds.
type alert struct {
	manager *Manager
	// id is never used again, here or in another database, so it also makes idempotency keys unique.
	id string

	// declared is the definition for those who cannot wait for a step.
	declared atomic.Pointer[definition]
	duty     cluster.Duty
	// running says that this node has the duty, and outdated that another has changed the alert since it was read.
	running, outdated atomic.Bool

	// mu is held through each step.
	mu         sync.Mutex
	definition *definition
	progress   progress
	// incidents holds, by identity, the open ones and those resolved by hand whose rows have not left.
	incidents map[string]*incident
	// seen counts the rows of the result by digest, in event mode.
	seen map[string]int
	// due is when a pending incident may next have lasted its hold.
	due time.Time
	// stale says that a step failed, so that memory and the catalog may differ.
	stale   bool
	dropped bool

	subscription  atomic.Pointer[live.Subscription]
	delivered     atomic.Int64
	deliveryError atomic.Pointer[error]
	// queued wakes the courier.
	queued chan struct{}
}

func (m *Manager) newAlert(id string, d *definition) *alert {
	a := &alert{manager: m, id: id, incidents: map[string]*incident{}, seen: map[string]int{}, queued: make(chan struct{}, 1)}
	a.declared.Store(d)
	a.duty = cluster.Duty{
		Node: m.node, ID: id, Title: "alert " + d.Name, Workers: &m.workers, Place: func() cluster.Place { return cluster.Anywhere }, Run: a.run,
	}
	return a
}

func (a *alert) defined() *definition { return a.declared.Load() }

func (a *alert) run(ctx context.Context) {
	for pause := (retry.Backoff{Most: time.Second}); a.refresh(ctx) != nil; pause.Wait(ctx) {
		if ctx.Err() != nil {
			return
		}
	}
	a.running.Store(true)
	defer a.running.Store(false)
	var couriers sync.WaitGroup
	defer couriers.Wait()
	if d := a.defined(); d.notifies() {
		c := &courier{alert: a, to: d}
		if len(a.reminders()) == 0 {
			c.remindAt = time.Now().Add(a.manager.tuning.RemindEvery)
		}
		couriers.Go(func() { c.run(ctx) })
	}
	a.watch(ctx)
}

// halted runs a function while the alert runs on no node.
func (a *alert) halted(ctx context.Context, change func(context.Context) error) error {
	ctx, resume, err := a.duty.Halt(ctx)
	if err != nil {
		return err
	}
	defer resume()
	if err := a.refresh(ctx); err != nil {
		return err
	}
	return change(ctx)
}
