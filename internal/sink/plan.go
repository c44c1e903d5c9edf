package sink

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

const (
	usualEvery = 100 * time.Millisecond
	// usualBytes bounds the rows that are read, and handed over, at once.
	usualBytes = 4 << 20
)

// plan is a sink's definition, bound to what names mean at one moment.
type plan struct {
	sink      *connector.Definition
	connector Connector
	sql       string
	shape     live.Shape
	binding
}

// binding is a sink's options, bound to some columns.
type binding struct {
	layout    *Layout
	fromNow   bool
	every     time.Duration
	openTable OpenTable
	outlet    Outlet
}

// plan points its errors into a statement.
func (d *Driver) plan(ctx context.Context, sink *connector.Definition, s *syntax.CreateConnector) (p *plan, err error) {
	p, settings := &plan{sink: sink, sql: sink.Query}, sink.Settings()
	if p.connector, err = connector.Pick(settings, d.Connectors); err != nil {
		return nil, err
	}
	if stream := d.Runner.Objects().Declared(sink.Object); stream != nil && !stream.IsTable() && p.isKeyedByID(settings) {
		p.sql = "SELECT _id, * FROM " + schema.QuoteName(sink.Object)
	} else if sink.Query == "" {
		p.sql = "SELECT * FROM " + schema.QuoteName(sink.Object)
	}
	if p.shape, err = d.Hub.Check(ctx, p.sql); err != nil {
		return nil, inStatement(err, s)
	}
	p.binding, err = p.bind(columnsOf(p.shape.Columns))
	return p, err
}

func inStatement(err error, s *syntax.CreateConnector) error {
	known := fault.From(err)
	if s.Query == "" {
		return known.At(s.Object.Offset)
	}
	return known.Shifted(s.QueryOffset)
}

func (p *plan) isKeyedByID(settings *connector.Settings) bool {
	named := settings.Names("key")
	return p.connector.Table != nil && len(named) == 0 || slices.ContainsFunc(named, func(name string) bool { return schema.NameKey(name) == schema.ID.Name })
}

func (p *plan) bind(columns []schema.Column) (b binding, err error) {
	settings := p.sink.Settings()
	settings.Text("connector")
	b.layout = NewLayout(p.sink.ID, p.sink.Name, columns, nil)
	b.fromNow = settings.Choice("start", "beginning", "now") == "now"
	b.every = settings.Interval("every", cmp.Or(p.connector.Every, usualEvery))
	if p.connector.Table != nil || p.connector.Keyed {
		b.layout.Key, err = p.key(b.layout, settings.Names("key"))
		settings.Fail("key", err)
	}
	if p.connector.Table != nil {
		b.openTable = p.connector.Table(settings, b.layout)
		return b, settings.Err()
	}
	for _, ours := range []string{schema.Commit.Name, Diff.Name} {
		if schema.Find(columns, ours) >= 0 {
			settings.Fail("", fault.New(fault.Invalid, "the sink adds the column %s to every row", ours).WithHint("give the query's another name with AS"))
		}
	}
	b.outlet = p.connector.Receiver(settings, b.layout)
	b.outlet.BatchRows, b.outlet.BatchBytes = cmp.Or(b.outlet.BatchRows, TableRows), cmp.Or(b.outlet.BatchBytes, usualBytes)
	return b, settings.Err()
}

func (p *plan) key(layout *Layout, named []string) ([]int, error) {
	if len(named) > 0 {
		return layout.Find(named)
	}
	// The known key may not fit columns that the query had before.
	if key, _ := layout.Find(p.shape.Key); len(key) > 0 {
		return key, nil
	}
	if id := schema.Find(layout.Columns, schema.ID.Name); id >= 0 {
		return []int{id}, nil
	}
	if p.connector.Table == nil {
		return nil, nil
	}
	return nil, fault.New(fault.Invalid, "the sink needs the option key, since nothing shows which columns tell its rows apart").
		WithHint("such as key = %s; a query of one stream can select its _id instead", schema.QuoteText(layout.Columns[0].Name))
}

func sameColumns(a, b []schema.Column) bool {
	return slices.EqualFunc(a, b, func(x, y schema.Column) bool { return x.Name == y.Name && x.Type.String() == y.Type.String() })
}
