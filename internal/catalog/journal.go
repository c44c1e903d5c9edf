package catalog

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/freshetdb/freshet/internal/fault"
)

// Position is a place in the journal.
type Position struct {
	Version int64
	// Stamp is the time of the entry there. It tells a catalog that has lost entries, and made others.
	Stamp int64
}

// Lease is a node's sole right to something. It lasts until it is dropped, as all are when their node is found dead.
type Lease struct {
	Name, Node string
	// Fence is the version at which it was taken.
	Fence int64
	Note  string
}

// Entry is one change of a shared catalog.
type Entry struct {
	Position
	Previous Position
	// Node made it.
	Node string
	// Change, as other nodes read it, lacks keys, loads and the values of records. It is never nil.
	Change     *Change
	Leases     []Lease
	DropLeases []string
	// Whole says that the entry stands for all before it: it holds the catalog's contents and leases, and any record may have changed.
	Whole bool
}

// Touches reports whether any record of a kind may have changed.
func (e *Entry) Touches(kind string) bool {
	return e.Whole || slices.ContainsFunc(e.Change.Records, func(r Record) bool { return r.Kind == kind }) ||
		slices.ContainsFunc(e.Change.DropRecords, func(r RecordRange) bool { return r.Kind == kind })
}

// News is what has come after a position.
type News struct {
	Head Position
	// Entries go on from the position, and may stop short of Head. If the journal has been trimmed past it there are none.
	Entries []*Entry
}

const selectNews = `SELECT head.version, head.stamp, later.entry FROM head
	LEFT JOIN (SELECT * FROM journal WHERE version > $1 ORDER BY version LIMIT 512) later ON true ORDER BY later.version`

// ErrRewound is for a node that knows of changes which the catalog no longer has.
var ErrRewound = fault.New(fault.Unavailable, "the catalog has lost changes that this node has seen").
	WithHint("it was restored, or failed over to a replica that was behind; restart every node")

func readNews(rows pgx.Rows, after Position) (news News, err error) {
	var encoded []byte
	var entries []*Entry
	_, err = pgx.ForEachRow(rows, []any{&news.Head.Version, &news.Head.Stamp, &encoded}, func() error {
		if encoded == nil {
			return nil
		}
		entry, err := decodeEntry(encoded)
		if err != nil {
			return fault.New(fault.Damaged, "an entry of the catalog's journal cannot be read: %v", err)
		}
		entries = append(entries, entry)
		return nil
	})
	switch {
	case err != nil:
		return news, err
	case news.Head.Version <= after.Version && news.Head != after:
		return news, ErrRewound
	case len(entries) == 0 || entries[0].Previous.Version != after.Version:
		return news, nil
	case entries[0].Previous != after:
		return news, ErrRewound
	}
	news.Entries = entries
	return news, nil
}

// Since reads the journal.
func (s *Shared) Since(ctx context.Context, after Position) (News, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, _ := s.pool.Query(ctx, selectNews, after.Version) // the rows repeat any error
	news, err := readNews(rows, after)
	return news, s.explain(err)
}

// Whole reads the catalog as one entry.
func (s *Shared) Whole(ctx context.Context) (*Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	defer cancel()
	entry := &Entry{Whole: true, Change: &Change{}}
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, s.explain(err)
	}
	defer func() { _ = tx.Rollback() }() // it only read
	return entry, s.explain(errors.Join(
		// A table that Scrub writes again looks empty to an older snapshot, so that waits or comes first.
		func() error { _, err := tx.ExecContext(ctx, "LOCK inline, segments IN ACCESS SHARE MODE"); return err }(),
		tx.QueryRowContext(ctx, "SELECT version, stamp FROM head").Scan(&entry.Version, &entry.Stamp),
		loadContents(ctx, tx, &entry.Change.Contents),
		load(ctx, tx, "leases", &entry.Leases, func(l *Lease, rows *sql.Rows) error { return rows.Scan(&l.Name, &l.Node, &l.Fence, &l.Note) }),
	))
}

// Trim forgets the entries up to a version. A node that has yet to read them reads the whole catalog instead.
func (s *Shared) Trim(ctx context.Context, through int64) error {
	return s.exec(ctx, "DELETE FROM journal WHERE version <= $1", through)
}

func (s *Shared) exec(ctx context.Context, query string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := s.pool.Exec(ctx, query, args...)
	return s.explain(err)
}

// Listen calls heard after other nodes' changes, until ctx ends or the connection fails.
func (s *Shared) Listen(ctx context.Context, heard func()) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{s.channel()}.Sanitize()); err != nil {
		return err
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if notification.Payload != s.node {
			heard()
		}
	}
}

func (s *Shared) channel() string { return "freshet_" + s.ClusterID }
