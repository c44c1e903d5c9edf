package pgwire

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/room"
)

const (
	// memoryPerConnection is how much of the server's memory allows one. An idle one takes far less.
	memoryPerConnection = 512 << 10
	// expansion guesses how many times its size SQL or a parameter takes on its way through the engine.
	expansion = 8
	// itemBytes is what an array's element or a parameter counts for beyond its text.
	itemBytes = 48
	// idleBytes is the longest buffer that a connection keeps between exchanges. What is no longer needs no room of its own.
	idleBytes = 16 << 10
	// A query counts for launchBytes until its first rows show its size, or for launchTime.
	launchBytes, launchTime = 32 << 20, 250 * time.Millisecond
	// statementBytes and portalBytes are about what one takes beyond its text and its rows.
	statementBytes, portalBytes = 1 << 10, 16 << 10
)

// shareMemory sets the limits that follow from the engine's memory.
func (s *Server) shareMemory() {
	memory := s.engine.MemoryBytes()
	s.MaxConnections = cmp.Or(s.MaxConnections, int(min(memory/memoryPerConnection, mostConnections)))
	s.messageBytes, s.launching = memory/16, room.NewRamp(int(max(memory/launchBytes, 1)), launchTime)
	s.kept = room.NewStore("the prepared statements, cursors and unread results of Postgres connections", "retry shortly, CLOSE or DEALLOCATE some", memory/8)
}

// needRoom waits until the engine can take SQL or parameters of some size. The room is held until the message has been handled.
func (s *session) needRoom(ctx context.Context, size int) error {
	if size <= idleBytes {
		return nil
	}
	return s.intake.Need(ctx, expansion*int64(size))
}

// keep counts a statement or a portal. A connection always has room for its small unnamed ones.
func (s *session) keep(part *int64, name string, overhead, size int) error {
	if name == "" && size <= idleBytes {
		return nil
	}
	return s.holding.Resize(part, int64(overhead+len(name)+size))
}

func (s *session) tooLong(what string) error {
	return fault.New(fault.TooLarge, "%s may take at most %s on this server", what, humanize.IBytes(uint64(s.server.messageBytes))).
		WithHint("send many rows with COPY, or give the server more --memory")
}

// weigh guesses the size of a parameter once it is read, without reading it.
func weigh(kind *pgtypes.Type, value []byte, inBinary bool) int {
	items := 1
	if kind.Elem != 0 && inBinary {
		items += countBinaryItems(value)
	} else if kind.Elem != 0 {
		items += bytes.Count(value, []byte(","))
	}
	return len(value) + items*itemBytes
}

// countBinaryItems passes over an array's header, and then from length to length.
func countBinaryItems(array []byte) (items int) {
	if len(array) < 4 {
		return 0
	}
	rest := array[min(12+8*int(order.Uint16(array[2:])), len(array)):]
	for whole := true; whole; items++ {
		_, rest, whole = cutField(rest)
	}
	return items
}

// shed lets go of the buffers that a large exchange has grown.
func (s *session) shed() {
	if cap(s.out) > idleBytes && len(s.out) == 0 {
		s.out = nil
	}
	if cap(s.inbox.body) > idleBytes && len(s.inbox.body) == 0 {
		s.inbox.body = nil
	}
}
