package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/catalog"
)

// Mirror keeps what a node has read of some kinds of record in step with the catalog.
type Mirror struct {
	Kinds []string
	// Reload reads them again. It may not call Sync, or take a lease.
	Reload func(context.Context) error

	reloading sync.Mutex
	stale     atomic.Bool
}

// Follow is for Follower.Follow.
func (m *Mirror) Follow(entry *catalog.Entry) {
	if slices.ContainsFunc(m.Kinds, entry.Touches) {
		m.stale.Store(true)
	}
}

// Refresh is for Follower.CaughtUp.
func (m *Mirror) Refresh(ctx context.Context) error {
	m.reloading.Lock()
	defer m.reloading.Unlock()
	if !m.stale.Swap(false) {
		return nil
	}
	err := m.Reload(ctx)
	if err != nil {
		m.stale.Store(true)
	}
	return err
}
