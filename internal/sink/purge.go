package sink

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/retry"
	"github.com/freshetdb/freshet/internal/syntax"
)

// purgePatience is how long a PURGE waits for sinks that are behind.
const purgePatience = 15 * time.Second

// AwaitRemovals returns once some sinks have passed on the removal of each row of a stream or table that was gone by a commit,
// and hold no copy. Only then may those rows be erased, since a removal spells its row. The caller keeps the sinks as they are.
func (d *Driver) AwaitRemovals(ctx context.Context, stream, commit int64, names []string) error {
	sinks, err := connector.Load[*connector.Definition](ctx, d.Log.Catalog, catalog.RecordsWithPrefix(string(syntax.AsSink), ""))
	if err != nil {
		return err
	}
	deadline := time.Now().Add(purgePatience)
	for id, sink := range sinks {
		if sink.ID, sink.Role = id, syntax.AsSink; !slices.Contains(names, sink.Name) {
			continue
		}
		if err := d.awaitSink(ctx, sink, stream, commit, deadline); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) awaitSink(ctx context.Context, sink *connector.Definition, stream, commit int64, deadline time.Time) error {
	behind, err := d.isBehind(ctx, sink, stream, commit)
	if !behind || err != nil {
		return err
	}
	d.awaited.Store(sink.ID, commit)
	defer d.awaited.Delete(sink.ID)
	hold, err := d.Log.Node.TryAcquire(ctx, awaitedLease+sink.ID, strconv.FormatInt(commit, 10))
	if hold != nil {
		defer hold.Release()
	}
	for behind && err == nil {
		if sink.Paused || time.Now().After(deadline) {
			return fault.New(fault.Conflict, "sink %s has yet to pass on the removal of rows that PURGE would erase", sink.Name).
				WithHint("let it catch up, or drop it; sys.sinks shows its state")
		}
		retry.Sleep(ctx, glance/2)
		behind, err = d.isBehind(ctx, sink, stream, commit)
	}
	return err
}

// awaitedLease, with a sink's ID, tells the node that runs it what Driver.awaited would.
const awaitedLease = "awaited/"

// awaitedAt returns the commit at which a PURGE waits for a sink to settle, or 0.
func (d *Driver) awaitedAt(sink *connector.Definition) int64 {
	if commit, is := d.awaited.Load(sink.ID); is {
		return commit.(int64)
	}
	note, _ := d.Log.Node.Note(awaitedLease + sink.ID)
	commit, _ := strconv.ParseInt(note, 10, 64) // 0 if there is no lease
	return commit
}

func (d *Driver) isBehind(ctx context.Context, sink *connector.Definition, id, commit int64) (bool, error) {
	p, err := d.progressOf(ctx, sink)
	if err != nil || p.Settled >= commit {
		return false, err
	}
	reading := d.Runner.Begin()
	defer reading.Close()
	snapshot := reading.Snapshot
	stream := snapshot.Stream(id)
	if snapshot.Head.Commit < commit {
		return true, nil
	}
	// Amid a round it may hold rows that came back only for a while.
	seen := []int64{p.Settled}
	if p.Mark != nil {
		seen = append(seen, min(p.Mark.Commit, commit))
	}
	for _, then := range seen {
		differs := !slices.Equal(snapshot.HiddenAt(stream, then), stream.Hidden)
		if stream.IsTable() {
			differs, err = reading.Differs(ctx, stream, then, commit)
		}
		if differs || err != nil {
			return differs, err
		}
	}
	return false, nil
}
