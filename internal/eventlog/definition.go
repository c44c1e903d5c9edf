package eventlog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// Definition is what CREATE and ALTER declare. Its JSON form is stored in the catalog.
type Definition struct {
	// Version numbers the columns' layout. Segments record the one that they were written in; inline rows have the newest.
	Version int64           `json:"version"`
	Columns []schema.Column `json:"columns"`
	// Earlier holds the layout of each older version, from 1.
	Earlier []Layout `json:"earlier,omitempty"`
	// Key names the columns of a table's primary key. A stream has none.
	Key []string `json:"key,omitempty"`
	// DedupKey names the columns by which a row is a duplicate of a live one that is at most DedupWindow old.
	DedupKey []string `json:"dedup_key,omitempty"`
	// DedupWindow and Retention are 0 for no limit.
	DedupWindow time.Duration `json:"dedup_window,omitempty"`
	Retention   time.Duration `json:"retention,omitempty"`
}

// IsTable reports whether a key's latest live row stands for it.
func (d *Definition) IsTable() bool { return len(d.Key) > 0 }

// Kind is "stream" or "table".
func (d *Definition) Kind() string {
	if d.IsTable() {
		return "table"
	}
	return "stream"
}

// withRemovals adds the column that only a table's rows have.
func (d *Definition) withRemovals(columns []schema.Column) []schema.Column {
	if d.IsTable() {
		return append(columns, schema.Deleted)
	}
	return columns
}

// stamp adds to declared columns the others that stored rows have.
func (d *Definition) stamp(declared []schema.Column) []schema.Column {
	return slices.Concat(d.withRemovals(schema.WithExtra(declared)), stamps)
}

func (s *Stream) record(change *catalog.Change) error {
	definition, err := json.Marshal(s.Definition)
	change.Streams = append(change.Streams, catalog.Stream{ID: s.ID, Name: s.Name, Definition: definition, DroppedAt: s.droppedAt})
	return err
}

// CreateStream adds an empty stream or table.
func (l *Log) CreateStream(ctx context.Context, name string, definition Definition) error {
	return l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		if next.Find(name) != nil {
			return fault.New(fault.Exists, "stream %q already exists", name)
		}
		id := max(slices.Max(slices.Collect(maps.Keys(next.streams))), 0) + 1
		definition.Version = 1
		next.streams[id] = newStream(id, name, definition)
		return next.streams[id].record(change)
	})
}

// DropStream hides a stream, and removes views in the same transaction. Its rows are erased after keepDropped.
func (l *Log) DropStream(ctx context.Context, id int64, views []string) error {
	return l.behindGates(ctx, []int64{id}, func(ctx context.Context) error {
		l.gate(id).forgetKeys()
		return l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
			stream := next.edit(id)
			stream.droppedAt, change.DropViews = now(), views
			return stream.record(change)
		})
	})
}

// Undrop brings back the stream or table that was last dropped under a name, which must be free.
func (l *Log) Undrop(ctx context.Context, kind, name string) error {
	return l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		var found *Stream
		missing := fault.New(fault.NotFound, "no %s %q was dropped in the last %d days", kind, name, keepDropped/(24*time.Hour))
		for _, stream := range next.streams {
			switch {
			case stream.key != schema.NameKey(name) || stream.droppedAt <= now()-keepDropped.Microseconds():
			case stream.Kind() != kind:
				missing = missing.WithHint("a %s was: use UNDROP %s", stream.Kind(), strings.ToUpper(stream.Kind()))
			case found == nil || stream.droppedAt > found.droppedAt:
				found = stream
			}
		}
		if found == nil {
			return missing
		}
		stream := next.edit(found.ID)
		stream.droppedAt = 0
		return stream.record(change)
	})
}
