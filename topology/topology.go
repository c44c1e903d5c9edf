// Package topology runs graphs of spouts and bolts in your own process, for the work that SQL cannot say.
//
// A [Spout] makes tuples, a [Bolt] turns each into others, and a [Grouping] says which of a bolt's tasks gets which.
// From [Read] to [Write] a topology is exactly once, and follows reverts and deletes of its input.
//
// It needs only the standard library and the package client, and no cgo.
package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/client"
)

// Config sets up a topology. A zero field takes its default.
type Config struct {
	// Name is the one under which the server keeps the position and the state. Its commits have the origin topology:NAME.
	Name string
	// Client is needed for [Read], [Write] and DeadLetters.
	Client *client.Client
	// Tag is recorded with each commit, so that those of one release can be reverted together.
	Tag string

	// Tries (3) is how often a bolt is given a tuple on which it fails, panics or times out.
	Tries int
	// Timeout (30 seconds) bounds each try.
	Timeout time.Duration
	// Backoff (100 ms) is the pause before the second try. It doubles for each one after, up to a minute.
	Backoff time.Duration
	// DeadLetters names the stream for tuples that fail every try. It is created if it is missing and the token
	// allows that. Without it, such a tuple ends Run with its error.
	DeadLetters string

	// MaxPending (10,000) is how many tuples of a spout's task may await their acknowledgement, and the size of Read's batches.
	MaxPending int
	// Logger (slog's default) is told of failed tries, dead letters, rewinds, and rows that were rejected or missed.
	Logger *slog.Logger
}

// Topology is a graph of spouts and bolts. A mistake in building it is reported by [Run].
type Topology struct {
	config Config
	names  []string
	// prepare has a function for each spout and bolt, which makes its tasks for a run. Each comes after those that it reads.
	prepare []func(*run)
	spouts  int
	// share is set if the spout is Read.
	share *client.Share
	// outputs names the streams that are written to.
	outputs []string
	flaws   []error
}

// New returns an empty topology.
func New(config Config) *Topology {
	t := &Topology{config: config}
	if min(config.Tries, config.MaxPending) < 0 || min(config.Timeout, config.Backoff) < 0 {
		t.refuse("Tries, Timeout, Backoff and MaxPending cannot be negative")
	}
	c := &t.config
	c.Tries, c.Timeout, c.Backoff = cmp.Or(c.Tries, 3), cmp.Or(c.Timeout, 30*time.Second), cmp.Or(c.Backoff, 100*time.Millisecond)
	c.MaxPending, c.Logger = cmp.Or(c.MaxPending, 10_000), cmp.Or(c.Logger, slog.Default()).With("topology", c.Name)
	return t
}

func (t *Topology) refuse(format string, args ...any) {
	t.flaws = append(t.flaws, fmt.Errorf(format, args...))
}

func (t *Topology) add(name string, tasks int, prepare func(*run)) {
	switch {
	case name == "" || strings.Contains(name, "/") || strings.ToValidUTF8(name, "") != name:
		t.refuse("%q cannot name a spout or a bolt: use some text without a slash", name)
	case slices.Contains(t.names, name):
		t.refuse("two spouts or bolts are named %s", name)
	case tasks < 1:
		t.refuse("%s needs at least one task, not %d", name, tasks)
	}
	t.names, t.prepare = append(t.names, name), append(t.prepare, prepare)
}

// output returns the place of a stream among the outputs.
func (t *Topology) output(stream string) int {
	if i := slices.IndexFunc(t.outputs, func(known string) bool { return strings.EqualFold(known, stream) }); i >= 0 {
		return i
	}
	t.outputs = append(t.outputs, stream)
	return len(t.outputs) - 1
}

func (t *Topology) check() error {
	flaws := slices.Clone(t.flaws)
	switch {
	case t.spouts == 0:
		flaws = append(flaws, errors.New("the topology has no spout"))
	case t.share != nil && t.spouts > 1:
		flaws = append(flaws, errors.New("a topology that reads a Freshet stream can have no other spout"))
	case t.share != nil && t.config.Name == "":
		flaws = append(flaws, errors.New("a topology that reads a Freshet stream needs Config.Name"))
	case t.share != nil && strings.EqualFold(t.config.DeadLetters, t.share.Stream) && t.config.DeadLetters != "":
		flaws = append(flaws, fmt.Errorf("the topology reads %s, so its dead letters would go round for ever", t.share.Stream))
	case t.config.Client == nil && (t.share != nil || len(t.outputs) > 0):
		flaws = append(flaws, errors.New("reading, writing and dead letters need Config.Client"))
	}
	return errors.Join(flaws...)
}

// Run runs a topology until ctx ends, something fails, or every spout has ended and its tuples are acknowledged.
// Only the last returns nil. It may be called again once it has returned.
func Run(ctx context.Context, t *Topology) error {
	deadLetters := noDeadLetters
	if t.config.DeadLetters != "" {
		deadLetters = t.output(t.config.DeadLetters)
	}
	if err := t.check(); err != nil {
		return err
	}
	if err := t.checkOutputs(ctx, deadLetters); err != nil {
		return err
	}
	for {
		err := newRun(ctx, t, deadLetters).complete()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, errRewound) {
			return err
		}
		t.config.Logger.Info("going back to the stored state", "cause", err)
	}
}
