package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/fault"
)

// CopyTo implements Catalog.
func (s *Shared) CopyTo(ctx context.Context, path string) error {
	return writeCopy(ctx, path, func(into *sql.Tx) error {
		tables, err := tablesOf(ctx, into)
		if err != nil {
			return err
		}
		// A connection of its own leaves the pool to the writes.
		conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
		if err != nil {
			return s.explain(err)
		}
		defer conn.Close(ctx)
		var names []string
		for _, t := range tables {
			names = append(names, t.name)
		}
		// The lock is for Scrub, as in Whole.
		if _, err := conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK "+strings.Join(names, ", ")+" IN ACCESS SHARE MODE"); err != nil {
			return s.explain(err)
		}
		for _, t := range tables {
			if err := s.copyOut(ctx, conn, t, into); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t table) selectAll() string {
	return "SELECT " + strings.Join(t.columns, ", ") + " FROM " + t.name
}

func (s *Shared) copyOut(ctx context.Context, from *pgx.Conn, t table, into *sql.Tx) error {
	if _, err := into.ExecContext(ctx, "DELETE FROM "+t.name); err != nil { // head starts with a row
		return err
	}
	insert, err := into.PrepareContext(ctx, fmt.Sprintf("INSERT INTO %s VALUES (?%s)", t.name, strings.Repeat(", ?", len(t.columns)-1)))
	if err != nil {
		return err
	}
	defer insert.Close()
	rows, _ := from.Query(ctx, t.selectAll()) // the rows repeat any error
	defer rows.Close()
	for rows.Next() {
		values, err := rows.Values()
		if err == nil {
			_, err = insert.Exec(values...)
		}
		if err != nil {
			return err
		}
	}
	return s.explain(rows.Err())
}

// Vacancy is the place in PostgreSQL for a catalog that does not exist yet.
type Vacancy struct{ shared *Shared }

// FindVacancy takes the URL of OpenPostgres, and creates nothing.
func FindVacancy(ctx context.Context, url string) (*Vacancy, error) {
	s, err := connectPostgres(ctx, url, "restore")
	return &Vacancy{s}, err
}

// Close ends every connection.
func (v *Vacancy) Close() error { return v.shared.Close() }

// Check fails unless the schema is missing or empty. It waits for a Fill whose end is in doubt.
func (v *Vacancy) Check(ctx context.Context) error {
	return v.whileVacant(ctx, func(pgx.Tx) error { return nil })
}

func (v *Vacancy) whileVacant(ctx context.Context, use func(pgx.Tx) error) error {
	return v.shared.explain(pgx.BeginFunc(ctx, v.shared.pool, func(tx pgx.Tx) error {
		if err := lockCreation(ctx, tx); err != nil {
			return err
		}
		var schema *string
		if err := tx.QueryRow(ctx, "SELECT min(schemaname::TEXT) FROM pg_tables WHERE schemaname = current_schema()").Scan(&schema); err != nil {
			return err
		}
		if schema != nil {
			return fault.New(fault.Exists, "the catalog's schema %q is not empty", *schema).
				WithHint("restore before any node starts; name another database, or another schema with ?search_path=NAME")
		}
		return use(tx)
	}))
}

// Fill creates the catalog with the rows of a copy, in one transaction.
func (v *Vacancy) Fill(ctx context.Context, clusterID string, from *Copy) error {
	tables, err := tablesOf(ctx, from.db)
	if err != nil {
		return err
	}
	return v.whileVacant(ctx, func(tx pgx.Tx) error {
		if err := v.shared.create(ctx, tx, clusterID); err != nil {
			return err
		}
		for _, t := range tables {
			if t.name == "head" {
				_, err = tx.Exec(ctx, "UPDATE head SET number = $1, time = $2", from.Head.Commit, from.Head.Time)
			} else {
				err = from.copyIn(ctx, t, tx)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Copy) copyIn(ctx context.Context, t table, into pgx.Tx) error {
	described, err := into.Prepare(ctx, "", t.selectAll())
	if err != nil {
		return err
	}
	values, targets := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i, field := range described.Fields {
		if targets[i] = &values[i]; field.DataTypeOID == pgtype.BoolOID { // which SQLite has as a number
			values[i] = new(sql.NullBool)
			targets[i] = values[i]
		}
	}
	rows, err := c.db.QueryContext(ctx, t.selectAll())
	if err != nil {
		return err
	}
	defer rows.Close()
	_, err = into.CopyFrom(ctx, pgx.Identifier{t.name}, t.columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return values, rows.Scan(targets...)
	}))
	return err
}
