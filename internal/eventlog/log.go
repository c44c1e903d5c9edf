// Package eventlog is the master dataset: streams of immutable rows, written by numbered commits.
//
// A stream numbers its rows 0, 1, 2... in commit order; that number is _id. So a stream at any commit is
// a prefix of its ids less a set of hidden ranges, and everything above this package speaks in id ranges.
//
// The catalog's transaction is the commit point. A file is durable before the catalog names it, and a
// Snapshot is published only after the catalog holds it. Snapshots are immutable. Whoever reads files
// must call Files.Hold before taking the snapshot that names them.
package eventlog

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
)

// segmentBytes ends a segment of wide rows, and compaction stays within it.
const segmentBytes int64 = 128 << 20

// Tuning holds the log's sizes. A zero field takes its default.
type Tuning struct {
	// InlineBytes (512 KiB) is the largest write that stays in the catalog; larger ones go to segments.
	InlineBytes int
	// SealBytes (8 MiB) is how much a stream keeps inline before it is sealed into a segment.
	SealBytes int
	// TailBytes (128 MiB) bounds the inline rows of all streams. Past it, writes are refused as Busy.
	TailBytes int
	// SegmentRows (1 Mi) ends a segment, and compaction stays within it.
	SegmentRows int64
	// Clock (the system's) dates a single machine's commits. Their times rise whatever it says.
	Clock func() time.Time
}

func (t Tuning) withDefaults() Tuning {
	if t.Clock == nil {
		t.Clock = time.Now
	}
	return Tuning{
		Clock:       t.Clock,
		InlineBytes: cmp.Or(t.InlineBytes, 512<<10),
		SealBytes:   cmp.Or(t.SealBytes, 8<<20),
		TailBytes:   cmp.Or(t.TailBytes, 128<<20),
		SegmentRows: cmp.Or(t.SegmentRows, 1<<20),
	}
}

// Storage is what the log and the views are kept in and computed with.
type Storage struct {
	Catalog catalog.Catalog
	Files   *blob.Files
	DB      *duck.DB
	Logger  *slog.Logger
	// Node is nil on a single machine. In a cluster it is the Catalog too, and every snapshot comes through Follow.
	Node *cluster.Node
}

// Log is safe for concurrent use.
type Log struct {
	Storage
	tuning Tuning

	// visible is current, or else short of it by writes that have not been acknowledged.
	current, visible atomic.Pointer[Snapshot]
	// changing is held from reading current, through the catalog's transaction, to publishing its successor.
	changing sync.Mutex
	// unsure says that a transaction failed, so the catalog may be ahead of current.
	unsure bool
	// staged is guarded by Node, which decides a change and passes on entries one at a time.
	staged staged
	// rewriting is held while sealing, compacting or erasing, which alone replace a stream's pieces.
	// It is taken before any gate, and a gate before changing.
	rewriting cluster.Mutex
	// gates holds each stream's *gate, by its ID.
	gates sync.Map

	proposals chan *proposal
	sealDue   chan struct{}
	trouble   atomic.Pointer[error]
	stop      context.CancelFunc
	stopped   <-chan struct{}
	workers   sync.WaitGroup
}

// Open recovers the log from what the catalog holds, and starts its background work.
func Open(ctx context.Context, storage Storage, contents *catalog.Contents, tuning Tuning) (*Log, error) {
	snapshot, err := recoverSnapshot(contents)
	if err != nil {
		return nil, err
	}
	if err := sweep(ctx, storage.Files, contents); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.Background())
	l := &Log{
		Storage: storage, tuning: tuning.withDefaults(), stop: stop, stopped: running.Done(),
		proposals: make(chan *proposal), sealDue: make(chan struct{}, 1), rewriting: cluster.Mutex{Node: storage.Node, Name: "rewriting"},
	}
	l.current.Store(snapshot)
	l.visible.Store(snapshot)
	l.workers.Go(func() { l.commitGroups(running) })
	l.workers.Go(func() { l.maintain(running) })
	return l, nil
}

// Close ends the background work. Commits in progress finish, and later ones are refused.
func (l *Log) Close() {
	l.stop()
	l.workers.Wait()
	for _, g := range l.gates.Range {
		g.(*gate).forgetKeys()
	}
}

// Snapshot returns the newest state.
func (l *Log) Snapshot() *Snapshot { return l.current.Load() }

// Visible returns the state for queries, which includes every acknowledged write; see Terms.Prepare.
func (l *Log) Visible() *Snapshot { return l.visible.Load() }

// Settled returns a visible snapshot that holds all that the catalog did when it was called.
func (l *Log) Settled(ctx context.Context) (*Snapshot, error) {
	err := l.Node.Sync(ctx)
	l.changing.Lock()
	defer l.changing.Unlock()
	l.Reveal()
	return l.Visible(), err
}

// Reveal makes the newest state visible.
func (l *Log) Reveal() {
	for {
		// Read in this order, so that visible never goes back.
		old := l.Visible()
		newest := l.Snapshot()
		if old == newest {
			return
		}
		if l.visible.CompareAndSwap(old, newest) {
			close(old.outdated)
			return
		}
	}
}

var (
	errClosed    = fault.New(fault.Unavailable, "the database is closing")
	errWasUnsure = fault.New(fault.Busy, "the catalog has only just recovered from a failure").WithHint("retry")
)

// change lets edit prepare the next snapshot and the transaction that records it, then makes both so.
func (l *Log) change(ctx context.Context, edit func(next *Snapshot, change *catalog.Change) error) error {
	defer l.Reveal()
	return l.changeUnseen(ctx, func(next *Snapshot, change *catalog.Change, _ int64) error { return edit(next, change) })
}

// changeUnseen may only add rows: the visible snapshot must go on naming files that exist.
func (l *Log) changeUnseen(ctx context.Context, edit func(next *Snapshot, change *catalog.Change, now int64) error) error {
	decide := func(now int64) (staged, error) {
		last := l.Snapshot()
		s := staged{&catalog.Change{After: last.Head.Commit}, last.successor()}
		err := edit(s.next, s.change, now)
		if s.next.Head != last.Head {
			s.change.Head = s.next.Head
		}
		return s, err
	}
	if l.Node != nil {
		var offered []catalog.Segment
		err := l.Node.Transact(ctx, func(now int64) (_ *catalog.Change, err error) {
			l.staged, err = decide(now)
			offered = l.staged.change.Segments
			return l.staged.change, err
		})
		if err != nil {
			for _, segment := range offered {
				l.GiveUp(segment.Name)
			}
		}
		return err
	}
	l.changing.Lock()
	defer l.changing.Unlock()
	if l.unsure {
		// The change was planned on a snapshot that may have been behind.
		return cmp.Or(l.reload(ctx), error(errWasUnsure))
	}
	s, err := decide(l.tuning.Clock().UnixMicro())
	if err != nil {
		return err
	}
	if err := l.Catalog.Apply(ctx, s.change); err != nil {
		// It may be durable all the same. If the catalog cannot say, the next change asks again.
		l.unsure = true
		_ = l.reload(context.WithoutCancel(ctx))
		return err
	}
	l.publish(s.next)
	return nil
}

// GiveUp is for the new files of a change that failed, and that may yet prove durable. A cluster's sweeper can tell,
// and a single machine's next start can.
func (l *Log) GiveUp(names ...string) {
	if l.Node != nil {
		l.Files.Retire(names...)
	}
}

func (l *Log) reload(ctx context.Context) error {
	contents, err := l.Catalog.Load(ctx)
	if err != nil {
		return err
	}
	snapshot, err := recoverSnapshot(contents)
	if err != nil {
		return err
	}
	l.unsure = false
	l.publish(snapshot)
	return nil
}

func (l *Log) publish(next *Snapshot) { close(l.current.Swap(next).superseded) }

func now() int64 { return time.Now().UnixMicro() }
