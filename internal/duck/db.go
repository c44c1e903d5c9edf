// Package duck runs SQL in an in-memory DuckDB that holds nothing of its own. It is the only package
// that imports DuckDB, and the only one with unsafe code.
package duck

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/schema"
)

// Config sets up a DB.
type Config struct {
	// Dirs are the only directories whose files SQL can reach.
	Dirs []string
	// TempDir takes what does not fit in memory. Without one, such a query fails.
	TempDir string
	// MemoryBytes bounds the memory of all running queries; 0 leaves it to DuckDB.
	MemoryBytes int64
}

const idleConnections = 32

// DB is safe for concurrent use. Close its tables and end its queries before closing it.
type DB struct {
	handle capi.Database
	idle   chan capi.Connection
	kept   keptStatements
}

// Version names the linked DuckDB release.
func Version() string { return capi.LibraryVersion() }

// Open starts DuckDB, locked down as far as it can be.
func Open(config Config) (*DB, error) {
	db, err := start(config)
	if err != nil {
		return nil, err
	}
	if err := db.setUp(config); err != nil {
		db.Close()
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	return db, nil
}

func start(config Config) (*DB, error) {
	var options capi.Config
	capi.CreateConfig(&options)
	defer capi.DestroyConfig(&options)
	for name, value := range startOptions(config) {
		if capi.SetConfig(options, name, value) != capi.StateSuccess {
			return nil, fmt.Errorf("DuckDB refuses %s = %q", name, value)
		}
	}
	db := &DB{idle: make(chan capi.Connection, idleConnections)}
	var message string
	if capi.OpenExt("", &db.handle, options, &message) != capi.StateSuccess {
		return nil, fmt.Errorf("start DuckDB: %s", message)
	}
	return db, nil
}

func startOptions(config Config) map[string]string {
	options := map[string]string{
		"threads":                      strconv.Itoa(cores.Count()),
		"temp_directory":               config.TempDir,
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		// It holds nothing that one query's internal error could have damaged for the next.
		"disable_database_invalidation": "true",
		// Its file cache grows without bound under short-lived files, and the system caches them anyway.
		"enable_external_file_cache": "false",
		// It fails on an ORDER BY with LIMIT over files whose rows are filtered by their numbers.
		"disabled_optimizers": "late_materialization",
	}
	if config.MemoryBytes > 0 {
		options["memory_limit"] = fmt.Sprintf("%dB", config.MemoryBytes)
	}
	return options
}

func (db *DB) setUp(config Config) error {
	var dirs []string
	for _, dir := range config.Dirs {
		// A path is checked both before and after it is matched as a pattern.
		dirs = append(dirs, schema.QuoteText(dir), schema.QuoteText(globEscaper.Replace(dir)))
	}
	c, err := db.connect()
	if err != nil {
		return err
	}
	defer db.release(c)
	if err := errors.Join(registerScan(c.handle), addFunctions(c)); err != nil {
		return err
	}
	return c.exec(`
		SET GLOBAL TimeZone = 'UTC';
		SET GLOBAL Calendar = 'gregorian';
		-- Files are local, where fetching ahead only copies them once more.
		SET GLOBAL disable_parquet_prefetching = true;
		SET GLOBAL allowed_directories = [` + strings.Join(dirs, ", ") + `];
		SET GLOBAL allowed_configs = ['errors_as_json'];
		SET GLOBAL enable_external_access = false;
		SET GLOBAL lock_configuration = true`)
}

// Close stops DuckDB.
func (db *DB) Close() {
	for _, k := range db.kept.idle {
		db.forget(k)
	}
	for len(db.idle) > 0 {
		handle := <-db.idle
		capi.Disconnect(&handle)
	}
	capi.Close(&db.handle)
}

func (db *DB) connect() (Conn, error) {
	var c Conn
	select {
	case c.handle = <-db.idle:
		return c, nil
	default:
	}
	if capi.Connect(db.handle, &c.handle) != capi.StateSuccess {
		return c, errors.New("DuckDB refuses a connection")
	}
	if err := c.exec("SET errors_as_json = true"); err != nil {
		capi.Disconnect(&c.handle)
		return c, err
	}
	return c, nil
}

func (db *DB) release(c Conn) {
	select {
	case db.idle <- c.handle:
	default:
		capi.Disconnect(&c.handle)
	}
}

// With lends a connection to use. If oneClock is set, now() is the same in all that it runs.
func (db *DB) With(oneClock bool, use func(Conn) error) error {
	c, err := db.connect()
	if err != nil {
		return err
	}
	defer db.release(c)
	if oneClock {
		if err := c.exec("BEGIN"); err != nil {
			return err
		}
		// Nothing was written, so there is nothing that could fail to roll back.
		defer func() { _ = c.exec("ROLLBACK") }()
	}
	return use(c)
}

// Query runs one statement on any connection; see Conn.Query.
func (db *DB) Query(ctx context.Context, sql string, params ...Param) (table *Table, err error) {
	err = db.With(false, func(c Conn) error {
		table, err = c.Query(ctx, sql, params...)
		return err
	})
	return table, err
}

// Each runs a query on any connection; see Conn.Each.
func (db *DB) Each(ctx context.Context, sql string, use func(*Table) error) error {
	return db.With(false, func(c Conn) error { return c.Each(ctx, sql, nil, use) })
}

// Count counts a query's rows.
func (db *DB) Count(ctx context.Context, sql string) (int64, error) {
	table, err := db.Query(ctx, "SELECT count(*) FROM ("+sql+")")
	if err != nil {
		return 0, err
	}
	defer table.Close()
	return table.First().Int(), nil
}

// Describe binds a query without running it, and returns its columns.
func (db *DB) Describe(ctx context.Context, sql string) (columns []Column, err error) {
	err = db.With(false, func(c Conn) error {
		columns, err = c.describe(ctx, sql)
		return err
	})
	return columns, err
}
