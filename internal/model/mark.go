package model

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/span"
)

// mark says which rows a state has learned: those before End, less the withdrawn ones that Mask digests.
type mark struct {
	End  int64  `json:"end"`
	Mask string `json:"mask"`
}

// marker remembers its digests, so that a read does not pay for every row that was ever deleted.
type marker struct {
	// from is the first row that counts.
	from int64

	mu sync.Mutex
	// hidden is the very set that the stream had, which it replaces whenever a row is withdrawn or comes back.
	hidden, withdrawn span.Set
	masks             map[int64]string
}

const mostMasks = 256

func (k *marker) markOf(stream *eventlog.Stream, end int64) mark {
	k.mu.Lock()
	defer k.mu.Unlock()
	isSame := len(k.hidden) == len(stream.Hidden) && (len(k.hidden) == 0 || &k.hidden[0] == &stream.Hidden[0])
	if !isSame || k.masks == nil || len(k.masks) >= mostMasks {
		k.hidden, k.withdrawn, k.masks = stream.Hidden, stream.Withdrawn(), map[int64]string{}
	}
	reach := min(end, k.withdrawn.Hull().To)
	if k.masks[reach] == "" {
		var ranges []byte
		for _, r := range k.withdrawn.Within(span.Range{From: k.from, To: reach}) {
			ranges = binary.AppendVarint(binary.AppendVarint(ranges, r.From), r.To)
		}
		k.masks[reach] = fmt.Sprintf("%x", xxh3.Hash128(ranges).Bytes())
	}
	return mark{end, k.masks[reach]}
}

// agrees reports whether a state can go on to the end of a stream.
func (k *marker) agrees(learned mark, stream *eventlog.Stream) bool {
	return stream.Expired <= learned.End && learned.End <= stream.End && k.markOf(stream, learned.End) == learned
}
