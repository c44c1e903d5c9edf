package syntax

import (
	"regexp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/schema"
)

// PostgresCatalog is the schema of Postgres's own functions, types and collations.
const PostgresCatalog = "pg_catalog"

var spacedOffset = regexp.MustCompile(`(:\d\d(?:\.\d+)?) ([-+]\d\d(?::?\d\d)?)$`)

// synonyms has DuckDB's names for functions that take any number of arguments, or aggregate, and so cannot be macros.
var synonyms = map[string]string{
	"json_build_object": "json_object", "jsonb_build_object": "json_object", "json_build_array": "json_array", "jsonb_build_array": "json_array",
	"to_jsonb": "to_json", "every": "bool_and",
}

// respell changes what Postgres accepts and DuckDB parses but refuses, into what DuckDB calls the same thing.
func respell(q *Query) *Query {
	m := &Mapper{}
	m.Expr = func(e *Expr) *Expr { return respelled(m.InExpr(e)) }
	m.Table = func(t *Table) *Table {
		// There is one database, under whatever name a client connects to it.
		if t = m.InTable(t); isSchema(t.Schema) {
			t.Catalog = ""
		}
		return t
	}
	return Deep(m).Query(q)
}

// respelled may change e, which is a copy.
func respelled(e *Expr) *Expr {
	if strings.EqualFold(e.Schema, PostgresCatalog) {
		e.Catalog, e.Schema = "", ""
	}
	switch {
	case synonyms[e.FunctionName()] != "":
		e.Name = synonyms[e.FunctionName()]
	case e.Class == Collate:
		if e.Collation = strings.TrimPrefix(e.Collation, PostgresCatalog+"."); e.Collation == "default" {
			return e.Child.As(e.Alias)
		}
	case e.Class == Cast:
		respellType(e.CastType)
		elements, isArray := arrayElements(e.Child)
		if name := strings.ToUpper(e.CastType.TypeName); isArray && name == "LIST" {
			e.Child = Call("list_value", elements...)
		} else if name == "BYTEA" {
			e.Child = hexBytes(e.Child)
		} else if text, isText := e.Child.Quoted(); isText && (name == "TIMESTAMPTZ" || name == "TIMESTAMP WITH TIME ZONE") {
			e.Child.Literal = Text(spacedOffset.ReplaceAllString(text, "$1$2")).Literal
		}
	case e.SubqueryType == "ANY" && e.Comparison == "COMPARE_EQUAL" && len(e.Subquery.Query.Select) == 1:
		// The parser has made x = ANY (SELECT unnest('{a,b}')) of it. Only in an IN list does text take the type of x.
		if call := e.Subquery.Query.Select[0]; call.Name == "unnest" && call.Offset() < 0 && len(call.Args) == 1 {
			if elements, isArray := arrayElements(call.Args[0].Expr); isArray && len(elements) > 0 {
				return &Expr{Place: e.Place, Class: Operator, Type: "COMPARE_IN", Alias: e.Alias, Children: append([]*Expr{e.Child}, elements...)}
			} else if isArray {
				call.Args[0].Expr = Call("list_value")
			}
		}
	}
	return e
}

func respellType(t *Expr) {
	if strings.EqualFold(t.Schema, PostgresCatalog) {
		t.Schema = ""
	}
	if strings.EqualFold(t.TypeName, "jsonb") {
		t.TypeName = "JSON"
	}
	for _, child := range t.Children {
		respellType(child)
	}
}

// withPlainStars blanks the schema of each public.name.*, which DuckDB does not parse. Positions stay as they were.
func withPlainStars(text string) string {
	plain, l := []byte(text), lexer{source: text}
	var last [4]token
	for t := l.next(); t.kind != endToken; t = l.next() {
		if t.is("*") && last[3].is(".") && last[1].is(".") && isSchema(last[0].text) {
			copy(plain[last[0].start:], strings.Repeat(" ", last[1].end-last[0].start))
		}
		last = [4]token{last[1], last[2], last[3], t}
	}
	return string(plain)
}

func isSchema(name string) bool {
	return slices.Contains([]string{"public", "sys", PostgresCatalog, "information_schema"}, strings.ToLower(name))
}

// PostgresConstant reads a constant with no cast as Postgres would for a column of a type. Anything else stays as it is.
func PostgresConstant(e *Expr, column schema.Type) *Expr {
	if column.Kind == schema.Blob {
		return hexBytes(e)
	}
	if column.Kind != schema.List {
		return e
	}
	elements, isArray := arrayElements(e)
	if !isArray {
		return e
	}
	for i, element := range elements {
		switch column.Elem.Kind {
		case schema.Blob:
			elements[i] = CastTo(hexBytes(element), "BLOB")
		case schema.JSON:
			elements[i] = CastTo(element, "JSON")
		default:
		}
	}
	return Call("list_value", elements...)
}

var hexText = regexp.MustCompile(`^\\x((?:[0-9a-fA-F]{2})*)$`)

// hexBytes reads a constant such as '\x00ff', of which DuckDB would take only two digits for a byte, and the rest for text.
func hexBytes(e *Expr) *Expr {
	text, _ := e.Quoted()
	if digits := hexText.FindStringSubmatch(text); digits != nil {
		return Call("from_hex", Text(digits[1]))
	}
	return e
}

// arrayElements reads a constant such as '{a,"b c",NULL}'.
func arrayElements(e *Expr) (elements []*Expr, ok bool) {
	text, _ := e.Quoted()
	values, lengths, ok := pgtypes.SplitArray([]byte(text))
	if !ok || len(lengths) > 1 {
		return nil, false
	}
	for _, value := range values {
		if value != nil {
			elements = append(elements, Text(string(value)))
		} else {
			elements = append(elements, Null())
		}
	}
	return elements, true
}
