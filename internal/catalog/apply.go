package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// step is one statement of a change.
type step struct {
	query     string
	args      []any
	statement *sql.Stmt
}

type steps []step

func (s *steps) add(query string, args ...any) { *s = append(*s, step{query: query, args: args}) }

const advanceHead = "UPDATE head SET number = $1, time = $2 WHERE number = $3"

func (d *database) Apply(ctx context.Context, change *Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Once begun, a change runs to its end: its caller must learn which way it went.
	if err := d.apply(context.WithoutCancel(ctx), change); err != nil {
		return d.explain(fmt.Errorf("write the catalog: %w", err))
	}
	return nil
}

func (d *database) apply(ctx context.Context, change *Change) (err error) {
	var todo steps
	if err := todo.change(change); err != nil {
		return err
	}
	for i := range todo {
		if todo[i].statement, err = d.statement(ctx, todo[i].query); err != nil {
			return err
		}
	}
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // a no-op after Commit
	for _, step := range todo {
		result, err := tx.StmtContext(ctx, step.statement).ExecContext(ctx, step.args...)
		if err != nil {
			return err
		}
		if changed, _ := result.RowsAffected(); step.query == advanceHead && changed != 1 {
			return errors.New("another commit came first")
		}
	}
	return tx.Commit()
}

func (s *steps) change(c *Change) error {
	s.remove(c)
	s.changeRecords(c)
	return s.insert(c)
}

func (s *steps) remove(c *Change) {
	for _, name := range c.DropViews {
		s.add("DELETE FROM views WHERE name = $1", name)
	}
	for _, name := range c.DropSegments {
		s.add("DELETE FROM segments WHERE name = $1", name)
	}
	for _, name := range c.DropPartials {
		s.add("DELETE FROM partials WHERE name = $1", name)
	}
	for _, sealed := range c.Sealed {
		s.add("DELETE FROM inline WHERE stream = $1 AND first_id >= $2 AND first_id < $3", sealed.Stream, sealed.IDs.From, sealed.IDs.To)
	}
	for _, stream := range c.EraseStreams {
		for _, table := range []string{"segments", "inline", "keys", "loads"} {
			s.add("DELETE FROM "+table+" WHERE stream = $1", stream)
		}
	}
	for _, key := range c.DropErrors {
		s.add("UPDATE keys SET errors = NULL WHERE stream = $1 AND key = $2", key.Stream, key.Key)
	}
	if c.ExpireKeys != 0 {
		s.add("DELETE FROM keys WHERE time < $1", c.ExpireKeys)
	}
}

func (s *steps) insert(c *Change) error {
	if c.Head.Commit != 0 {
		s.add(advanceHead, c.Head.Commit, c.Head.Time, c.After)
	}
	for _, v := range c.Streams {
		s.add(`INSERT INTO streams VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET name = $2, definition = $3, dropped_at = $4`, v.ID, v.Name, string(v.Definition), v.DroppedAt)
	}
	for _, v := range c.Views {
		terms, err := json.Marshal(v.ViewTerms)
		if err != nil {
			return err
		}
		s.add(`INSERT INTO views VALUES ($1, $2, $3, $4)
			ON CONFLICT (name) DO UPDATE SET materialized = $2, query = $3, terms = $4`, v.Name, v.Materialized, v.Query, string(terms))
	}
	for _, v := range c.Segments {
		s.add("INSERT INTO segments VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
			v.Name, v.Bytes, v.Checksum, v.Stream, v.SchemaVersion, v.IDs.From, v.IDs.To,
			v.FirstCommit, v.LastCommit, v.FirstTime, v.LastTime, v.Stamped, v.Rows, v.Bounds)
	}
	for _, v := range c.Inline {
		s.add("INSERT INTO inline VALUES ($1, $2, $3, $4, $5)", v.Stream, v.FirstID, v.SchemaVersion, crc32.ChecksumIEEE(v.Rows), v.Rows)
	}
	for _, v := range c.Reverts {
		targets, err := json.Marshal(v)
		if err != nil {
			return err
		}
		s.add("INSERT INTO reverts VALUES ($1, $2)", v.Commit, string(targets))
	}
	for _, v := range c.Erasures {
		contents, err := json.Marshal(v)
		if err != nil {
			return err
		}
		s.add("INSERT INTO erasures VALUES ($1, $2) ON CONFLICT (stream) DO UPDATE SET contents = $2", v.Stream, string(contents))
	}
	for _, v := range c.Keys {
		s.add("INSERT INTO keys VALUES ($1, $2, $3, $4, $5, $6, $7)", v.Stream, v.Key, v.Digest, v.Commit, v.Time, v.Answer, v.Errors)
	}
	for _, v := range c.Loads {
		s.add("INSERT INTO loads VALUES ($1, $2, $3)", v.Stream, v.Digest, v.Commit)
	}
	for _, v := range c.Partials {
		contents, err := json.Marshal(v)
		if err != nil {
			return err
		}
		s.add("INSERT INTO partials VALUES ($1, $2, $3, $4, $5)", v.Name, v.Bytes, v.Checksum, v.Fold, string(contents))
	}
	return nil
}
