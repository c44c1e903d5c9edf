package model

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/model/learn"
)

const (
	// smallBytes is the size up to which a model always stays in memory.
	smallBytes = 256 << 10
	// codingCopies is how many times its size a state takes while it is stored or loaded.
	codingCopies = 4
	// keyBytes is a high guess of what a new key adds.
	keyBytes = 8 << 10
)

// CheckRoom refuses another model if those there are do not fit in memory together.
func (m *Manager) CheckRoom() error {
	var all int64
	for _, each := range m.list() {
		all += each.size.Load()
	}
	if all <= m.tuning.MemoryBytes {
		return nil
	}
	return fault.New(fault.TooLarge, "the models take %s already, and there is memory for %s", humanize.IBytes(uint64(all)), humanize.IBytes(uint64(m.tuning.MemoryBytes))).
		WithHint("drop one, or give the server more --memory")
}

// likelySize guesses the size of the state at the end of a stream, if every new row has a new key.
func (m *model) likelySize(stream *eventlog.Stream) int64 {
	rows := stream.End
	if m.Key == nil {
		rows = 0
	} else if known := m.nearest(stream, nil); known != nil {
		rows -= known.End
	}
	return min(m.size.Load()+rows*keyBytes, learn.MostBytes)
}

// weight overstates the older states, which share what has not changed.
func (m *model) weight() (bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.recent {
		bytes += int64(s.Used)
	}
	return bytes
}

// makeRoom forgets states until the rest fit: first the older ones, then those of the models that were read longest ago.
// That costs only time, since a state can be worked out again.
func (m *Manager) makeRoom() {
	type resident struct {
		*model
		lastRead int64
	}
	var large []resident
	excess := -m.tuning.MemoryBytes
	for _, each := range m.list() {
		bytes := each.weight()
		if excess += bytes; bytes > smallBytes {
			large = append(large, resident{each, each.readAt.Load()})
		}
	}
	slices.SortFunc(large, func(a, b resident) int { return cmp.Compare(a.lastRead, b.lastRead) })
	for i := 0; i < len(large) && excess > 0; i++ {
		each := large[i]
		excess -= each.weight()
		each.forget(func(s *state) bool { return s != each.recent[len(each.recent)-1] })
		excess += each.weight()
	}
	for i := 0; i < len(large)-1 && excess > 0; i++ {
		excess -= large[i].weight()
		large[i].forget(func(*state) bool { return true })
		large[i].evicted.Store(true)
		m.warnOfMemory.Do(func() {
			m.log.Logger.Warn("the models do not fit in memory together, so some reads must wait for a checkpoint to load; give the server more --memory")
		})
	}
}
