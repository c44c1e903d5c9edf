package catalog

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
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
func (s *Shared) Begin(ctx context.Context, after Position) (*Turn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	t, batch := &Turn{shared: s, conn: conn}, &pgx.Batch{}
	batch.Queue("BEGIN")
	batch.Queue("SELECT FROM head FOR UPDATE")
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

// Commit makes an entry from Next so. After an error the journal tells whether it did.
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
