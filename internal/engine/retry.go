package engine

import (
	"cmp"
	"context"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// retryBytes of mended rows are gathered before they go to the draft.
const retryBytes = 256 << 10

// retry stores the rejects that can now be read, and hides them in the same commit. The others stay as they are.
func (e *Engine) retry(ctx context.Context, s *syntax.Retry, request Request) (*Result, error) {
	options := map[string]string{}
	for _, option := range s.Options {
		if err := new(decode.Options).Set(option.Name, option.Value); err != nil {
			return nil, fault.From(err).At(option.Offset)
		}
		options[option.Name] = option.Value
	}
	ctx, unlock, err := e.reverting.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	stream, err := e.stored(s.Name)
	if err != nil {
		return nil, err
	}
	draft, err := e.begin(ctx, stream)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	if stream.IsTable() {
		if stream, err = draft.Isolate(ctx); err != nil {
			return nil, err
		}
	}
	count, err := e.mend(ctx, stream, decode.NewRetrier(stream.Columns, options), draft)
	if err != nil {
		return nil, err
	}
	return e.commitIfAny(ctx, draft, count, request)
}

func (e *Engine) mend(ctx context.Context, stream *eventlog.Stream, retrier *decode.Retrier, draft *eventlog.Draft) (count int64, err error) {
	defer e.log.Files.Hold()()
	snapshot := e.log.Snapshot()
	changes := keyChanges{log: e.log, snapshot: snapshot, table: snapshot.Stream(stream.ID)}
	rows := batch.New(schema.WithExtra(stream.Columns))
	flush := func() error {
		defer rows.Truncate(0)
		count += int64(rows.Len())
		return draft.Add(ctx, rows)
	}
	err = e.log.EachReject(ctx, snapshot, stream, func(id, commit int64, reject eventlog.Reject) error {
		first := rows.Len()
		mended, err := retrier.Retry(ctx, decode.Reject(reject), rows)
		if !mended {
			return err
		}
		if stream.IsTable() {
			if outdated, err := changes.after(ctx, commit, keysOf(stream, rows), first); outdated || err != nil {
				rows.Truncate(first)
				return err
			}
		}
		if draft.Mend(id, commit, rows.Len()-first); rows.Size() >= retryBytes {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	return count, err
}

// keyChanges knows when each key of an isolated table last changed. It reads the table when it is first asked.
type keyChanges struct {
	log      *eventlog.Log
	snapshot *eventlog.Snapshot
	table    *eventlog.Stream
	latest   map[keyHash]int64
	// forgotten stands for keys that are not in latest, since any of them may have been removed and purged.
	forgotten int64
}

// after reports whether any of some keys, from the row first on, changed after a commit.
func (c *keyChanges) after(ctx context.Context, commit int64, keys *batch.Batch, first int) (bool, error) {
	if c.latest == nil {
		if err := c.read(ctx); err != nil {
			return false, err
		}
	}
	for row := first; row < keys.Len(); row++ {
		if cmp.Or(c.latest[hashKey(keys, row)], c.forgotten) > commit {
			return true, nil
		}
	}
	return false, nil
}

func (c *keyChanges) read(ctx context.Context) (err error) {
	if c.forgotten, err = c.log.LastPurgedRemoval(ctx, c.snapshot, c.table); err != nil {
		return err
	}
	c.latest = map[keyHash]int64{}
	return c.log.EachChange(ctx, c.snapshot, c.table, func(keys *batch.Batch, row int, sent int64) {
		key := hashKey(keys, row)
		c.latest[key] = max(c.latest[key], sent)
	})
}
