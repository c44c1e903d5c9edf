package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// A file in the shared store is either named by the catalog or loose: uploaded and not yet committed, or retired at some
// version. The sweeper knows only the loose ones, and never lists the store, so it cannot take a file that is in use.

// lostAfter is how long a dead node's uploads are kept, in case it was only paused.
const lostAfter = time.Hour

// Register must come before a file's upload.
func (s *Shared) Register(ctx context.Context, name string) error {
	return s.exec(ctx, "INSERT INTO loose (name, node) VALUES ($1, $2)", name, s.node)
}

// GiveUp leaves registered files to the sweeper, but for those that have been committed. A later commit of one fails.
func (s *Shared) GiveUp(ctx context.Context, names []string) error {
	return s.exec(ctx, "UPDATE loose SET retired = 0 WHERE name = ANY ($1) AND retired IS NULL", names)
}

// Sweepable returns some files that no node can be reading, and that have been loose for some time.
func (s *Shared) Sweepable(ctx context.Context, age time.Duration, limit int) ([]string, error) {
	err := s.exec(ctx, `UPDATE loose SET retired = 0
		WHERE retired IS NULL AND since < now() - $1::INTERVAL AND node NOT IN (SELECT id FROM nodes)`, lostAfter)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, _ := s.pool.Query(ctx, `SELECT name FROM loose
		WHERE retired <= (SELECT min(horizon) FROM nodes) AND since <= now() - $1::INTERVAL LIMIT $2`, age, limit) // the rows repeat any error
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return names, s.explain(err)
}

// Swept forgets files that have been deleted.
func (s *Shared) Swept(ctx context.Context, names []string) error {
	return s.exec(ctx, "DELETE FROM loose WHERE name = ANY ($1)", names)
}
