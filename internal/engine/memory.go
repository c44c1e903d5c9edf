package engine

import (
	"cmp"

	"github.com/freshetdb/freshet/internal/room"
)

// DefaultMemoryBytes is the default of Config.MemoryBytes.
const DefaultMemoryBytes = 4 << 30

// MemoryBytes is what the doors take their own shares of.
func (e *Engine) MemoryBytes() int64 { return e.memoryBytes }

// OpenIntake is Intake for a connection, which raises and releases one claim for message after message.
func (e *Engine) OpenIntake() *room.Claim { return e.intake.Open() }

// shareMemory sets every size that follows from the memory, and returns that. Half of it is left for DuckDB, which spills to disk past it.
func (e *Engine) shareMemory(config *Config) int64 {
	memory := cmp.Or(config.MemoryBytes, DefaultMemoryBytes)
	e.memoryBytes = memory
	e.intake, e.results, e.resultBytes = room.NewBudget("writes", memory/8), room.NewBudget("results", memory/16), memory/16
	config.Views.MemoryBytes = cmp.Or(config.Views.MemoryBytes, memory/16)
	config.Models.MemoryBytes = cmp.Or(config.Models.MemoryBytes, memory/4)
	config.Log.TailBytes = cmp.Or(config.Log.TailBytes, int(min(max(memory/16, 32<<20), 128<<20)))
	// A fold takes at least one segment, and its result is whole in memory and may be as wide as the rows.
	rows := min(max(memory>>11, 1<<16), 1<<20)
	config.Log.SegmentRows, config.Views.LeafRows = cmp.Or(config.Log.SegmentRows, rows), cmp.Or(config.Views.LeafRows, rows)
	return memory
}
