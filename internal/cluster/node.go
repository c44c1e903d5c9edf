// Package cluster lets several processes share one database, through its catalog alone.
//
// Each node keeps the catalog's contents in memory, and follows its journal. A change takes a turn at the head, reads
// what it has missed, and only then decides what to store, so it is as if there were one process. Leases are in the
// journal too: whoever has the turn knows exactly who holds what, and that is what fences a node that wakes from a pause.
//
// A nil *Node is a single machine: it holds every lease, and has nothing to follow.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
)

// Config sets up a Node. A zero length of time takes its default.
type Config struct {
	// Catalog is PostgreSQL's URL.
	Catalog string
	// Name is unique among the nodes that are alive, and random if it is empty. Address is only shown.
	Name, Address string
	// Timeout (5 s) is the silence after which a node is taken for dead, and its leases move.
	Timeout time.Duration
	// Beat (a tenth of Timeout) is how often a node says that it is alive.
	Beat time.Duration
	// KeepRetired (1 minute) is the least time that a file outlives its use, for the queries of a node that was only paused.
	KeepRetired time.Duration
}

// Follower is the rest of the node.
type Follower interface {
	// Follow is given every entry in order, this node's own too. It must not change the catalog, or wait for anything that does.
	Follow(entry *catalog.Entry) error
	// CaughtUp comes after each reading of the journal, for what Follow had to put off. Calls may overlap.
	CaughtUp(ctx context.Context) error
	// AfterReaders runs a function once no present reader is left.
	AfterReaders(run func())
	// Report returns JSON for Member.Report.
	Report() string
}

// Node is one process's part in a cluster, and its catalog.Catalog. It is safe for concurrent use.
type Node struct {
	*catalog.Shared
	// ID is random, and lasts as long as the process.
	ID string

	config    Config
	remote    blob.Remote
	logger    *slog.Logger
	startedAt time.Time
	follower  Follower
	started   chan struct{}

	// writing is held for a turn, and syncing for a reading of the journal outside one.
	writing, syncing *queue
	// syncsBegun numbers those readings, and syncDone, which syncing guards, is the last that succeeded.
	syncsBegun atomic.Int64
	syncDone   int64
	// following is held to pass on an entry, and to decide a change.
	following sync.Mutex
	position  atomic.Pointer[catalog.Position]

	// turns counts the node's changes, and turnTime is how long it has held the head.
	turns, turnTime atomic.Int64

	leases
	upkeep  atomic.Pointer[Hold]
	horizon atomic.Int64
	members atomic.Pointer[[]catalog.Member]
	// abandoned has the uploads that were given up, until the catalog has been told.
	abandoned sync.Map
	// rewound and displaced are for whyBarred.
	rewound, displaced atomic.Bool

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Join enters the cluster, and returns the catalog's contents. Nothing can be changed until Start.
func Join(ctx context.Context, config Config, remote blob.Remote, logger *slog.Logger) (_ *Node, _ *catalog.Contents, err error) {
	n := &Node{
		ID: strings.ToLower(rand.Text()[:16]), remote: remote, logger: logger, startedAt: time.Now(), started: make(chan struct{}),
		writing: newQueue(), syncing: newQueue(), leases: newLeases(),
	}
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	config.Name, config.Beat = cmp.Or(config.Name, n.ID), cmp.Or(config.Beat, config.Timeout/10)
	config.KeepRetired = cmp.Or(config.KeepRetired, time.Minute)
	n.config = config
	if n.Shared, err = catalog.OpenPostgres(ctx, config.Catalog, n.ID); err != nil {
		return nil, nil, err
	}
	n.running, n.stop = context.WithCancel(context.Background())
	whole, err := n.enter(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, n.Close())
	}
	n.note(whole)
	return n, &whole.Change.Contents, nil
}

// enter becomes a member before it reads the catalog, so that no file that it learns of can be swept.
func (n *Node) enter(ctx context.Context) (*catalog.Entry, error) {
	if err := n.claimName(ctx); err != nil {
		return nil, err
	}
	n.workers.Go(n.keepBeating)
	whole, err := n.Whole(ctx)
	if err != nil {
		return nil, err
	}
	return whole, n.checkStore(ctx, len(whole.Change.Streams) == 0)
}

// Start follows the journal from where Join read the catalog.
func (n *Node) Start(follower Follower) {
	n.follower = follower
	close(n.started)
	n.workers.Go(n.keepFollowing)
	n.workers.Go(n.keepLeasesTrue)
	n.workers.Go(n.keepGivingUp)
	n.workers.Go(func() { n.Lead(n.running, UpkeepLease, n.keepUp) })
}

// Name is the one that users know the node by, or "" on a single machine.
func (n *Node) Name() string {
	if n == nil {
		return ""
	}
	return n.config.Name
}

// Stop ends the background work, and hands over the upkeep. The follower hears no more, but for the node's own changes.
func (n *Node) Stop() {
	n.stop()
	n.workers.Wait()
}

// Close leaves the cluster. If that fails the others find out by the node's silence.
func (n *Node) Close() error {
	n.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = errors.Join(n.giveUp(ctx), n.Leave(ctx))
	return n.Shared.Close()
}
