package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
)

// Copy is a catalog in a file that nothing changes. It has a single machine's layout, wherever it came from,
// and of the partials only the bases.
type Copy struct {
	Head Head
	// Files are all that it names.
	Files []blob.File

	db *sql.DB
}

// OpenCopy reads and checks all of a file that CopyTo wrote.
func OpenCopy(ctx context.Context, path string) (*Copy, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&immutable=1"}).String())
	if err != nil {
		return nil, err
	}
	c := &Copy{db: db}
	if err := c.read(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("read the catalog's copy: %w", err), db.Close())
	}
	return c, nil
}

// Close lets go of the file.
func (c *Copy) Close() error { return c.db.Close() }

func (c *Copy) read(ctx context.Context) (err error) {
	var version int
	if err := c.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if err := CheckFormat(version); err != nil {
		return err
	}
	var verdict string
	if err := c.db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict != "ok" {
		return cmp.Or[error](err, fault.New(fault.Damaged, "%s", verdict))
	}
	if err := c.db.QueryRowContext(ctx, "SELECT number, time FROM head").Scan(&c.Head.Commit, &c.Head.Time); err != nil {
		return err
	}
	if c.Files, err = listFiles(ctx, c.db); err != nil {
		return err
	}
	rows, err := c.db.QueryContext(ctx, "SELECT * FROM inline")
	if err != nil {
		return err
	}
	return collect(rows, new([]struct{}), func(_ *struct{}, rows *sql.Rows) error { return scanInline(&Inline{}, rows) })
}

func (d *database) Files(ctx context.Context) ([]blob.File, error) {
	// An interrupt would cost the connection.
	files, err := listFiles(context.WithoutCancel(ctx), d.db)
	return files, d.explain(err)
}

// isBase is SQL for Partial.Base.
const isBase = `contents LIKE '%"base":true%'`

func listFiles(ctx context.Context, db *sql.DB) (files []blob.File, err error) {
	rows, err := db.QueryContext(ctx, "SELECT name, bytes, checksum FROM segments UNION ALL SELECT name, bytes, checksum FROM partials WHERE "+isBase)
	if err != nil {
		return nil, err
	}
	err = collect(rows, &files, func(f *blob.File, rows *sql.Rows) error { return rows.Scan(&f.Name, &f.Bytes, &f.Checksum) })
	return files, err
}

// writeCopy opens or creates a copy, lets fill add to it, and takes out the partials that can be folded again.
func writeCopy(ctx context.Context, path string, fill func(*sql.Tx) error) (err error) {
	d, err := openSQLite(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	// The file is of no use unless all goes well, so it needs no journal.
	if _, err := d.db.ExecContext(ctx, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"); err != nil {
		return err
	}
	tx, err := d.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if err = fill(tx); err == nil {
		_, err = tx.ExecContext(ctx, "DELETE FROM partials WHERE NOT "+isBase)
	}
	return errors.Join(err, tx.Commit())
}

// table is one that every catalog has. A shared catalog has others, and more columns in head.
type table struct {
	name    string
	columns []string
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// tablesOf asks SQLite, so that a new table or column is copied with no more ado.
func tablesOf(ctx context.Context, sqlite querier) (tables []table, err error) {
	rows, err := sqlite.QueryContext(ctx, `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid`)
	if err != nil {
		return nil, err
	}
	var pairs [][2]string
	err = collect(rows, &pairs, func(pair *[2]string, rows *sql.Rows) error { return rows.Scan(&pair[0], &pair[1]) })
	for _, pair := range pairs {
		if len(tables) == 0 || tables[len(tables)-1].name != pair[0] {
			tables = append(tables, table{name: pair[0]})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, pair[1])
	}
	return tables, err
}
