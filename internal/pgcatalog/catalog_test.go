package pgcatalog_test

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/pgcatalog"
)

// The definitions are text, which no compiler checks. What they answer is tested in test/sql/postgres_catalog.txt.
func TestEveryDefinitionRuns(t *testing.T) {
	settings := func() map[string]string { return map[string]string{"server_version": "16"} }
	ctx := pgcatalog.WithSession(context.Background(), &pgcatalog.Session{User: "ann", Database: "shop", Settings: settings})
	db, err := engine.Open(ctx, engine.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	queries := []string{"CREATE TABLE t (k INTEGER PRIMARY KEY, d DECIMAL(4,1)[]); CREATE MATERIALIZED VIEW v AS FROM t"}
	for _, name := range pgcatalog.RelationNames() {
		queries = append(queries, "SELECT * FROM "+name)
	}
	for _, key := range pgcatalog.FunctionKeys() {
		name, arity, _ := strings.Cut(key, "/")
		count, _ := strconv.Atoi(arity)
		queries = append(queries, "SELECT pg_catalog."+name+"("+strings.TrimSuffix(strings.Repeat("NULL,", count), ",")+")")
	}
	for _, sql := range queries {
		result, err := db.Exec(ctx, engine.Request{SQL: sql})
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		result.Close()
	}
}
