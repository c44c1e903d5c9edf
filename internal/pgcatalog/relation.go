package pgcatalog

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/schema"
)

// Each paragraph of these files, less comments, defines a relation. Its first line is "schema.name OID FROM rows", in which
// the OID may be 0 and a relation without rows has no FROM. The rest is columns, parted by semicolons or lines:
// "name type value". One without a value is NULL. $name is a list or constant of facts, and name() a table function.
//
//go:embed relations/*.txt
var definitions embed.FS

type relation struct {
	schema, name string
	oid          int64
	from         string
	columns      []column
}

type column struct{ name, typeName, value string }

// storedAs gives DuckDB's type for each that the definitions use.
var storedAs = map[string]string{
	"oid": "BIGINT", "int8": "BIGINT", "int4": "INTEGER", "int2": "SMALLINT", "float4": "FLOAT", "bool": "BOOLEAN",
	"name": "VARCHAR", "text": "VARCHAR", "char": "VARCHAR", "timestamptz": "TIMESTAMPTZ", "interval": "INTERVAL", "bytea": "BLOB",
	"_oid": "BIGINT[]", "_int2": "SMALLINT[]", "_text": "VARCHAR[]", "_char": "VARCHAR[]", "int2vector": "SMALLINT[]", "oidvector": "BIGINT[]",
}

var relations = sync.OnceValue(func() (all []*relation) {
	paths, _ := fs.Glob(definitions, "relations/*") // embedded, so there is nothing to fail
	for _, path := range paths {
		text, _ := definitions.ReadFile(path)
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			all = append(all, parseRelation(paragraph))
		}
	}
	return all
})

func parseRelation(paragraph string) *relation {
	lines := slices.DeleteFunc(strings.Split(paragraph, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") })
	r := &relation{}
	path, oid, from := threeParts(lines[0])
	r.schema, r.name, _ = strings.Cut(path, ".")
	r.oid, _ = strconv.ParseInt(oid, 10, 64)
	r.from = cmp.Or(from, "WHERE false")
	for entry := range strings.SplitSeq(strings.Join(lines[1:], ";"), ";") {
		name, typeName, value := threeParts(entry)
		r.columns = append(r.columns, column{name, typeName, cmp.Or(value, "NULL")})
	}
	return r
}

func threeParts(text string) (first, second, rest string) {
	first, rest, _ = strings.Cut(strings.TrimSpace(text), " ")
	second, rest, _ = strings.Cut(rest, " ")
	return first, second, rest
}

var vectorColumns = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, r := range relations() {
		for _, c := range r.columns {
			names[c.name] = names[c.name] || strings.HasSuffix(c.typeName, "vector")
		}
	}
	return names
})

func relationNamed(schemaName, name string) *relation {
	for _, r := range relations() {
		if r.name == name && r.schema == schemaName {
			return r
		}
	}
	return nil
}

func (r *relation) sql() string {
	items := make([]string, len(r.columns))
	for i, c := range r.columns {
		items[i] = "CAST(" + c.value + " AS " + storedAs[c.typeName] + ") AS " + schema.QuoteName(c.name)
	}
	return "SELECT " + strings.Join(items, ", ") + " " + r.from
}

// object describes the relation with the types that its rows really arrive in.
func (r *relation) object() *object {
	o := &object{oid: r.oid, schema: r.schema, name: r.name, kind: kindTable, live: -1}
	if r.oid == 0 {
		o.kind = kindView
	}
	for _, c := range r.columns {
		o.add(c.name, pgtypes.Of(storedAs[c.typeName]), false)
	}
	return o
}
