package duck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// portableScalars has what stands for each type that Parquet's readers, Spark among them, would refuse or round.
// Any other that is not plain is text.
var (
	portableScalars = map[capi.Type]string{
		capi.TypeUTinyInt: "SMALLINT", capi.TypeUSmallInt: "INTEGER", capi.TypeUInteger: "BIGINT", capi.TypeUBigInt: "DECIMAL(20,0)",
		capi.TypeTimestampS: "TIMESTAMP", capi.TypeTimestampMS: "TIMESTAMP",
	}
	plainScalars = []capi.Type{
		capi.TypeBoolean, capi.TypeTinyInt, capi.TypeSmallInt, capi.TypeInteger, capi.TypeBigInt, capi.TypeFloat, capi.TypeDouble,
		capi.TypeDecimal, capi.TypeBlob, capi.TypeDate, capi.TypeTimestamp, capi.TypeTimestampTZ, capi.TypeSQLNull,
	}
)

// portable spells the type that the shape has in an exported file. Huge is that of 128-bit integers.
func (s *shape) portable(huge string) string {
	switch {
	case slices.Contains(plainScalars, s.id):
		return s.spell(false)
	case portableScalars[s.id] != "":
		return portableScalars[s.id]
	case s.id == capi.TypeHugeInt || s.id == capi.TypeUHugeInt:
		return huge
	case s.id == capi.TypeList || s.id == capi.TypeArray:
		return s.children[0].portable(huge) + "[]"
	case s.id == capi.TypeMap:
		entry := s.children[0].children
		return fmt.Sprintf("MAP(%s, %s)", entry[0].portable(huge), entry[1].portable(huge))
	case s.id == capi.TypeStruct && len(s.children) > 0:
		members := make([]string, len(s.children))
		for i, child := range s.children {
			name := s.names[i]
			if name == "" {
				name = fmt.Sprint("v", i+1)
			}
			members[i] = schema.QuoteName(name) + " " + child.portable(huge)
		}
		return "STRUCT(" + strings.Join(members, ", ") + ")"
	}
	return "VARCHAR"
}

// WritePortable writes tables with the same columns as one Parquet file, in types that other programs read.
// A 128-bit integer is a DECIMAL, and fails if it has 39 digits, unless hugeAsText is set.
func (db *DB) WritePortable(ctx context.Context, path string, tables []*Table, hugeAsText bool) error {
	huge := "DECIMAL(38,0)"
	if hugeAsText {
		huge = "VARCHAR"
	}
	var names, values []string
	for i, s := range tables[0].shapes {
		names = append(names, fmt.Sprint("c", i))
		values = append(values, fmt.Sprintf("%s::%s AS %s", names[i], s.portable(huge), schema.QuoteName(tables[0].columns[i].Name)))
	}
	runs := make([]Run, len(tables))
	for i, table := range tables {
		runs[i] = table.Whole()
	}
	loan := lendRuns(names, runs)
	defer loan.Close()
	written, err := db.Query(ctx, fmt.Sprintf("COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE 32768)",
		strings.Join(values, ", "), loan.From(), schema.QuoteText(path)))
	if err != nil {
		known := fault.From(err).At(-1)
		if strings.Contains(known.Message, huge) && !hugeAsText {
			return known.WithHint("a HUGEINT of 39 digits fits no number in Parquet; export with --hugeint text")
		}
		return known
	}
	written.Close()
	return nil
}
