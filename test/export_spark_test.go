//go:build full

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/test/spark"
)

func TestSparkReadsExports(t *testing.T) {
	db, dir := withEveryType(open(t, engine.Config{MemoryBytes: 128 << 20})), t.TempDir()
	db.rows(`CREATE STREAM s (v BIGINT, note TEXT); CREATE STREAM empty (u UUID); CREATE MATERIALIZED VIEW total AS SELECT sum(v) AS total FROM s;
		INSERT INTO s SELECT i, repeat('x', 100) || i FROM range(200000) r(i); DELETE FROM s WHERE v % 2 = 1`)
	for _, name := range []string{"every", "s", "empty", "total"} {
		_, err := db.exportTo(dir+"/"+name, engine.Export{Name: name, AllColumns: true})
		db.check(err)
	}
	reader, err := spark.Start(background, 0)
	db.check(err)
	defer reader.Close()
	var fields []string
	for i, c := range exportedTypes {
		fields = append(fields, fmt.Sprintf("%q:%s", typeColumn(i), c[3]))
	}
	for query, want := range map[string][]string{
		"SELECT * FROM parquet.`@/every`": {"{" + strings.Join(fields, ",") + "}", "{}"},
		"SELECT count(*) AS n, sum(v) AS v, max(_id) AS id, (SELECT total FROM parquet.`@/total`) AS total, (SELECT count(u) FROM parquet.`@/empty`) AS none FROM parquet.`@/s`": {
			`{"n":100000,"v":9999900000,"id":199998,"total":9999900000,"none":0}`,
		},
	} {
		got, err := reader.Query(background, strings.ReplaceAll(query, "@", dir))
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v\ngot  %s\nwant %s", query, err, got, want)
		}
	}
}
