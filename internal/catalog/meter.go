package catalog

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// meter counts transactions, as the requests after which a connection is in none.
type meter struct{ transactions atomic.Int64 }

// Transactions counts this node's since its start, those that only read too.
func (s *Shared) Transactions() int64 { return s.meter.transactions.Load() }

func (m *meter) count(conn *pgx.Conn) {
	if conn.PgConn().TxStatus() == 'I' {
		m.transactions.Add(1)
	}
}

func (m *meter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (m *meter) TraceQueryEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceQueryEndData) {
	m.count(conn)
}

func (m *meter) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return ctx
}

func (m *meter) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (m *meter) TraceBatchEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceBatchEndData) {
	m.count(conn)
}
