package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// keyHash stands for a table's key in sets that may hold millions.
type keyHash = xxh3.Uint128

func hashKey(keys *batch.Batch, row int) keyHash {
	spelled, _ := keys.AppendKey(make([]byte, 0, 64), row)
	return xxh3.Hash128(spelled)
}

// spellRows gives each value of some rows as SQL of its column's type.
func spellRows(columns []schema.Column, rows *batch.Batch) (spelled [][]string) {
	table := duck.NewTable(columns, rows)
	defer table.Close()
	for row := range table.Rows() {
		values := make([]string, len(columns))
		for i, column := range columns {
			value := row.Value(i)
			switch text := schema.QuoteText(value.String()); {
			case value.IsNull():
				values[i] = "NULL::" + column.Type.String()
			case column.Type.Kind == schema.Blob:
				values[i] = "from_base64(" + text + ")"
			case column.Type.Kind == schema.List:
				values[i] = text + "::JSON::" + column.Type.String()
			default:
				values[i] = strings.ReplaceAll(text, "\x00", "' || chr(0) || '") + "::" + column.Type.String()
			}
		}
		spelled = append(spelled, values)
	}
	return spelled
}

// showKey spells a key for a message.
func showKey(table *eventlog.Stream, keys *batch.Batch, row int) string {
	one := batch.New(keyColumns(table))
	one.AppendRange(keys, row, row+1)
	return fmt.Sprintf("(%s) = (%.200s)", syntax.FormatNames(table.Key), strings.Join(keyTexts(table, one), ", "))
}

// keyTexts spells the values of the one key in a batch.
func keyTexts(table *eventlog.Stream, key *batch.Batch) (texts []string) {
	values := duck.NewTable(keyColumns(table), key)
	defer values.Close()
	for row := range values.Rows() {
		for i := range table.Key {
			texts = append(texts, row.Value(i).String())
		}
	}
	return texts
}

// eachKey visits the keys of a table, whose name in a query the clauses follow.
func (e *Engine) eachKey(ctx context.Context, table *eventlog.Stream, clauses string, use func(keys *batch.Batch, row int) error) error {
	var columns []string
	for _, name := range table.Key {
		columns = append(columns, schema.QuoteName(table.Name)+"."+schema.QuoteName(name))
	}
	q, err := e.parser.ParseQuery(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+schema.QuoteName(table.Name)+clauses)
	if err != nil {
		return fault.From(err).At(-1)
	}
	return e.each(ctx, q, nil, func(found *duck.Table) error {
		for keys := range found.Batches(keyColumns(table)) {
			for row := range keys.Len() {
				if err := use(keys, row); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func keyColumns(table *eventlog.Stream) []schema.Column {
	columns, _ := schema.Pick(table.Columns, table.Key)
	return columns
}

// keysOf picks the key's columns from rows of a table.
func keysOf(table *eventlog.Stream, rows *batch.Batch) *batch.Batch {
	_, indexes := schema.Pick(table.Columns, table.Key)
	return rows.Pick(indexes)
}
