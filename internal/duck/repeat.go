package duck

import (
	"context"
	"slices"
	"strings"
	"sync"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Parsing and first binding a small query take DuckDB longer than running it, so statements are kept; each
// run binds afresh. Loans with the same columns take the same ids again, which lets the next read of a
// view repeat the text of the last.
const (
	mostKept         = 64
	longestKeptBytes = 32 << 10
)

// kept has a connection of its own, since a statement belongs to one.
type kept struct {
	sql       string
	conn      Conn
	statement capi.PreparedStatement
}

// keptStatements holds those that are not running, the most recent last.
type keptStatements struct {
	mu   sync.Mutex
	idle []kept
}

func (p *keptStatements) take(sql string) (kept, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, k := range slices.Backward(p.idle) {
		if k.sql == sql {
			p.idle = slices.Delete(p.idle, i, i+1)
			return k, true
		}
	}
	return kept{}, false
}

// put returns the statement that it pushed out, if any.
func (p *keptStatements) put(k kept) (oldest kept, full bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, k); len(p.idle) > mostKept {
		oldest, p.idle, full = p.idle[0], p.idle[1:], true
	}
	return oldest, full
}

func (db *DB) forget(k kept) {
	capi.DestroyPrepare(&k.statement)
	db.release(k.conn)
}

// Repeat is Conn.Answer for a query that may well come again.
func (db *DB) Repeat(ctx context.Context, sql string, params []Param, maxBytes int64) (table *Table, err error) {
	err = db.withKept(ctx, sql, func(k kept) (err error) {
		table, err = k.conn.bounded(ctx, k.statement, params, maxBytes)
		return err
	})
	return table, err
}

// RepeatEach is Conn.Each for a query that may well come again.
func (db *DB) RepeatEach(ctx context.Context, sql string, params []Param, use func(*Table) error) error {
	return db.withKept(ctx, sql, func(k kept) error { return k.conn.each(ctx, k.statement, params, use) })
}

func (db *DB) withKept(ctx context.Context, sql string, run func(kept) error) (err error) {
	k, found := db.kept.take(sql)
	if !found {
		if k.conn, err = db.connect(); err != nil {
			return err
		}
		if k.statement, err = k.conn.prepare(ctx, sql); err != nil {
			db.release(k.conn)
			return err
		}
		k.sql = sql
	}
	err = run(k)
	// Files come and go, so a query over them seldom repeats.
	if err != nil || len(sql) > longestKeptBytes || strings.Contains(sql, parquetFunction) {
		db.forget(k)
	} else if oldest, full := db.kept.put(k); full {
		db.forget(oldest)
	}
	return err
}
