package engine

import (
	"cmp"
	"context"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/syntax"
)

// DefaultMemoryBytes is the default of Config.MemoryBytes.
const DefaultMemoryBytes = 4 << 30

// MemoryBytes is what the doors take their own shares of.
func (e *Engine) MemoryBytes() int64 { return e.memoryBytes }

// OpenIntake is Intake for a connection, which raises and releases one claim for message after message.
func (e *Engine) OpenIntake() *room.Claim { return e.intake.Open() }

// shortStatementBytes is the most that needs no room to be planned.
const shortStatementBytes = 8 << 10

// roomToPlan waits until there is memory for a statement, or refuses one that the server could never hold.
func (e *Engine) roomToPlan(ctx context.Context, text string) (release func(), err error) {
	if len(text) <= shortStatementBytes {
		return func() {}, nil
	}
	bytes := syntax.PlanningBytes(text)
	if bytes > e.memoryBytes {
		return nil, fault.New(fault.TooLarge, "the statement is so long that planning it may take %s", humanize.IBytes(uint64(bytes))).
			WithHint("send many rows as a write or by COPY, keep long lists in a table, or give the server more --memory")
	}
	claim := e.planning.Open()
	return claim.Release, claim.Need(ctx, bytes)
}

// callToPlan is call for a reader's statement.
func (e *Engine) callToPlan(ctx context.Context, text string, run func(context.Context) error) error {
	return e.call(ctx, access.Read, func(ctx context.Context) error {
		release, err := e.roomToPlan(ctx, text)
		if err != nil {
			return err
		}
		defer release()
		return run(ctx)
	})
}

// shareMemory sets every size that follows from the memory, and returns that. Half of it is left for DuckDB, which spills to disk past it.
func (e *Engine) shareMemory(config *Config) int64 {
	memory := cmp.Or(config.MemoryBytes, DefaultMemoryBytes)
	e.memoryBytes, e.planning = memory, room.NewBudget("long statements", memory/8)
	e.intake, e.results, e.resultBytes = room.NewBudget("writes", memory/8), room.NewBudget("results", memory/16), memory/16
	config.Views.MemoryBytes = cmp.Or(config.Views.MemoryBytes, memory/16)
	config.Models.MemoryBytes = cmp.Or(config.Models.MemoryBytes, memory/4)
	config.Log.TailBytes = cmp.Or(config.Log.TailBytes, int(min(max(memory/16, 32<<20), 128<<20)))
	// A fold takes at least one segment, and its result is whole in memory and may be as wide as the rows.
	rows := min(max(memory>>11, 1<<16), 1<<20)
	config.Log.SegmentRows, config.Views.LeafRows = cmp.Or(config.Log.SegmentRows, rows), cmp.Or(config.Views.LeafRows, rows)
	return memory
}
