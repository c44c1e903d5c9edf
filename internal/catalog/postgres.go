package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/freshetdb/freshet/internal/fault"
)

// sharedTables has those of sqliteTables, with the same columns, and those that nodes need to work together.
const sharedTables = `
CREATE TABLE head (number BIGINT NOT NULL, time BIGINT NOT NULL, version BIGINT NOT NULL, stamp BIGINT NOT NULL);
INSERT INTO head VALUES (0, 0, 0, 0);
CREATE TABLE streams (id BIGINT PRIMARY KEY, name TEXT, definition TEXT, dropped_at BIGINT);
CREATE TABLE views (name TEXT PRIMARY KEY, materialized BOOLEAN, query TEXT, terms TEXT);
CREATE TABLE segments (name TEXT PRIMARY KEY, bytes BIGINT, checksum TEXT, stream BIGINT, schema_version BIGINT,
  first_id BIGINT, end_id BIGINT, first_commit BIGINT, last_commit BIGINT, first_time BIGINT, last_time BIGINT,
  stamped BOOLEAN, row_count BIGINT, bounds BYTEA);
CREATE TABLE inline (stream BIGINT, first_id BIGINT, schema_version BIGINT, checksum BIGINT, data BYTEA, PRIMARY KEY (stream, first_id));
CREATE TABLE reverts (number BIGINT PRIMARY KEY, targets TEXT);
CREATE TABLE erasures (stream BIGINT PRIMARY KEY, contents TEXT);
CREATE TABLE keys (stream BIGINT, key TEXT, digest TEXT, number BIGINT, time BIGINT, answer BYTEA, errors BYTEA, PRIMARY KEY (stream, key));
CREATE INDEX keys_by_time ON keys (time);
CREATE TABLE loads (stream BIGINT, digest TEXT, number BIGINT, PRIMARY KEY (stream, digest, number));
CREATE TABLE records (kind TEXT, key TEXT COLLATE "C", value TEXT, PRIMARY KEY (kind, key));
CREATE TABLE partials (name TEXT PRIMARY KEY, bytes BIGINT, checksum TEXT, fold TEXT, contents TEXT);

CREATE TABLE cluster (id TEXT NOT NULL, format INTEGER NOT NULL, has_store BOOLEAN NOT NULL DEFAULT false);
CREATE TABLE journal (version BIGINT PRIMARY KEY, entry BYTEA NOT NULL);
ALTER TABLE journal ALTER entry SET STORAGE EXTERNAL;
ALTER TABLE inline ALTER data SET STORAGE EXTERNAL;
CREATE TABLE leases (name TEXT PRIMARY KEY, node TEXT NOT NULL, fence BIGINT NOT NULL, note TEXT NOT NULL);
CREATE TABLE nodes (id TEXT PRIMARY KEY, name TEXT UNIQUE, address TEXT, started_at TIMESTAMPTZ, seen_at TIMESTAMPTZ,
  horizon BIGINT, report TEXT);
CREATE TABLE loose (name TEXT PRIMARY KEY, node TEXT, since TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(), retired BIGINT);
CREATE FUNCTION adopt(names TEXT[]) RETURNS VOID LANGUAGE plpgsql AS $$
DECLARE found_count INTEGER;
BEGIN
  DELETE FROM loose WHERE name = ANY (names) AND retired IS NULL;
  GET DIAGNOSTICS found_count = ROW_COUNT;
  IF found_count < cardinality(names) THEN
    RAISE 'an uploaded file was given up for lost before it was committed';
  END IF;
END $$;`

const (
	defaultSchema = "freshet"
	// sessionPrefix, with a node's ID, is the application_name of its connections.
	sessionPrefix = "freshet "
	// patience bounds a request to a server that has gone silent.
	patience = 30 * time.Second
	// creationLock is "freshet" as a number, for an advisory lock.
	creationLock = 0x66726573686574
)

// Shared is a catalog in PostgreSQL, as one node of a cluster reaches it. Every change holds the lock on the one row
// of head, and adds an entry to the journal, from which the other nodes learn it. It is safe for concurrent use.
type Shared struct {
	*database
	// ClusterID is random, and tells this catalog from any other.
	ClusterID string

	node, schema string
	pool         *pgxpool.Pool
	// pulse carries heartbeats, which must not wait behind other work.
	pulse *pgxpool.Pool
	meter meter
}

// OpenPostgres opens or creates the catalog in the first schema of the URL's search_path, or else in "freshet".
func OpenPostgres(ctx context.Context, url, node string) (*Shared, error) {
	s, err := connectPostgres(ctx, url, node)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

func connectPostgres(ctx context.Context, url, node string) (*Shared, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL.
		return nil, fault.New(fault.Invalid, "the catalog's URL cannot be read").WithHint("it looks like postgres://user:password@host:5432/database")
	}
	s := &Shared{node: node}
	settings := config.ConnConfig.RuntimeParams
	searchPath := cmp.Or(settings["search_path"], defaultSchema)
	delete(settings, "search_path")
	settings["application_name"] = sessionPrefix + node
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	config.ConnConfig.Tracer, config.ConnConfig.AfterConnect = &s.meter, setUpSession(searchPath)
	// A replica would let reads miss writes that were acknowledged.
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 4
	}
	// A change holds one connection while it reads through another.
	config.MaxConns = max(config.MaxConns, 2)
	single := config.Copy()
	single.MaxConns = 1
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if s.pulse, err = pgxpool.NewWithConfig(ctx, single); err != nil {
		s.pool.Close()
		return nil, err
	}
	s.database = &database{db: stdlib.OpenDBFromPool(s.pool), explain: s.explain, remote: true}
	schema, _, _ := strings.Cut(searchPath, ",")
	s.schema = strings.ToLower(strings.TrimSpace(schema))
	return s, nil
}

// setUpSession makes the settings that a pooler would refuse at a connection's start. It keeps acknowledged writes
// durable on a server that is set up otherwise, and has the server give up on a node that is cut off amid a request.
// Tables fill and empty faster than their statistics follow, so plans must not depend on those.
func setUpSession(searchPath string) pgconn.AfterConnectFunc {
	const query = `SELECT set_config(name, value, false) FROM (VALUES
		('search_path', $1), ('default_transaction_isolation', 'read committed'),
		('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
		('jit', 'off'), ('enable_seqscan', 'off'), ('plan_cache_mode', 'force_generic_plan'),
		('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_user_timeout', '25s')) settings (name, value)`
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return conn.ExecParams(ctx, query, [][]byte{[]byte(searchPath)}, nil, nil, nil).Read().Err
	}
}

// NewClusterID returns one that no other catalog has.
func NewClusterID() string { return strings.ToLower(rand.Text()) }

// lockCreation lets nodes all start at once.
func lockCreation(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", creationLock)
	return err
}

func (s *Shared) create(ctx context.Context, tx pgx.Tx, clusterID string) error {
	var hasSchema bool
	if err := tx.QueryRow(ctx, "SELECT current_schema() IS NOT NULL").Scan(&hasSchema); err != nil {
		return err
	}
	script := sharedTables + fmt.Sprintf("INSERT INTO cluster VALUES ('%s', %d)", clusterID, FormatVersion)
	if !hasSchema {
		script = "CREATE SCHEMA " + pgx.Identifier{s.schema}.Sanitize() + ";" + script
	}
	_, err := tx.Exec(ctx, script)
	return err
}

func (s *Shared) prepare(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := lockCreation(ctx, tx); err != nil {
			return err
		}
		var hasTables bool
		const query = `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'cluster')`
		if err := tx.QueryRow(ctx, query).Scan(&hasTables); err != nil {
			return err
		}
		if !hasTables {
			if err := s.create(ctx, tx, NewClusterID()); err != nil {
				return err
			}
		}
		var format int
		if err := tx.QueryRow(ctx, "SELECT id, format FROM cluster").Scan(&s.ClusterID, &format); err != nil {
			return err
		}
		return CheckFormat(format)
	})
}

// ChooseStore runs a function unless that has ever succeeded, on any node. The others wait for it.
func (s *Shared) ChooseStore(ctx context.Context, mark func() error) error {
	return s.explain(pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		first, err := tx.Exec(ctx, "UPDATE cluster SET has_store = true WHERE NOT has_store")
		if err != nil || first.RowsAffected() == 0 {
			return err
		}
		return mark()
	}))
}

// Close ends every connection.
func (s *Shared) Close() error {
	err := s.database.Close()
	s.pool.Close()
	s.pulse.Close()
	return err
}

// explain tells a server that is away from one that refuses.
func (s *Shared) explain(err error) error {
	if _, known := errors.AsType[*fault.Error](err); err == nil || known || errors.Is(err, context.Canceled) {
		return err
	}
	// These classes are lost connections, exhausted resources, an operator's intervention, and a transaction that is read-only or was idle too long.
	if refusal, is := errors.AsType[*pgconn.PgError](err); is && !strings.Contains("08 53 57 25", refusal.Code[:2]) {
		return fmt.Errorf("the catalog: %w", err)
	}
	// The idle connections have probably died too.
	s.pool.Reset()
	return fault.New(fault.Unavailable, "the catalog cannot be reached: %v", err).WithHint("retry when PostgreSQL is back")
}

// Shrink leaves that to PostgreSQL's own vacuum.
func (s *Shared) Shrink(context.Context) error { return nil }
