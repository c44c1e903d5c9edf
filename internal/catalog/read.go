package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/freshetdb/freshet/internal/fault"
)

// database is a Catalog in SQL that SQLite and PostgreSQL both understand.
type database struct {
	db               *sql.DB
	reclaim, rebuild string
	explain          func(error) error
	prepared         sync.Map // SQL text to *sql.Stmt
	// remote says that the server may go silent, and that its driver keeps prepared statements.
	remote bool
}

func (d *database) Close() error { return d.db.Close() }

func (d *database) Shrink(ctx context.Context) error {
	_, err := d.db.ExecContext(ctx, d.reclaim)
	return d.explain(err)
}

func (d *database) Scrub(ctx context.Context) error {
	// An interrupt would cost the connection, and with it the lock on the file.
	_, err := d.db.ExecContext(context.WithoutCancel(ctx), d.rebuild)
	return d.explain(err)
}

// statement must not be called inside a transaction, which may hold the only connection.
func (d *database) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := d.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := d.db.PrepareContext(ctx, query)
	if err == nil {
		d.prepared.Store(query, statement)
	}
	return statement, d.explain(err)
}

// find runs a short query.
func find[T any](ctx context.Context, d *database, scan func(*T, *sql.Rows) error, query string, args ...any) (found []T, err error) {
	var rows *sql.Rows
	var statement *sql.Stmt
	if d.remote {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		rows, err = d.db.QueryContext(ctx, query, args...)
	} else if statement, err = d.statement(ctx, query); err == nil {
		rows, err = statement.QueryContext(ctx, args...)
	}
	if err == nil {
		err = collect(rows, &found, scan)
	}
	return found, d.explain(err)
}

func scanOne[T any](value *T, rows *sql.Rows) error { return rows.Scan(value) }

func (d *database) FindKey(ctx context.Context, stream int64, key string) (*Key, error) {
	keys, err := find(ctx, d, func(k *Key, rows *sql.Rows) error {
		k.Stream, k.Key = stream, key
		return rows.Scan(&k.Digest, &k.Commit, &k.Time, &k.Answer, &k.Errors)
	}, "SELECT digest, number, time, answer, errors FROM keys WHERE stream = $1 AND key = $2", stream, key)
	if len(keys) == 0 {
		return nil, err
	}
	return &keys[0], err
}

func (d *database) FindKeysWithErrors(ctx context.Context, stream int64) ([]Key, error) {
	return find(ctx, d, func(k *Key, rows *sql.Rows) error { return rows.Scan(&k.Stream, &k.Key, &k.Commit) },
		"SELECT stream, key, number FROM keys WHERE stream = $1 AND length(errors) > 0", stream)
}

func (d *database) FindLoads(ctx context.Context, stream int64, digest string) ([]int64, error) {
	return find(ctx, d, scanOne[int64], "SELECT number FROM loads WHERE stream = $1 AND digest = $2", stream, digest)
}

func (d *database) ReloadedAcross(ctx context.Context, stream, commit int64) (bool, error) {
	const query = "SELECT digest FROM loads WHERE stream = $1 GROUP BY digest HAVING min(number) < $2 AND max(number) > $2 LIMIT 1"
	found, err := find(ctx, d, scanOne[string], query, stream, commit)
	return len(found) > 0, err
}

func (d *database) Load(ctx context.Context) (*Contents, error) {
	tx, err := d.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // it only read
	var c Contents
	return &c, loadContents(ctx, tx, &c)
}

func loadContents(ctx context.Context, tx *sql.Tx, c *Contents) error {
	return errors.Join(
		tx.QueryRowContext(ctx, "SELECT number, time FROM head").Scan(&c.Head.Commit, &c.Head.Time),
		load(ctx, tx, "streams ORDER BY id", &c.Streams, func(s *Stream, rows *sql.Rows) error {
			return rows.Scan(&s.ID, &s.Name, (*[]byte)(&s.Definition), &s.DroppedAt)
		}),
		load(ctx, tx, "views ORDER BY name", &c.Views, func(v *View, rows *sql.Rows) error {
			var terms []byte
			err := rows.Scan(&v.Name, &v.Materialized, &v.Query, &terms)
			return cmp.Or(err, json.Unmarshal(terms, &v.ViewTerms))
		}),
		load(ctx, tx, "segments ORDER BY first_id", &c.Segments, func(s *Segment, rows *sql.Rows) error {
			return rows.Scan(&s.Name, &s.Bytes, &s.Checksum, &s.Stream, &s.SchemaVersion, &s.IDs.From, &s.IDs.To,
				&s.FirstCommit, &s.LastCommit, &s.FirstTime, &s.LastTime, &s.Stamped, &s.Rows, &s.Bounds)
		}),
		load(ctx, tx, "inline ORDER BY first_id", &c.Inline, scanInline),
		load(ctx, tx, "reverts ORDER BY number", &c.Reverts, func(r *Revert, rows *sql.Rows) error {
			var targets []byte
			if err := rows.Scan(&r.Commit, &targets); err != nil {
				return err
			}
			return json.Unmarshal(targets, r)
		}),
		load(ctx, tx, "erasures", &c.Erasures, func(e *Erasure, rows *sql.Rows) error {
			var contents []byte
			err := rows.Scan(&e.Stream, &contents)
			return cmp.Or(err, json.Unmarshal(contents, e))
		}),
		load(ctx, tx, "partials", &c.Partials, func(p *Partial, rows *sql.Rows) error {
			var contents []byte
			err := rows.Scan(&p.Name, &p.Bytes, &p.Checksum, &p.Fold, &contents)
			return cmp.Or(err, json.Unmarshal(contents, p))
		}),
	)
}

func scanInline(i *Inline, rows *sql.Rows) error {
	var checksum uint32
	if err := rows.Scan(&i.Stream, &i.FirstID, &i.SchemaVersion, &checksum, &i.Rows); err != nil {
		return err
	}
	if checksum != crc32.ChecksumIEEE(i.Rows) {
		return fault.New(fault.Damaged, "the catalog's rows of stream %d from id %d do not match their checksum", i.Stream, i.FirstID)
	}
	return nil
}

func load[T any](ctx context.Context, tx *sql.Tx, from string, into *[]T, scan func(*T, *sql.Rows) error) error {
	rows, err := tx.QueryContext(ctx, "SELECT * FROM "+from)
	if err != nil {
		return err
	}
	return collect(rows, into, scan)
}

func collect[T any](rows *sql.Rows, into *[]T, scan func(*T, *sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := scan(&item, rows); err != nil {
			return err
		}
		*into = append(*into, item)
	}
	return rows.Err()
}
