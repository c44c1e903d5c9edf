package segment

import (
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/schema"
)

// kit is a writer's memory. It passes whole to the next file with columns of the same layouts, so that
// each buffer is the size that its column needs. A sync.Pool would grow a copy for each thread.
type kit struct {
	chunks []*chunk
	// encoders has one for each worker.
	encoders []encoder
	// expiry drops a spare one.
	expiry *time.Timer
}

// spareFor is how long an unused kit is kept.
const spareFor = 5 * time.Second

// spares has the most recent last.
var spares struct {
	sync.Mutex
	kits []*kit
}

func takeKit(columns []schema.Column) *kit {
	spares.Lock()
	defer spares.Unlock()
	for i, k := range slices.Backward(spares.kits) {
		if slices.EqualFunc(k.chunks, columns, func(c *chunk, column schema.Column) bool { return c.waiting.Layout == batch.LayoutOf(column.Type) }) {
			spares.kits = slices.Delete(spares.kits, i, i+1)
			k.expiry.Stop()
			return k
		}
	}
	k := &kit{encoders: make([]encoder, cores.Count())}
	for range columns {
		k.chunks = append(k.chunks, new(chunk))
	}
	return k
}

func (k *kit) giveBack() {
	spares.Lock()
	defer spares.Unlock()
	if spares.kits = append(spares.kits, k); len(spares.kits) > 2*cores.Count() {
		spares.kits[0].expiry.Stop()
		spares.kits = slices.Delete(spares.kits, 0, 1)
	}
	k.expiry = time.AfterFunc(spareFor, func() {
		spares.Lock()
		defer spares.Unlock()
		spares.kits = slices.DeleteFunc(spares.kits, func(other *kit) bool { return other == k })
	})
}
