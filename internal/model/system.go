package model

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
)

var columnKinds = map[string]schema.Kind{"": schema.Text, "int": schema.BigInt, "float": schema.Double, "bool": schema.Boolean, "time": schema.TimestampTZ}

// columnsOf reads a list such as "name rows:int".
func columnsOf(list string) (columns []schema.Column) {
	for field := range strings.FieldsSeq(list) {
		name, kind, _ := strings.Cut(field, ":")
		columns = append(columns, schema.Column{Name: name, Type: schema.Of(columnKinds[kind])})
	}
	return columns
}

// cells is a batch.Row for which NaN is NULL, and the empty text is not.
type cells struct {
	rows *batch.Batch
	next int
}

func (c cells) row() batch.Row { return (&batch.Batch{Columns: c.rows.Columns[c.next:]}).Row() }

func (c cells) value(v learn.Value) cells {
	appendValue(c.rows.Columns[c.next], v)
	return cells{c.rows, c.next + 1}
}

func (c cells) text(text string) cells { return c.value(learn.Value{Text: text, Known: true}) }

func (c cells) float(x float64) cells { return c.value(learn.Value{Number: x, Known: !math.IsNaN(x)}) }

func (c cells) int(n int64) cells {
	c.row().Int(n)
	return cells{c.rows, c.next + 1}
}

func (c cells) score(s learn.Score) cells {
	return c.float(s.Accuracy).float(s.Baseline).text(s.Metric).float(s.Value)
}

const scoreColumns = " accuracy:float baseline:float metric value:float "

// SystemTables returns sys.models, and those that show what models have learned.
func (m *Manager) SystemTables() []query.SystemTable {
	tables := []query.SystemTable{{
		Name: "models", Read: m.listModels,
		Columns: columnsOf("name algorithm stream rows:int skipped:int" + scoreColumns + "keys:int bytes:int at_limit:bool lag:int state usage error"),
	}}
	for _, d := range details {
		tables = append(tables, query.SystemTable{
			Name: d.name, Columns: columnsOf("model " + d.columns),
			Read: func(ctx context.Context, reading *query.Reading, bounds []plan.Bound, rows *batch.Batch) error {
				return m.listDetails(ctx, reading, bounds, d, rows)
			},
		})
	}
	return tables
}

// mayEqual rules out a text that some bound, on a column, shows is not wanted.
func mayEqual(bounds []plan.Bound, column, text string) bool {
	for _, bound := range bounds {
		isLiteral := strings.HasPrefix(bound.SQL, "'") && strings.HasSuffix(bound.SQL, "'") && strings.Count(bound.SQL, "'") == 2
		if bound.Column == column && bound.Op == "=" && isLiteral && bound.SQL != schema.QuoteText(text) {
			return false
		}
	}
	return true
}

func (m *Manager) open(reading *query.Reading, v *query.View) (*model, *eventlog.Stream, error) {
	if v.Broken != nil {
		return nil, nil, v.Broken
	}
	stream := reading.Snapshot.Stream(reading.Objects.StreamID(v.Signature.Stream))
	if stream == nil {
		return nil, nil, reading.Objects.NotFound("stream", v.Signature.Stream)
	}
	opened, err := m.of(v, stream)
	return opened, stream, err
}

// glance is at, but settles for the furthest state there is if that is far behind.
func (m *model) glance(ctx context.Context, stream *eventlog.Stream) (*state, error) {
	s := m.nearest(stream, nil)
	if s == nil || stream.End-s.End > longestStep {
		var err error
		claim := m.working.Open()
		s, err = m.restore(ctx, claim, stream, s)
		if claim.Release(); err != nil {
			return nil, err
		}
		if m.keep(s); stream.End-s.End > longestStep {
			return s, nil
		}
	}
	return m.at(ctx, stream)
}

func (m *Manager) listModels(ctx context.Context, reading *query.Reading, bounds []plan.Bound, rows *batch.Batch) error {
	for _, v := range reading.Objects.Models() {
		if !mayEqual(bounds, "name", v.Declared()) {
			continue
		}
		each, stream, err := m.open(reading, v)
		var s *state
		if err == nil {
			s, err = each.glance(ctx, stream)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		d, _ := parseDefinition(v.View) // or else it is broken
		c := cells{rows: rows}.text(v.Declared()).text(string(d.Settings.Algorithm)).text(d.Stream)
		if err != nil {
			c.row().Null().Null().Null().Null().Null().Null().Null().Null().Null().Null().Text("failed").Null().Text(messageOf(&err))
			continue
		}
		status := "ready"
		if s.End < stream.End {
			status = "learning"
		}
		c.int(s.Rows).int(s.Skipped).score(s.Score(s.History.Total)).row().Int(int64(s.Keys())).Int(int64(s.Used)).Bool(s.Full).
			Int(stream.End - s.End).Text(status).Text(v.Signature.Usage()).Text(messageOf(each.trouble.Load()))
	}
	return nil
}

func messageOf(err *error) string {
	if err == nil {
		return ""
	}
	return strings.ToValidUTF8((*err).Error(), "\uFFFD")
}

func (m *Manager) listDetails(ctx context.Context, reading *query.Reading, bounds []plan.Bound, d detail, rows *batch.Batch) error {
	for _, v := range reading.Objects.Models() {
		if v.Broken != nil || !mayEqual(bounds, "model", v.Declared()) {
			continue
		}
		each, stream, err := m.open(reading, v)
		if err != nil {
			return err
		}
		if cmp.Or(d.algorithm, each.Settings.Algorithm) != each.Settings.Algorithm {
			continue
		}
		s, err := each.at(ctx, stream)
		if err != nil {
			return fmt.Errorf("model %s: %w", each.Name, err)
		}
		d.list(listing{each.definition, s.Model, rows, bounds, ctx.Err})
	}
	return ctx.Err()
}
