package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/retry"
)

// anyOlderSnapshot leaves out the server's own vacuum, which has no user and keeps no rows.
const anyOlderSnapshot = `SELECT EXISTS (SELECT FROM pg_stat_activity
	WHERE datname = current_database() AND usesysid IS NOT NULL AND age(backend_xmin) >= age($1::TEXT::XID))`

const lockNotAvailable = "55P03"

// Scrub writes again the tables that may have held rows. PostgreSQL's own log and backups are beyond its reach.
func (s *Shared) Scrub(ctx context.Context) error {
	// A turn that Scrub waits for may need the pool.
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return s.explain(err)
	}
	defer conn.Close(ctx)
	return s.explain(scrub(ctx, conn))
}

func scrub(ctx context.Context, conn *pgx.Conn) error {
	var deletion string
	if err := conn.QueryRow(ctx, "WITH gone AS (DELETE FROM journal) SELECT pg_current_xact_id()::XID::TEXT").Scan(&deletion); err != nil {
		return err
	}
	// VACUUM keeps the deleted rows that any transaction could still see.
	err := outwait(ctx, func() (hindered bool, err error) {
		err = conn.QueryRow(ctx, anyOlderSnapshot, deletion).Scan(&hindered)
		return hindered, err
	})
	if err != nil {
		return err
	}
	// While it waits for a table, every node waits behind it.
	if _, err := conn.Exec(ctx, "SET lock_timeout = '200ms'"); err != nil {
		return err
	}
	for _, table := range []string{"journal", "inline", "keys", "records", "segments"} {
		err := outwait(ctx, func() (bool, error) {
			_, err := conn.Exec(ctx, "VACUUM FULL "+table)
			refusal, is := errors.AsType[*pgconn.PgError](err)
			return is && refusal.Code == lockNotAvailable, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// outwait repeats an attempt while another transaction hinders it.
func outwait(ctx context.Context, attempt func() (hindered bool, err error)) error {
	for began, pause := time.Now(), (retry.Backoff{Most: time.Second}); time.Since(began) < patience; pause.Wait(ctx) {
		if hindered, err := attempt(); !hindered {
			return err
		}
	}
	return fault.New(fault.Conflict, "the rows are erased, but a long transaction in PostgreSQL keeps copies in the catalog's files").
		WithHint("run PURGE again when it has ended; pg_stat_activity shows it")
}
