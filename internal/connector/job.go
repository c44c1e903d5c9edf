package connector

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/retry"
	"github.com/freshetdb/freshet/internal/syntax"
)

// longestPause is short, so that a connector catches up soon after the other side is back.
const longestPause = 5 * time.Second

// job is one connector, and the duty of running it.
type job struct {
	definition atomic.Pointer[Definition]
	status     Status
	duty       cluster.Duty
	// running says that this node has the duty.
	running atomic.Bool
}

func (m *Manager) newJob(d *Definition) *job {
	j := &job{status: Status{news: make(chan struct{}, 1)}}
	j.definition.Store(d)
	j.duty = cluster.Duty{
		Node: m.Node, ID: d.ID, Title: string(m.Role) + " " + d.Name, Workers: &m.workers,
		Place: func() cluster.Place { return m.place(j.definition.Load()) },
		Run: func(ctx context.Context) {
			j.status.trouble.Store(nil)
			j.running.Store(true)
			defer j.running.Store(false)
			m.keepRunning(ctx, j.definition.Load(), &j.status)
		},
	}
	return j
}

// nodeOption keeps a connector to one node of a cluster.
const nodeOption = "node"

// home names the only node that may run a connector, if it is bound to one.
func (m *Manager) home(d *Definition) (name string, bound bool) {
	if name = d.Option(nodeOption).Value; name != "" {
		return name, true
	}
	return d.CreatedOn, m.Places[d.Connector()] == cluster.Here
}

func (m *Manager) place(d *Definition) cluster.Place {
	switch home, bound := m.home(d); {
	case d.Paused:
		return cluster.Nowhere
	case m.Node == nil || bound && home == m.Node.Name():
		return cluster.Here
	case bound:
		return cluster.Nowhere
	}
	return cmp.Or(m.Places[d.Connector()], cluster.Anywhere)
}

// alter runs a function while a connector runs on no node.
func (m *Manager) alter(ctx context.Context, j *job, change func(context.Context) error) error {
	ctx, resume, err := j.duty.Halt(ctx)
	if err != nil {
		return err
	}
	err = change(ctx)
	select {
	case <-j.status.news:
	default:
	}
	resume()
	m.awaitNews(j)
	return err
}

// awaitNews gives sources that have just started a moment, so that a port is open by the time that a user can try it.
func (m *Manager) awaitNews(jobs ...*job) {
	moment, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	for _, j := range jobs {
		if m.Role == syntax.AsSource && m.started.Load() && j.duty.Place() == cluster.Here {
			select {
			case <-j.status.news:
			case <-moment.Done():
			}
		}
	}
}

var errEnded = errors.New("the connector stopped for no known reason")

func (m *Manager) keepRunning(ctx context.Context, d *Definition, status *Status) {
	status.warn = m.warner(d)
	for pause := (retry.Backoff{Most: longestPause}); ctx.Err() == nil; pause.Wait(ctx) {
		began, rows := time.Now(), status.Rows.Load()
		err := m.Driver.Run(ctx, d, status)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err = errEnded
		}
		// An answer from the other side is no recovery, since each run may fail at the same step after it.
		answered := status.tell(&err)
		if status.Rows.Load() > rows || answered && time.Since(began) > longestPause {
			pause.Reset()
		}
		if answered {
			status.warn(err)
		}
	}
}

// warner returns what logs a connector's failures. One that keeps coming back is logged once a minute.
func (m *Manager) warner(d *Definition) func(error) {
	var mu sync.Mutex
	var last string
	var lastAt time.Time
	return func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if cause := explain(d.Scrub(err)); cause != last || time.Since(lastAt) > time.Minute {
			last, lastAt = cause, time.Now()
			m.Logger.Warn("a "+string(d.Role)+" failed, and will be tried again", "name", d.Name, "error", cause)
		}
	}
}
