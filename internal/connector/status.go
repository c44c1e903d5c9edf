package connector

import (
	"strings"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/fault"
)

// Status is what a connector tells of itself. It is safe for concurrent use.
type Status struct {
	// Rows counts all that it has moved. Definition.RowsRecord keeps the count across restarts.
	Rows atomic.Int64

	lag     atomic.Pointer[func() int64]
	trouble atomic.Pointer[error]
	// news is told that the connector works or does not.
	news chan struct{}
	// warn logs a failure that follows good health. It is set before the connector runs.
	warn func(error)
}

// tell reports whether all was well before.
func (s *Status) tell(trouble *error) bool {
	was := s.trouble.Swap(trouble)
	select {
	case s.news <- struct{}{}:
	default:
	}
	return was == nil
}

// Working says that the other side has answered, which clears the last error.
func (s *Status) Working() { s.tell(nil) }

// Trouble shows a failure that the connector goes on past. One that ends its run need only be returned.
func (s *Status) Trouble(err error) {
	if s.tell(&err) && s.warn != nil {
		s.warn(err)
	}
}

// SetLag says how far it is behind, in its own unit.
func (s *Status) SetLag(lag int64) { s.MeasureLag(func() int64 { return lag }) }

// MeasureLag is SetLag for a lag that can be told at any time, even while the connector is paused or failing.
func (s *Status) MeasureLag(measure func() int64) { s.lag.Store(&measure) }

func explain(err error) string {
	known := fault.From(err)
	return strings.ToValidUTF8(strings.TrimSuffix(known.Message+"; "+known.Hint, "; "), "\uFFFD")
}
