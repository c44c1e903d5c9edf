package pgcatalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// facts are what the whole catalog is made from: a few lists, each built when a query first needs it, and constants.
type facts struct {
	reading *query.Reading
	session *Session
	role    access.Role
	started time.Time

	listed []*object
	// lent has what names each list in a FROM clause.
	lent map[string]string
}

func (f *facts) allObjects() []*object {
	if f.listed == nil {
		f.listed = listObjects(f.reading)
	}
	return f.listed
}

func (f *facts) hasSetting(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(f.session.Settings())), func(known string) bool { return strings.EqualFold(known, name) })
}

// privileges matches those that each role has.
var privileges = map[access.Role]string{
	access.Read: "SELECT|USAGE|CONNECT|EXECUTE", access.Write: "SELECT|USAGE|CONNECT|EXECUTE|INSERT", access.Admin: ".",
}

// constant returns one of the session's by its name, or nil.
func (f *facts) constant(name string) *syntax.Expr {
	switch name {
	case "user":
		return syntax.Text(f.session.User)
	case "database":
		return syntax.Text(f.session.Database)
	case "pid":
		return syntax.Integer(f.session.PID)
	case "started":
		return syntax.Integer(f.started.Unix())
	case "privileges":
		return syntax.Text(privileges[f.role])
	case "admin":
		return &syntax.Expr{Class: syntax.Verbatim, Text: fmt.Sprint(f.role == access.Admin)}
	default:
		return nil
	}
}

var placeholder = regexp.MustCompile(`\$([a-z]+)`)

// fill puts constants and lists in the places of their $names, in SQL of ours.
func (f *facts) fill(sql string) string {
	return placeholder.ReplaceAllStringFunc(sql, func(name string) string {
		if value := f.constant(name[1:]); value != nil {
			return value.SQL()
		}
		return f.lend(name[1:])
	})
}

func (f *facts) lend(list string) string {
	if f.lent == nil {
		f.lent = map[string]string{}
	}
	if f.lent[list] == "" {
		columns, rows := f.build(list)
		f.lent[list] = f.reading.Loans.Add(duck.LendRows(columns, rows, 0, rows.Len())).From()
	}
	return f.lent[list]
}

// newList makes a list with columns of text and then of numbers.
func newList(texts, numbers string) (columns []schema.Column, rows *batch.Batch) {
	for name := range strings.FieldsSeq(texts) {
		columns = append(columns, schema.Column{Name: name, Type: schema.Of(schema.Text)})
	}
	for name := range strings.FieldsSeq(numbers) {
		columns = append(columns, schema.Column{Name: name, Type: schema.Of(schema.BigInt)})
	}
	return columns, batch.New(columns)
}

func (f *facts) build(list string) (columns []schema.Column, rows *batch.Batch) {
	switch list {
	case "relations":
		columns, rows = newList("schema name kind definition table_name key key_names", "oid namespace width live bytes table_oid")
		for _, o := range f.allObjects() {
			addRelation(rows, o)
		}
	case "columns":
		columns, rows = newList("schema table_name kind name", "relation number type_oid size modifier elem not_null")
		for _, o := range f.allObjects() {
			for _, a := range o.attributes {
				addColumn(rows, o, a)
			}
		}
	case "types":
		columns, rows = newList("name title category", "oid size elem array_oid")
		for _, t := range pgtypes.All() {
			rows.Row().Text(t.Name).Text(t.Title).Text(string(t.Category)).Int(int64(t.OID)).Int(int64(t.Size)).Int(int64(t.Elem)).Int(int64(t.Array))
		}
	case "settings":
		columns, rows = newList("name setting", "")
		settings := f.session.Settings()
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			rows.Row().Text(name)
			rows.Columns[1].AppendString([]byte(settings[name])) // which may be empty
		}
	case "keywords":
		columns, rows = newList("word", "")
		for _, word := range syntax.Keywords() {
			rows.Row().Text(word)
		}
	default:
		columns, rows = newList("spelling label", "oid")
		for _, n := range f.names(list) {
			rows.Row().Text(n.spelling).Text(n.label).Int(n.oid)
		}
	}
	return columns, rows
}

func addRelation(rows *batch.Batch, o *object) {
	table, definition, key, keyNames, width := o, o.definition, "", []string(nil), int64(0)
	if o.key != nil {
		key = strings.ReplaceAll(fmt.Sprint(o.key), " ", ",")
	}
	for _, a := range o.attributes {
		if width = max(width, a.number); o.indexed != nil {
			keyNames = append(keyNames, quoteName(a.name))
		}
	}
	if o.indexed != nil {
		table = o.indexed
		definition = fmt.Sprintf("CREATE UNIQUE INDEX %s ON public.%s USING btree (%s)", quoteName(o.name), quoteName(table.name), strings.Join(keyNames, ", "))
	}
	rows.Row().Text(o.schema).Text(o.name).Text(o.kind).Text(definition).Text(table.name).Text(key).Text(strings.Join(keyNames, ", ")).
		Int(o.oid).Int(schemaOIDs[o.schema]).Int(width).Int(o.live).Int(o.bytes).Int(table.oid)
}

func addColumn(rows *batch.Batch, o *object, a attribute) {
	rows.Row().Text(o.schema).Text(o.name).Text(o.kind).Text(a.name).Int(o.oid).Int(a.number).
		Int(int64(a.pgType.OID)).Int(int64(a.pgType.Size)).Int(int64(a.pgType.Modifier)).Int(int64(a.pgType.Elem)).Bool(a.notNull)
}
