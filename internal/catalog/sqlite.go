package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/freshetdb/freshet/internal/fault"
)

const sqliteTables = `
CREATE TABLE head (number INTEGER NOT NULL, time INTEGER NOT NULL) STRICT;
INSERT INTO head VALUES (0, 0);
CREATE TABLE streams (id INTEGER PRIMARY KEY, name TEXT, definition TEXT, dropped_at INTEGER) STRICT;
CREATE TABLE views (name TEXT PRIMARY KEY, materialized INTEGER, query TEXT, terms TEXT) STRICT;
CREATE TABLE segments (name TEXT PRIMARY KEY, bytes INTEGER, checksum TEXT, stream INTEGER, schema_version INTEGER,
  first_id INTEGER, end_id INTEGER, first_commit INTEGER, last_commit INTEGER, first_time INTEGER, last_time INTEGER,
  stamped INTEGER, row_count INTEGER, bounds BLOB) STRICT;
CREATE TABLE inline (stream INTEGER, first_id INTEGER, schema_version INTEGER, checksum INTEGER, data BLOB) STRICT;
CREATE TABLE reverts (number INTEGER PRIMARY KEY, targets TEXT) STRICT;
CREATE TABLE erasures (stream INTEGER PRIMARY KEY, contents TEXT) STRICT;
CREATE TABLE keys (stream INTEGER, key TEXT, digest TEXT, number INTEGER, time INTEGER, answer BLOB, errors BLOB,
  UNIQUE (stream, key)) STRICT;
CREATE INDEX keys_by_time ON keys (time);
CREATE TABLE loads (stream INTEGER, digest TEXT, number INTEGER, PRIMARY KEY (stream, digest, number)) STRICT;
CREATE TABLE records (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key)) STRICT;
CREATE TABLE partials (name TEXT PRIMARY KEY, bytes INTEGER, checksum TEXT, fold TEXT, contents TEXT) STRICT;`

// FileName is the catalog's in a data directory.
const FileName = "catalog.db"

// OpenSQLite opens or creates the catalog in a file that no other process uses.
func OpenSQLite(ctx context.Context, path string) (Catalog, error) {
	d, err := openSQLite(ctx, path)
	if err != nil {
		return nil, err
	}
	return &embedded{database: d, path: path}, nil
}

func openSQLite(ctx context.Context, path string) (*database, error) {
	// None of these writes, so a newer format is refused untouched.
	settings := url.Values{"_pragma": {
		"locking_mode(exclusive)", "synchronous(full)", "fullfsync(1)", "journal_size_limit(33554432)", "temp_store(memory)",
	}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := prepareSQLite(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	const emptyWAL = "; PRAGMA wal_checkpoint(TRUNCATE)"
	return &database{db: db, reclaim: "PRAGMA incremental_vacuum" + emptyWAL, rebuild: "VACUUM" + emptyWAL, explain: explainSQLite}, nil
}

func explainSQLite(err error) error {
	if refusal, is := errors.AsType[*sqlite.Error](err); is && refusal.Code() == codes.SQLITE_FULL {
		return fault.NoRoom("the catalog cannot grow")
	}
	return err
}

func prepareSQLite(ctx context.Context, db *sql.DB) error {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if err := CheckFormat(version); err != nil {
		return err
	}
	script := "PRAGMA journal_mode = WAL;"
	if version == 0 {
		script = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = incremental;" + script
		script += fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", sqliteTables, FormatVersion)
	}
	_, err := db.ExecContext(ctx, script)
	return err
}
