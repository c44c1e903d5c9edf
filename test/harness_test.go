// Package test holds the tests that use the whole engine as its users do.
package test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/model"
	"github.com/freshetdb/freshet/internal/view"
)

// tiny makes a few dozen rows go through every tier that billions would.
var tiny = engine.Config{
	Log:    eventlog.Tuning{InlineBytes: 400, SealBytes: 1500, SegmentRows: 64},
	Views:  view.Tuning{EagerRows: 4, LeafRows: 12, StoreRows: 6},
	Models: model.Tuning{CheckpointRows: 8},
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// database is one engine, or several nodes that take turns at its statements and writes.
type database struct {
	*engine.Engine
	t      failer
	config engine.Config
	nodes  []*engine.Engine
	turns  atomic.Int64
	// losePartials is for a database that is closed.
	losePartials func()
}

type opener func(*testing.T, engine.Config) *database

func open(t *testing.T, config engine.Config) *database { return openNodes(t, config, 1) }

func openNodes(t *testing.T, config engine.Config, count int) *database {
	// The name has what a path must not be taken for: a pattern, a partition and a quote.
	config.Dir, config.Logger = t.TempDir()+"/it's [a]=b?", slog.New(slog.DiscardHandler)
	db := &database{t: t, config: config, nodes: make([]*engine.Engine, count), losePartials: func() {
		if err := os.RemoveAll(filepath.Join(config.Dir, "partials")); err != nil {
			t.Fatal(err)
		}
	}}
	db.start()
	t.Cleanup(db.close)
	return db
}

func openAt(t failer, config engine.Config) *database {
	config.Logger = slog.New(slog.DiscardHandler)
	db := &database{t: t, config: config, nodes: make([]*engine.Engine, 1)}
	db.start()
	return db
}

func (db *database) start() {
	db.t.Helper()
	for i := range db.nodes {
		config := db.config
		config.Dir += strings.Repeat("+", i)
		if len(db.nodes) > 1 {
			config.Cluster.Name = fmt.Sprint("node", i)
		}
		var err error
		if db.nodes[i], err = engine.Open(background, config); err != nil {
			db.t.Fatalf("open: %v", err)
		}
	}
	db.Engine = db.nodes[0]
}

func (db *database) close() {
	for _, node := range db.nodes {
		if err := node.Close(); err != nil {
			db.t.Fatalf("close: %v", err)
		}
	}
}

// next mostly alternates, but not always, so that no kind of step keeps to one node.
func (db *database) next() *engine.Engine {
	turn := int(db.turns.Add(1))
	return db.nodes[(turn+turn/7)%len(db.nodes)]
}

func (db *database) Exec(ctx context.Context, request engine.Request) (*engine.Result, error) {
	return db.next().Exec(ctx, request)
}

func (db *database) Write(ctx context.Context, w engine.Write) (*engine.Receipt, error) {
	return db.next().Write(ctx, w)
}

func (db *database) restart() {
	db.close()
	db.start()
}

func (db *database) try(sql string, params ...duck.Param) ([]string, error) {
	return db.tryAs(background, sql, params...)
}

func (db *database) tryAs(ctx context.Context, sql string, params ...duck.Param) ([]string, error) {
	result, err := db.Exec(ctx, engine.Request{SQL: sql, Params: params, Origin: "test"})
	if err != nil {
		return nil, err
	}
	defer result.Close()
	return spell(result.Table), nil
}

func (db *database) rows(sql string, params ...duck.Param) []string {
	db.t.Helper()
	rows, err := db.try(sql, params...)
	if err != nil {
		db.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (db *database) expect(sql string, want ...string) {
	db.t.Helper()
	if got := db.rows(sql); !slices.Equal(got, want) {
		db.t.Fatalf("%s\ngot  %q\nwant %q", sql, got, want)
	}
}

func (db *database) awaitRows(sql string, want ...string) {
	db.t.Helper()
	for deadline := time.Now().Add(time.Minute); !slices.Equal(db.rows(sql), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			db.t.Fatalf("%s\ngot  %q\nwant %q\nsources: %q", sql, db.rows(sql), want, db.rows("FROM sys.sources"))
		}
	}
}

func (db *database) expectSound() {
	db.t.Helper()
	for _, row := range db.rows("VERIFY") {
		if !strings.Contains(row, "| true |") {
			db.t.Fatalf("%s", row)
		}
	}
}

func (db *database) write(stream, tag, body string) *engine.Receipt {
	db.t.Helper()
	receipt, err := db.Write(background, engine.Write{Stream: stream, Tag: tag, Body: strings.NewReader(body)})
	if err != nil {
		db.t.Fatalf("write to %s: %v", stream, err)
	}
	return receipt
}

func spell(table *duck.Table) []string {
	var rows []string
	for row := range table.Rows() {
		values := make([]string, len(table.Columns()))
		for i := range values {
			if values[i] = row.Value(i).String(); row.Value(i).IsNull() {
				values[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, " | "))
	}
	return rows
}

var background = context.Background()
