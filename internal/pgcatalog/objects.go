package pgcatalog

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

const (
	userSchema     = "public"
	systemSchema   = "sys"
	catalogSchema  = syntax.PostgresCatalog
	standardSchema = "information_schema"
)

// schemaOIDs are those of Postgres, where it has the schema.
var schemaOIDs = map[string]int64{catalogSchema: 11, userSchema: 2200, standardSchema: 13000, systemSchema: 13001}

// The kinds of object, as pg_class.relkind has them.
const (
	kindTable            = "r"
	kindIndex            = "i"
	kindView             = "v"
	kindMaterializedView = "m"
)

// object is a row of pg_class.
type object struct {
	oid                int64
	schema, name, kind string
	attributes         []attribute
	// definition is a view's query.
	definition string
	// live is an estimate of the rows, or -1.
	live, bytes int64
	// key holds the numbers of the columns of a table's key, and indexed is the table of that key's index.
	key     []int64
	indexed *object
}

type attribute struct {
	name    string
	number  int64
	pgType  pgtypes.Type
	notNull bool
}

func (o *object) add(name string, pgType pgtypes.Type, notNull bool) {
	o.attributes = append(o.attributes, attribute{name, int64(len(o.attributes) + 1), pgType, notNull})
}

// listObjects describes everything that a query can read, and an index for each table's key.
func listObjects(reading *query.Reading) []*object {
	var objects []*object
	for _, r := range relations() {
		if !strings.HasSuffix(r.name, "()") {
			objects = append(objects, r.object())
		}
	}
	system := reading.Objects.System()
	for _, name := range slices.Sorted(maps.Keys(system)) {
		objects = append(objects, tableOf(systemSchema, name, system[name]))
	}
	var indexes []*object
	for _, stream := range reading.Snapshot.Streams() {
		table := storedTable(stream)
		if objects = append(objects, table); stream.IsTable() {
			indexes = append(indexes, indexOf(table))
		}
	}
	for _, v := range reading.Objects.Views() {
		o := &object{schema: userSchema, name: v.Name, kind: kindView, definition: v.Query, live: -1}
		if v.Materialized {
			o.kind, o.bytes = kindMaterializedView, v.Status(reading.Snapshot).Bytes
		}
		view, _ := reading.Objects.Lookup("", v.Name) // one that is broken has no columns
		for _, column := range view.Columns {
			o.add(column.Name, pgtypes.Of(column.Type), false)
		}
		objects = append(objects, o)
	}
	objects = append(objects, indexes...)
	number(objects)
	return objects
}

func tableOf(schemaName, name string, columns []schema.Column) *object {
	table := &object{schema: schemaName, name: name, kind: kindTable, live: -1}
	for _, column := range columns {
		table.add(column.Name, pgtypes.Of(column.Type.String()), column.NotNull)
	}
	return table
}

func storedTable(stream *eventlog.Stream) *object {
	table := tableOf(userSchema, stream.Name, stream.Columns)
	// A table's rows could only be counted by reading them.
	if table.bytes = stream.Bytes(); !stream.IsTable() {
		table.live = stream.End - stream.Hidden.Len()
	}
	for _, name := range stream.Key {
		column := &table.attributes[schema.Find(stream.Columns, name)]
		column.notNull, table.key = true, append(table.key, column.number)
	}
	// Postgres too has columns that * leaves out, and numbers them below zero.
	for i, column := range schema.Hidden {
		table.attributes = append(table.attributes, attribute{column.Name, int64(-1 - i), pgtypes.Of(column.Type.String()), column != schema.Extra})
	}
	return table
}

func indexOf(table *object) *object {
	index := &object{schema: table.schema, name: table.name + "_pkey", kind: kindIndex, live: -1, key: table.key, indexed: table}
	for _, number := range table.key {
		index.add(table.attributes[number-1].name, table.attributes[number-1].pgType, false)
	}
	return index
}

// number derives OIDs from names, so that they outlast restarts and other objects. They fit in an int4, as some tools assume.
func number(objects []*object) {
	const first, count = 16384, 1<<31 - 16384
	taken := map[int64]bool{}
	for _, o := range objects {
		o.oid = cmp.Or(o.oid, first+int64(crc32.ChecksumIEEE([]byte(o.schema+"."+o.name)))%count)
		for taken[o.oid] {
			o.oid = first + (o.oid-first+1)%count
		}
		taken[o.oid] = true
	}
}

// isVisible reports whether the object's name needs no schema.
func (o *object) isVisible() bool { return o.schema == userSchema || o.schema == catalogSchema }

// quoteName does what quote_ident does.
func quoteName(name string) string {
	if name != strings.ToLower(name) {
		return schema.QuoteName(name)
	}
	return syntax.FormatName(name)
}
