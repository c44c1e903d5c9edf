package duck

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/fault"
)

// Typed is a parameter of a scalar type, as Column spells it, whose value is read from text as a cast would.
func Typed(typeName, text string) Param {
	p := Param{typeName: typeName, value: func() capi.Value { return converted(typeName, Text(text)) }}
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && strings.Contains(typeName, "INT") && typeName != "INTERVAL" {
		p.literal = text
	}
	return p
}

// NullOf is a NULL that has a type: a scalar, or a list of one.
func NullOf(typeName string) Param {
	return Param{typeName: typeName, value: func() capi.Value { return converted(typeName, Null()) }}
}

// Blob is a BLOB parameter.
func Blob(value []byte) Param {
	if len(value) == 0 { // which has no address
		return Typed("BLOB", "")
	}
	return Param{value: func() capi.Value { return capi.CreateBlob(value) }}
}

// ListOf is a parameter that lists values, each cast to a scalar type.
func ListOf(typeName string, items []Param) Param {
	return Param{typeName: typeName + "[]", value: func() capi.Value { return listValue(typeName, items) }}
}

// listValue has no address if an item does not fit the type.
func listValue(typeName string, items []Param) capi.Value {
	logical := shapeNamed(typeName).logicalType()
	defer capi.DestroyLogicalType(&logical)
	values := make([]capi.Value, len(items))
	for i, item := range items {
		values[i] = item.value()
		defer capi.DestroyValue(&values[i])
	}
	return capi.CreateListValue(logical, values)
}

// converted goes through a list, since making one is the only cast that DuckDB offers for values.
func converted(typeName string, p Param) capi.Value {
	list := listValue(typeName, []Param{p})
	if list.Ptr == nil {
		return list
	}
	defer capi.DestroyValue(&list)
	return capi.GetListChild(list, 0)
}

// shapeNamed takes what it does not know for text.
func shapeNamed(typeName string) *shape {
	if elem, isList := strings.CutSuffix(typeName, "[]"); isList {
		return &shape{id: capi.TypeList, children: []*shape{shapeNamed(elem)}}
	}
	for id, scalar := range scalars {
		if scalar.name == typeName && id != capi.TypeSQLNull {
			return &shape{id: id}
		}
	}
	s := &shape{id: capi.TypeDecimal}
	if _, err := fmt.Sscanf(typeName, "DECIMAL(%d,%d)", &s.width, &s.scale); err != nil {
		return &shape{id: capi.TypeVarchar}
	}
	return s
}

// ParamTypes binds a query without running it, and returns the types that it implies for $1, $2 and so on.
// A type that is left open is "".
func (db *DB) ParamTypes(ctx context.Context, sql string, count int) ([]string, error) {
	types := make([]string, count)
	return types, db.With(false, func(c Conn) error {
		statement, err := c.prepare(ctx, sql)
		if err != nil {
			return err
		}
		defer capi.DestroyPrepare(&statement)
		for i := range min(count, int(capi.NParams(statement))) {
			if logical := capi.ParamLogicalType(statement, capi.IdxT(i+1)); logical.Ptr != nil {
				if s := shapeOf(logical); s.id != capi.TypeSQLNull && !strings.Contains(s.spell(false), "UNKNOWN") {
					types[i] = s.spell(false)
				}
				capi.DestroyLogicalType(&logical)
			}
		}
		return nil
	})
}

// DescribeWith is Describe for a query with parameters, whose values may decide the types. It sets only Name and Type.
func (db *DB) DescribeWith(ctx context.Context, sql string, params []Param) ([]Column, error) {
	const prefix = "DESCRIBE "
	table, err := db.Query(ctx, prefix+sql, params...)
	if err != nil {
		known := fault.From(err)
		return nil, known.At(known.Position - 1 - len(prefix))
	}
	defer table.Close()
	var columns []Column
	for row := range table.Rows() {
		columns = append(columns, Column{Name: row.Value(0).String(), Type: respelled.Replace(row.Value(1).String())})
	}
	return columns, nil
}

var respelled = strings.NewReplacer("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ", "TIME WITH TIME ZONE", "TIMETZ", `"NULL"`, "INTEGER")
