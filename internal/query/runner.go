package query

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
	"github.com/freshetdb/freshet/internal/view"
)

// Runner plans and runs queries. It is safe for concurrent use.
type Runner struct {
	log     *eventlog.Log
	keeper  *view.Keeper
	parser  *syntax.Parser
	planner *plan.Planner
	// Learners is set before Recover.
	Learners Learners

	// systemColumns has every table of sys, and provided those whose rows come from above.
	systemColumns map[string][]schema.Column
	provided      map[string]SystemTable

	objects atomic.Pointer[Objects]
	// building holds the *View of each view whose backfill is under way.
	building sync.Map
	// Altering is held while the log and the objects disagree on a stream's columns, which no reading may see.
	Altering sync.RWMutex
}

// NewRunner starts with no objects; see Recover.
func NewRunner(log *eventlog.Log, keeper *view.Keeper, parser *syntax.Parser) *Runner {
	r := &Runner{log: log, keeper: keeper, parser: parser, planner: plan.New(log.DB)}
	r.systemColumns, r.provided = maps.Clone(systemTables), map[string]SystemTable{}
	r.objects.Store(&Objects{})
	return r
}

// Objects returns what names mean now.
func (r *Runner) Objects() *Objects { return r.objects.Load() }
