package source

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
)

const positionPrefix = "position/"

// Intake is where one run of a source puts its rows. It is safe for concurrent use.
type Intake struct {
	*connector.Status
	Definition *connector.Definition

	driver  *Driver
	tag     string
	running context.Context

	// mu is held through each commit.
	mu sync.Mutex
	// state has the source's records, by key, as this run last read or wrote them.
	state map[string]json.RawMessage
}

// Node names the node of a cluster that the source runs on, or is empty on a single machine.
func (in *Intake) Node() string { return in.driver.Log.Node.Name() }

// Reload reads the positions again, which other nodes may have moved.
func (in *Intake) Reload(ctx context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	// A commit that ended the last run with an error may yet have been made.
	rows, err := in.Definition.StoredRows(ctx, in.driver.Log.Catalog)
	if err != nil {
		return err
	}
	in.Rows.Store(rows)
	state, err := connector.Load[json.RawMessage](ctx, in.driver.Log.Catalog, in.Definition.State(""))
	if err == nil {
		in.state = state
	}
	return err
}

// Positions returns how far each part has been read.
func Positions[P any](in *Intake) (map[string]P, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	positions := map[string]P{}
	for key, stored := range in.state {
		if part, is := strings.CutPrefix(key, positionPrefix); is {
			var position P
			if err := json.Unmarshal(stored, &position); err != nil {
				return nil, fault.New(fault.Damaged, "the position in %s cannot be read: %v", part, err)
			}
			positions[part] = position
		}
	}
	return positions, nil
}

// Move is a part's new position.
type Move struct {
	part string
	to   json.RawMessage
}

// MoveTo takes a position of text and numbers, which always encodes. A part's name holds no zero byte.
func MoveTo[P any](part string, position P) Move {
	to, _ := json.Marshal(position)
	return Move{part, to}
}

// Forget removes a part's position.
func Forget(part string) Move { return Move{part: part} }

// Move stores positions that come with no rows.
func (in *Intake) Move(ctx context.Context, moves ...Move) error {
	return in.advance(moves, 0, func(swaps []eventlog.Swap) error { return in.driver.Log.Swap(ctx, swaps) })
}

// advance has store make the swaps for some moves and so many more rows.
func (in *Intake) advance(moves []Move, rows int64, store func([]eventlog.Swap) error) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	own := in.Definition.State("").From
	swaps := []eventlog.Swap{{Record: in.Definition.RowsRecord(rows), Adds: true}}
	for _, move := range moves {
		swaps = append(swaps, eventlog.Swap{Record: in.Definition.StateRecord(positionPrefix+move.part, move.to)})
	}
	for i := range swaps {
		swaps[i].Was = in.state[strings.TrimPrefix(swaps[i].Key, own)]
	}
	if err := store(swaps); err != nil {
		return err
	}
	for _, swap := range swaps[1:] {
		key := strings.TrimPrefix(swap.Key, own)
		if in.state[key] = swap.Value; swap.Value == nil {
			delete(in.state, key)
		}
	}
	in.Rows.Add(rows)
	return nil
}
