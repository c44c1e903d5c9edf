package query

import (
	"context"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Reading is one moment of the database: everything read through it is as of one commit.
type Reading struct {
	*Runner
	Objects  *Objects
	Snapshot *eventlog.Snapshot
	// Reads says, for EXPLAIN, what each input that has been bound reads.
	Reads []string
	// Place says, for EXPLAIN, where the query runs, if there is a choice.
	Place string
	// Translate, if set, rewrites each query before it is planned, or returns it as it is. What it lends goes in Loans.
	Translate func(*syntax.Query) (*syntax.Query, error)
	Loans     duck.Loans
	// Head may be set with Translate. It names the columns of a query that is planned with its text, and so is a user's own.
	Head func(*syntax.Query) *syntax.Query

	releaseFiles, leaveFolds func()
}

// Begin starts a reading, which keeps its files until Close.
func (r *Runner) Begin() *Reading {
	r.Altering.RLock()
	defer r.Altering.RUnlock()
	reading := &Reading{Runner: r, releaseFiles: r.log.Files.Hold(), leaveFolds: sync.OnceFunc(r.keeper.Enter())}
	reading.Objects = r.Objects()
	reading.Snapshot = r.log.Visible()
	return reading
}

// Close ends the reading.
func (r *Reading) Close() {
	r.leaveFolds()
	r.releaseFiles()
	r.Loans.Close()
}

// Plan prepares a query. If text is not empty, Planned finds the result by it until the next DDL.
func (r *Reading) Plan(text string, q *syntax.Query) (*plan.Template, error) {
	template, repeatable, err := r.plan(text, q)
	if err == nil && repeatable {
		r.cache().put(text, template)
	}
	return template, err
}

// PlanOnce is Plan for a query that is part of another statement, so that Planned must not find it.
func (r *Reading) PlanOnce(text string, q *syntax.Query) (*plan.Template, error) {
	template, _, err := r.plan(text, q)
	return template, err
}

func (r *Reading) plan(text string, q *syntax.Query) (template *plan.Template, repeatable bool, err error) {
	repeatable = text != ""
	if r.Translate != nil {
		own := text != ""
		translated, err := r.Translate(q)
		if err != nil {
			return nil, false, err
		}
		if translated != q {
			q, repeatable = translated, false // its plan is of this moment and caller
		}
		if own && !repeatable {
			text = r.spell(q)
		}
		if own && r.Head != nil {
			q = r.Head(q)
		}
	}
	if template, err = r.planner.Query(context.Background(), q, r.Objects); err == nil {
		template.Text = strings.Clone(text)
	}
	return template, repeatable, err
}

// Planned returns the plan of a query that was seen before, or nil.
func (r *Reading) Planned(text string) *plan.Template { return r.cache().get(text) }

// cache keeps a reading that translates from finding the plan of a query that it would have changed.
func (r *Reading) cache() *templateCache {
	if r.Translate != nil {
		return &r.Objects.untranslated
	}
	return &r.Objects.planned
}

// Run binds a template, and hands use the SQL that runs it. That ends the reading's access to views.
func (r *Reading) Run(ctx context.Context, template *plan.Template, params []duck.Param, use func(duck.Conn, string) error) error {
	return r.bind(ctx, r.Objects.useClock(template), params, func(b *binder) error {
		if q := b.batch(template); q != nil {
			return b.runBatch(q, use)
		}
		inputs, err := b.inputs(template.Inputs, r.Snapshot.Head.Commit, nil)
		if err != nil {
			return err
		}
		r.leaveFolds()
		template.Mention(params, inputs)
		if err := use(b.conn, template.SQL(inputs)); err != nil {
			return template.Placed(inputs, err)
		}
		return nil
	})
}

// Answer runs a template and returns its rows, unless they take more than maxBytes.
func (r *Reading) Answer(ctx context.Context, template *plan.Template, params []duck.Param, maxBytes int64) (table *duck.Table, err error) {
	err = r.Run(ctx, template, params, func(conn duck.Conn, sql string) error {
		if r.Objects.useClock(template) { // its segments were pruned by this connection's now()
			table, err = conn.Answer(ctx, sql, params, maxBytes)
		} else {
			table, err = r.log.DB.Repeat(ctx, sql, params, maxBytes)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	return r.log.DB.Printable(ctx, table)
}

// Each runs a template, and passes on its rows a few at a time, in types that can be spelled. A table is valid during the call.
func (r *Reading) Each(ctx context.Context, template *plan.Template, params []duck.Param, repeats bool, use func(*duck.Table) error) error {
	each := func(table *duck.Table) error {
		printable, err := r.log.DB.Printable(ctx, table)
		if err != nil {
			return err
		}
		defer printable.Close()
		return use(printable)
	}
	return r.Run(ctx, template, params, func(conn duck.Conn, sql string) error {
		if repeats && !r.Objects.useClock(template) {
			return r.log.DB.RepeatEach(ctx, sql, params, each)
		}
		return conn.Each(ctx, sql, params, each)
	})
}

// Describe returns the columns that a template gives.
func (r *Reading) Describe(ctx context.Context, template *plan.Template) ([]duck.Column, error) {
	return r.planner.Describe(ctx, template)
}

const (
	cachedTemplates = 512
	cachedTextBytes = 8 << 10
)

// templateCache spares dashboards, which repeat their queries, the parser.
type templateCache struct {
	mu     sync.Mutex
	byText map[string]*plan.Template
}

func (c *templateCache) get(text string) *plan.Template {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byText[text]
}

func (c *templateCache) put(text string, template *plan.Template) {
	if len(text) > cachedTextBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText == nil || len(c.byText) >= cachedTemplates {
		c.byText = map[string]*plan.Template{}
	}
	c.byText[strings.Clone(text)] = template
}
