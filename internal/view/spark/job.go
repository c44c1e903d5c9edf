package spark

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
)

// A job's description and its tasks' outputs pass through the store, so Spark is told only where they are, and carries no
// data and nothing that a user wrote. Attempts at one task overwrite one object, each whole. The catalog never names
// such an object: the node stores a checked copy under a name of its own, which no straggler can touch.

const (
	// MostTasks bounds a job, and so its description and the time that it holds its input files.
	MostTasks = 512
	// takenAtOnce hides the store's delay from the outputs that a node collects.
	takenAtOnce = 8
	// mostMessageBytes is kept of an error of Spark's, which may quote pages of a stack.
	mostMessageBytes = 600
)

// The defaults of Config.
const (
	DefaultAboveBytes = 256 << 20
	DefaultTimeout    = 10 * time.Minute
)

// Config sets up a Cluster. A zero field takes its default.
type Config struct {
	// Address is as Open takes it.
	Address string
	// AboveBytes (256 MiB) is the size of the segments past which work goes to Spark.
	AboveBytes int64
	// Timeout (10 minutes) is how long a job may finish no task before it is given up.
	Timeout time.Duration
	// Rest (30 s) is how long Spark is left alone after a failure.
	Rest time.Duration
}

// Store is what a node and its tasks both reach.
type Store struct {
	blob.Remote
	// Address is s3://BUCKET/PREFIX.
	Address  string
	Registry blob.Registry
}

// Cluster runs jobs. It is safe for concurrent use.
type Cluster struct {
	*Server
	config  Config
	store   Store
	logger  *slog.Logger
	failure atomic.Pointer[failure]
}

type failure struct {
	err error
	at  time.Time
}

// NewCluster sends no request.
func NewCluster(config Config, store Store, logger *slog.Logger) (*Cluster, error) {
	server, err := Open(config.Address)
	config.AboveBytes, config.Timeout = cmp.Or(config.AboveBytes, DefaultAboveBytes), cmp.Or(config.Timeout, DefaultTimeout)
	config.Rest = cmp.Or(config.Rest, 30*time.Second)
	return &Cluster{Server: server, config: config, store: store, logger: logger}, err
}

// AboveBytes is that of the Config.
func (c *Cluster) AboveBytes() int64 { return c.config.AboveBytes }

// Trouble says why no job should be tried now, if none should.
func (c *Cluster) Trouble(ctx context.Context) error {
	if last := c.failure.Load(); last != nil && time.Since(last.at) < c.config.Rest {
		return last.err
	}
	if err := c.Ping(ctx); err != nil {
		return c.fail(ctx, "Spark cannot be reached", err)
	}
	return nil
}

func (c *Cluster) fail(ctx context.Context, what string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	message := strings.Join(strings.Fields(cause.Error()), " ")
	if _, printed, found := strings.Cut(message, "Subprocess exited"); found {
		message = "freshet task exited" + printed
	}
	err := fault.New(fault.Unavailable, "%s at %s: %.*s", what, c, mostMessageBytes, message)
	c.logger.Warn("this node works without Spark for now", "error", err)
	c.failure.Store(&failure{err, time.Now()})
	return err
}

// Job is some tasks, which differ only in their numbers.
type Job struct {
	Description []byte
	Tasks       int
	// Stage returns a new local path.
	Stage func() string
	// Take is given each task's output once, several at a time. The file is removed when it returns.
	Take func(ctx context.Context, task int, output Output) error
}

// ErrHopeless, from Take, ends a job that would fail anywhere. That is no failure of Spark's.
var ErrHopeless = errors.New("the job cannot be done")

// ticket is all that Spark is told of a job.
type ticket struct {
	Release, Store, Job string
}

func (t ticket) description() string    { return "jobs/" + t.Job + "/description" }
func (t ticket) output(task int) string { return fmt.Sprint("jobs/", t.Job, "/", task) }

func (t ticket) statement(tasks int) string {
	spelled, _ := json.Marshal(t) // strings cannot fail
	return fmt.Sprintf("SELECT TRANSFORM(concat('%s ', id)) USING 'freshet task' AS (done) FROM range(0, %d, 1, %[2]d)",
		base64.RawURLEncoding.EncodeToString(spelled), tasks)
}

// Run returns when every output has been taken. If it fails, some may have been.
func (c *Cluster) Run(ctx context.Context, job Job) error {
	t := ticket{Release: release(), Store: c.store.Address, Job: strings.ToLower(rand.Text())}
	names := []string{t.description()}
	for task := range job.Tasks {
		names = append(names, t.output(task))
	}
	defer c.discard(context.WithoutCancel(ctx), names)
	for _, name := range names {
		if err := c.store.Registry.Register(ctx, name); err != nil {
			return err
		}
	}
	if err := c.store.Upload(ctx, t.description(), bytes.NewReader(job.Description), int64(len(job.Description))); err != nil {
		return err
	}
	err := c.collect(ctx, t, job)
	if err != nil && !errors.Is(err, ErrHopeless) {
		return c.fail(ctx, "a job failed on Spark", err)
	}
	return err
}

func (c *Cluster) collect(ctx context.Context, t ticket, job Job) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(c.config.Timeout, func() { cancel(fmt.Errorf("no task has finished for %v", c.config.Timeout)) })
	defer stalled.Stop()
	takes, running := errgroup.WithContext(ctx)
	takes.SetLimit(takenAtOnce)
	finished := 0
	err := c.Execute(running, t.statement(job.Tasks), func(rows int) {
		for range min(rows, job.Tasks-finished) {
			task := finished
			finished++
			takes.Go(func() error {
				defer stalled.Reset(c.config.Timeout)
				return c.take(running, t, job, task)
			})
		}
	})
	if err == nil && finished < job.Tasks {
		err = fmt.Errorf("only %d of its %d tasks answered", finished, job.Tasks)
	}
	err = cmp.Or(takes.Wait(), err)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// discard leaves a job's objects to the sweeper. The description goes at once, which tells stragglers to leave nothing.
func (c *Cluster) discard(ctx context.Context, names []string) {
	err := c.store.Remove(ctx, names[0])
	for _, name := range names {
		if failed := c.store.Registry.Abandon(ctx, name); failed != nil {
			err = failed
			break
		}
	}
	if err != nil {
		c.logger.Warn("a job's files may stay in the store until this node has gone", "error", err)
	}
}
