package catalog

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/freshetdb/freshet/internal/fault"
)

// Turn is a transaction that holds the head, so that no other node can change the catalog. It takes two round trips.
type Turn struct {
	News
	// Now is the catalog's clock, which all nodes share.
	Now int64

	shared *Shared
	conn   *pgxpool.Conn
}

// Begin waits for a turn, and reads what has come after a position. Call End when done with it.
// The server ends a turn that is idle for too long, as when the node has lost this one connection and lives on.
func (s *Shared) Begin(ctx context.Context, after Position, mostIdle time.Duration) (*Turn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	t, batch := &Turn{shared: s, conn: conn}, &pgx.Batch{}
	batch.Queue("BEGIN")
	batch.Queue("SELECT set_config('idle_in_transaction_session_timeout', $1, true) FROM head FOR UPDATE", strconv.FormatInt(mostIdle.Milliseconds(), 10))
	batch.Queue("SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::BIGINT").QueryRow(func(row pgx.Row) error { return row.Scan(&t.Now) })
	batch.Queue(selectNews, after.Version).Query(func(rows pgx.Rows) (err error) {
		t.News, err = readNews(rows, after)
		return err
	})
	if err := conn.SendBatch(ctx, batch).Close(); err != nil {
		t.End()
		return nil, s.explain(err)
	}
	return t, nil
}

// Next returns an empty entry to fill and commit.
func (t *Turn) Next() *Entry {
	return &Entry{Position: Position{t.Head.Version + 1, t.Now}, Previous: t.Head, Node: t.shared.node, Change: &Change{}}
}

// Commit makes an entry from Next so. After an error, Settle tells whether it did.
func (t *Turn) Commit(entry *Entry) error {
	var todo steps
	todo.trackFiles(entry)
	if err := todo.change(entry.Change); err != nil {
		return err
	}
	for _, name := range entry.DropLeases {
		todo.add("DELETE FROM leases WHERE name = $1", name)
	}
	for _, l := range entry.Leases {
		todo.add("INSERT INTO leases VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE SET node = $2, fence = $3, note = $4", l.Name, l.Node, l.Fence, l.Note)
	}
	encoded, err := entry.encode()
	if err != nil {
		return err
	}
	todo.add("INSERT INTO journal VALUES ($1, $2)", entry.Version, encoded)
	todo.add("UPDATE head SET version = $1, stamp = $2", entry.Version, entry.Stamp)
	todo.add("SELECT pg_notify($1, $2)", t.shared.channel(), t.shared.node)
	todo.add("COMMIT")
	batch := &pgx.Batch{}
	for _, step := range todo {
		batch.Queue(step.query, step.args...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return t.shared.explain(t.conn.SendBatch(ctx, batch).Close())
}

// ErrUnknown is for a change whose commit got no answer.
var ErrUnknown = fault.New(fault.Unavailable, "the catalog was lost amid a commit, so the change may or may not have been made").
	WithHint("look before you retry, unless it was a write with an idempotency key")

// Settle, in a turn that began after the previous position of an entry, reports whether that entry was made. It may fail with ErrUnknown.
func (t *Turn) Settle(entry *Entry) (made bool, err error) {
	switch {
	case t.Head == entry.Previous:
		return false, nil
	case len(t.Entries) == 0:
		return false, ErrUnknown
	case t.Entries[0].Position != entry.Position || t.Entries[0].Node != entry.Node:
		return false, nil
	}
	// A commit that was cut short is visible before a replica has it. A later one waits for the replica.
	if err := t.Commit(t.Next()); err != nil {
		return false, ErrUnknown
	}
	return true, nil
}

// End gives up the turn, unless it was committed.
func (t *Turn) End() {
	if t.conn.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_, _ = t.conn.Exec(ctx, "ROLLBACK") // if this fails, Release closes the connection
	}
	t.conn.Release()
}

// trackFiles takes the files that a change adds off the sweeper's list, and puts those that it drops there.
func (s *steps) trackFiles(entry *Entry) {
	c := entry.Change
	var added []string
	for _, segment := range c.Segments {
		added = append(added, segment.Name)
	}
	for _, partial := range c.Partials {
		added = append(added, partial.Name)
	}
	if len(added) > 0 {
		s.add("SELECT adopt($1)", added)
	}
	if dropped := slices.Concat(c.DropSegments, c.DropPartials); len(dropped)+len(c.EraseStreams) > 0 {
		s.add(`INSERT INTO loose (name, retired) SELECT name, $1::BIGINT FROM segments WHERE name = ANY ($2) OR stream = ANY ($3)
			UNION ALL SELECT name, $1 FROM partials WHERE name = ANY ($2)`, entry.Version, dropped, c.EraseStreams)
	}
}
