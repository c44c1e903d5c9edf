package model

import (
	"testing"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/span"
)

// purgedAt has lost every tenth row below 10,000, from a first.
func purgedAt(first int64) *eventlog.Stream {
	stream := &eventlog.Stream{End: 20_000}
	for id := first; id < 10_000; id += 10 {
		stream.Purged = span.Append(stream.Purged, span.One(id))
	}
	stream.Hidden = stream.Purged
	return stream
}

func TestMarksTellWhichRowsWereWithdrawn(t *testing.T) {
	k := &marker{from: 100}
	for _, end := range []int64{200, 9_995, 20_000} {
		learned := k.markOf(purgedAt(1), end)
		if !k.agrees(learned, purgedAt(1)) || !k.agrees(learned, purgedAt(101)) {
			t.Errorf("at %d, the same rows do not agree", end)
		}
		if k.agrees(learned, purgedAt(2)) || k.agrees(learned, purgedAt(111)) || k.agrees(learned, &eventlog.Stream{End: 20_000}) {
			t.Errorf("at %d, other rows agree", end)
		}
	}
}

func TestWithdrawnRowsAreNotDigestedAgainAsAStreamGrows(t *testing.T) {
	k, stream := &marker{}, purgedAt(1)
	learned := k.markOf(stream, 5000)
	allocations := testing.AllocsPerRun(10, func() {
		stream.End++
		if !k.agrees(learned, stream) || !k.agrees(k.markOf(stream, stream.End), stream) {
			t.Error("a mark no longer agrees")
		}
	})
	if allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}
