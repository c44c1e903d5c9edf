package view

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/plan"
)

// Fold is the partials of one plan.
type Fold struct {
	Plan *plan.Fold

	streamIDs []int64
	tables    []Table
	// available says that it needs no base for the rows that had expired when it was first opened.
	available bool
	// transient says that it forgets expired rows, as a query does.
	transient bool

	keeper *Keeper
	key    string
	// users and leastLag are guarded by keeper.mu.
	users    int
	leastLag int64

	// folding is held while a gap is folded, so that readers wait for that work instead of repeating it.
	folding *semaphore.Weighted
	// tidying is held for each background step.
	tidying *semaphore.Weighted

	mu sync.Mutex
	// partials rise by first id, the widest first. They overlap where lower tiers are kept.
	partials []*partial
	// bases holds the base partials by how many rows had expired, for as long as a reader may see that many.
	bases map[int64][]*partial

	// frontier is the end of the newest partial.
	frontier atomic.Int64
	trouble  atomic.Pointer[error]
	// These are in microseconds since 1970. The two that were asked are reads that somebody waited for.
	lastRead, lastAsked, askedBefore, lastFolded atomic.Int64
	// inHand counts the rows being folded, and quickRows those that the latest fold would have taken in quickFold.
	inHand, quickRows atomic.Int64
	// justRead says that no write has prepared the fold since the last read.
	justRead    atomic.Bool
	preparation atomic.Pointer[preparation]
	// direct says that reads go to the log, and copying that partials are being made to take its place.
	direct, copying atomic.Bool
	// scanned counts the rows that direct reads have met.
	scanned atomic.Int64
	// stripeDue says that a write to this node has ended a stripe.
	stripeDue atomic.Bool
	// jobs counts those that this node is running for it on Spark.
	jobs atomic.Int32

	wake    chan struct{}
	running context.Context
	stop    context.CancelFunc
	stopped chan struct{}
}

func newFold(k *Keeper, key string, d Definition, stored []catalog.Partial) *Fold {
	running, stop := context.WithCancel(k.running)
	f := &Fold{
		Plan: d.Plan, streamIDs: d.Streams, tables: d.Tables, available: d.Available != "", transient: d.Transient, keeper: k, key: key,
		folding: semaphore.NewWeighted(1), tidying: semaphore.NewWeighted(1), bases: map[int64][]*partial{},
		running: running, wake: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{}),
	}
	f.takeBases(stored)
	for _, record := range stored {
		if !record.Base {
			f.addRecorded(record)
		}
	}
	if f.direct.Store(d.Plan.Light && !d.Transient && k.log.Node == nil); f.direct.Load() && len(f.partials) > 0 {
		f.startCopying()
	}
	f.leastLag = f.lag(k.log.Snapshot())
	k.workers.Go(func() { f.maintain(running) })
	return f
}

func (f *Fold) addRecorded(record catalog.Partial) {
	p := partialOf(record)
	p.shared = f.isShared()
	f.add(p)
}

func (f *Fold) add(p *partial) {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, _ := slices.BinarySearchFunc(f.partials, p, func(a, b *partial) int {
		return cmp.Or(cmp.Compare(a.ids.From, b.ids.From), cmp.Compare(b.ids.To, a.ids.To))
	})
	f.partials = slices.Insert(f.partials, at, p)
	f.frontier.Store(max(f.frontier.Load(), p.ids.To))
	if p.table != nil {
		f.keeper.cached.Add(p.table.Size())
	}
}

func (f *Fold) list() []*partial {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.partials)
}

// remove deletes partials, or this node's copies of shared ones. Queries that already chose them keep their memory and files until they end.
func (f *Fold) remove(unwanted []*partial) {
	var names []string
	f.mu.Lock()
	for _, p := range unwanted {
		if at := slices.Index(f.partials, p); at >= 0 {
			f.partials = slices.Delete(f.partials, at, at+1)
			if p.stored() && !p.borrowed {
				names = append(names, p.file.Name)
			}
		}
	}
	f.mu.Unlock()
	for _, p := range unwanted {
		f.unload(p)
	}
	f.keeper.deleteStored(names)
}

// Status describes a fold as of a stream.
type Status struct {
	// Partials counts those that a read meets, and Bytes is the size of all, in files or else in memory.
	Partials, Bytes int64
	// Rows counts the stream's rows, and Unfolded those that no partial covers.
	Rows, Unfolded int64
	// Trouble is the failure of the latest background work, if it failed.
	Trouble error
	// OnSpark says that a job there is folding its history.
	OnSpark bool
}

// AddStatus adds the fold's state to that of other folds.
func (f *Fold) AddStatus(status *Status, in Inputs) {
	c := f.cover(in)
	defer c.close()
	bases, err := f.baseParts(in)
	for _, base := range bases {
		status.Bytes += base.file.Bytes
	}
	if f.direct.Load() {
		c.unfolded = 0
	}
	status.Partials += int64(len(c.parts) + len(bases))
	status.Rows, status.Unfolded = status.Rows+in.ends().total(), status.Unfolded+c.unfolded
	_, leased := f.keeper.log.Node.Note(f.sparkLease())
	status.OnSpark = status.OnSpark || leased
	status.Trouble = cmp.Or(status.Trouble, err, f.latestTrouble())
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.partials {
		status.Bytes += p.bytes()
	}
}

func (f *Fold) latestTrouble() error {
	if err := f.trouble.Load(); err != nil {
		return *err
	}
	return nil
}
