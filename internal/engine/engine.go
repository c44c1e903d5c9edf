// Package engine opens a database and runs statements and writes, by handing each to the part that owns it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/alert"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/blob/s3"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/dashboard"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/model"
	"github.com/freshetdb/freshet/internal/pgcatalog"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/sink"
	"github.com/freshetdb/freshet/internal/source/file"
	"github.com/freshetdb/freshet/internal/syntax"
	"github.com/freshetdb/freshet/internal/view"
)

// FormatVersion numbers the layout of the data directories that this release writes.
const FormatVersion = catalog.FormatVersion

// DuckDBVersion names the linked DuckDB release.
func DuckDBVersion() string { return duck.Version() }

// Config sets up an Engine. A zero field takes its default.
type Config struct {
	Dir string
	// MemoryBytes (4 GiB) is shared out by shareMemory.
	MemoryBytes int64
	// QueryTimeout (10 minutes) ends a statement that only reads. If it is negative there is no limit.
	QueryTimeout time.Duration
	Logger       *slog.Logger
	// AllowDir is the root of file connectors' paths. Without it there can be none.
	AllowDir string
	// AdminToken makes callers sign in, and lets sources listen beyond loopback.
	AdminToken string
	// Offline keeps sources and sinks from running, for a command that opens the directory only for a moment.
	Offline bool

	Cluster ClusterConfig
	// Interpose, for tests of faults, comes between a single machine and its storage.
	Interpose func(catalog.Catalog, blob.Store) (catalog.Catalog, blob.Store)

	Log    eventlog.Tuning
	Views  view.Tuning
	Alerts alert.Tuning
	Models model.Tuning
	Files  file.Tuning
}

// Engine is an open database. It is safe for concurrent use.
type Engine struct {
	dir         *directory
	keyring     *access.Keyring
	log         *eventlog.Log
	keeper      *view.Keeper
	parser      *syntax.Parser
	runner      *query.Runner
	postgres    *pgcatalog.Catalog
	live        *live.Hub
	alerts      *alert.Manager
	models      *model.Manager
	dashboards  dashboard.Shelf
	connectors  map[syntax.Role]*connector.Manager
	sinks       *sink.Driver
	memoryBytes int64
	resultBytes int64
	intake      *room.Budget
	// planning is for long statements.
	planning  *room.Budget
	results   *room.Budget
	queries   *queries
	decoders  decoderCache
	described descriptionCache
	metrics   *metrics

	// These are nil on a single machine.
	node    *cluster.Node
	bucket  *s3.Bucket
	cache   *blob.Cache
	mirrors []*cluster.Mirror

	// defining is held to change what names mean, and reverting from planning what hides or erases rows to
	// committing it. They are taken in that order.
	defining, reverting *cluster.Mutex
	// shelving is held to change a dashboard.
	shelving *cluster.Mutex
	// previews and exports have a place for each that may run at once.
	previews, exports *semaphore.Weighted
	// purges counts those that wait for readers to let go of erased files.
	purges atomic.Int32

	// calls is read-locked by each call, so that Close frees nothing that one is using.
	calls   sync.RWMutex
	closing context.Context
	cancel  context.CancelFunc
	// cleanUp undoes, in reverse order, what Open did.
	cleanUp []func() error
}

// Open opens a data directory, creating it if need be, and recovers from any crash.
func Open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{previews: semaphore.NewWeighted(previewsAtOnce), exports: semaphore.NewWeighted(exportsAtOnce)}
	e.closing, e.cancel = context.WithCancel(context.Background())
	if err := e.open(ctx, config); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) open(ctx context.Context, config Config) (err error) {
	memory := e.shareMemory(&config)
	e.queries = newQueries(config.QueryTimeout, config.Cluster.Catalog != "")
	storage := eventlog.Storage{Logger: cmp.Or(config.Logger, slog.Default())}

	if e.dir, err = openDirectory(config.Dir); err != nil {
		return err
	}
	e.cleanUp = append(e.cleanUp, e.dir.close)
	var contents *catalog.Contents
	if config.Cluster.Catalog == "" {
		contents, err = e.openAlone(ctx, config, &storage)
	} else {
		contents, err = e.join(ctx, config.Cluster, &storage)
	}
	if err != nil {
		return err
	}
	e.defining, e.reverting = &cluster.Mutex{Node: e.node, Name: "defining"}, &cluster.Mutex{Node: e.node, Name: "reverting"}
	e.shelving = &cluster.Mutex{Node: e.node, Name: "dashboards"}
	if e.keyring, err = access.Open(ctx, storage.Catalog, config.AdminToken); err != nil {
		return err
	}
	e.mirror(e.keyring.Refresh, access.RecordKind)
	e.dashboards.Catalog = storage.Catalog
	if storage.DB, err = duck.Open(duck.Config{Dirs: e.dir.readable(), TempDir: e.dir.spill(), MemoryBytes: memory / 2}); err != nil {
		return err
	}
	e.atClose(storage.DB.Close)
	if e.log, err = eventlog.Open(ctx, storage, contents, config.Log); err != nil {
		return err
	}
	e.atClose(e.log.Close)
	if e.keeper, err = view.NewKeeper(ctx, e.log, contents.Partials, config.Views); err != nil {
		return err
	}
	e.atClose(e.keeper.Close)
	if err := e.useSpark(config.Cluster); err != nil {
		return err
	}
	e.parser = syntax.NewParser(storage.DB)
	e.postgres = pgcatalog.New(e.parser)
	e.runner = query.NewRunner(e.log, e.keeper, e.parser)
	e.models = model.NewManager(e.log, e.runner, config.Models)
	e.runner.Learners = e.models
	e.runner.Provide(e.models.SystemTables()...)
	if e.alerts, err = alert.Open(ctx, storage.Catalog, e.node, storage.Logger, config.Alerts); err != nil {
		return err
	}
	e.mirror(e.alerts.Reload, alert.RecordKind)
	e.runner.Provide(e.alerts.SystemTables()...)
	e.live = live.NewHub(e.runner, e.parser, e.resultBytes)
	e.atClose(e.live.Close)
	if err := e.openConnectors(ctx, config); err != nil {
		return err
	}
	e.runner.Provide(e.dependencies(), e.nodes(), e.topologies(), e.queries.systemTable())
	e.runner.Recover(ctx, contents.Views)
	if err := ctx.Err(); err != nil {
		return err
	}
	e.metrics = newMetrics(e)
	if e.node == nil {
		e.keeper.Sweep()
	} else {
		e.node.Start(follower{e})
		e.atClose(e.node.Stop)
	}
	e.alerts.Start(e.live)
	e.atClose(e.alerts.Close)
	e.models.Start()
	e.atClose(e.models.Close)
	if !config.Offline {
		e.startConnectors()
	}
	go e.expireInBackground()
	return nil
}

func (e *Engine) atClose(stop func()) {
	e.cleanUp = append(e.cleanUp, func() error {
		stop()
		return nil
	})
}

// Close cancels the calls in progress, waits for them, and releases the directory.
func (e *Engine) Close() error {
	e.cancel()
	e.calls.Lock()
	defer e.calls.Unlock()
	var errs []error
	for _, undo := range slices.Backward(e.cleanUp) {
		errs = append(errs, undo())
	}
	e.cleanUp = nil
	return errors.Join(errs...)
}

var errClosing = fault.New(fault.Unavailable, "the database is closing")

// Ready reports why the engine takes no requests, if it does not. In a cluster it also brings the node up to date.
func (e *Engine) Ready(ctx context.Context) error {
	if e.closing.Err() != nil {
		return errClosing
	}
	return e.node.Sync(ctx)
}

// call runs a request for a caller with a role, under a context that also ends when the engine closes.
func (e *Engine) call(ctx context.Context, role access.Role, run func(context.Context) error) error {
	e.calls.RLock()
	defer e.calls.RUnlock()
	if err := cmp.Or(e.Ready(ctx), e.Require(ctx, role)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.closing, cancel)()
	err := run(ctx)
	if err != nil {
		return cmp.Or(access.Revoked(ctx), err)
	}
	return nil
}
