package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Member is a node, as it last told of itself.
type Member struct {
	ID, Name, Address string
	StartedAt, SeenAt time.Time
	// Horizon is a version such that the node reads no file that was retired by then.
	Horizon int64
	// Report is JSON that the node keeps for others to show.
	Report string
	// Silence is how long ago it was seen, by the catalog's clock.
	Silence time.Duration
}

// Beat says that this node is alive, and returns every member. The node is not among them if another has its name.
func (s *Shared) Beat(ctx context.Context, self Member) (members []Member, err error) {
	batch := &pgx.Batch{}
	// A lost heartbeat costs nothing, so it waits for no disk or replica.
	batch.Queue("SELECT set_config('synchronous_commit', 'off', true)")
	batch.Queue("INSERT INTO nodes VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", s.node, self.Name, self.Address, self.StartedAt)
	batch.Queue("UPDATE nodes SET seen_at = now(), horizon = $2, report = $3 WHERE id = $1", s.node, self.Horizon, self.Report)
	batch.Queue(selectMembers).Query(func(rows pgx.Rows) (err error) {
		members, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Member])
		return err
	})
	err = s.explain(s.pulse.SendBatch(ctx, batch).Close())
	return members, err
}

const selectMembers = "SELECT *, greatest(now() - seen_at, '0') FROM nodes ORDER BY name"

// Members lists the nodes by name.
func (s *Shared) Members(ctx context.Context) ([]Member, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, _ := s.pool.Query(ctx, selectMembers) // the rows repeat any error
	members, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Member])
	return members, s.explain(err)
}

// Expel removes the nodes that have been silent for some time. It first ends their sessions, one of which may hold the head.
func (s *Shared) Expel(ctx context.Context, silence time.Duration) error {
	batch := &pgx.Batch{}
	batch.Queue(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN nodes ON application_name = $2 || id
		WHERE seen_at < now() - $1::INTERVAL AND usename = session_user`, silence, sessionPrefix)
	batch.Queue("DELETE FROM nodes WHERE seen_at < now() - $1::INTERVAL", silence)
	return s.explain(s.pulse.SendBatch(ctx, batch).Close())
}

// Leave removes this node.
func (s *Shared) Leave(ctx context.Context) error {
	return s.exec(ctx, "DELETE FROM nodes WHERE id = $1", s.node)
}
