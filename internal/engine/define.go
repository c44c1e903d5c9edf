package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// The kinds of object, as users read them.
const (
	kindStream           = "stream"
	kindTable            = "table"
	kindView             = "view"
	kindMaterializedView = "materialized view"
)

func viewKind(materialized bool) string {
	if materialized {
		return kindMaterializedView
	}
	return kindView
}

// kindOf says what a name means, or "" if nothing.
func kindOf(objects *query.Objects, name string) string {
	if v := objects.View(name); v != nil {
		return viewKind(v.Materialized)
	}
	if stream := objects.Declared(name); stream != nil {
		return stream.Kind()
	}
	return ""
}

func taken(kind string, name syntax.Name) *fault.Error {
	return fault.New(fault.Exists, "%s %q already exists", kind, name.Text).At(name.Offset)
}

func refuseOptions(kind string, options syntax.Options) error {
	if len(options) > 0 {
		return fault.New(fault.Unsupported, "a %s has no option %q", kind, options[0].Name).At(options[0].Offset)
	}
	return nil
}

func checkName(name string) error {
	if strings.HasPrefix(schema.NameKey(name), "sys.") {
		return fault.New(fault.Invalid, "names in sys are Freshet's own")
	}
	return schema.CheckName(name)
}

func checkStream(name string, columns []schema.Column) error {
	return cmp.Or(checkName(name), schema.Check(columns), decode.CheckColumns(columns))
}

func definitionOf(s *syntax.CreateStream) (eventlog.Definition, error) {
	definition := eventlog.Definition{Columns: s.Columns}
	if err := checkStream(s.Name.Text, s.Columns); err != nil {
		return definition, err
	}
	for _, name := range s.Key {
		i, err := findKeyColumn(s.Name.Text, s.Columns, definition.Key, name)
		if err != nil {
			return definition, err
		}
		if kind := s.Columns[i].Type.Kind; kind == schema.JSON {
			return definition, fault.New(fault.Invalid, "column %s is JSON, so it cannot be in a primary key", name.Text).At(name.Offset)
		}
		s.Columns[i].NotNull, definition.Key = true, append(definition.Key, s.Columns[i].Name)
	}
	err := setOptions(s.Name.Text, &definition, &syntax.SetOptions{Options: s.Options})
	return definition, cmp.Or(err, checkDefinition(&definition))
}

func findColumn(owner string, columns []schema.Column, name syntax.Name) (int, error) {
	if i := schema.Find(columns, name.Text); i >= 0 {
		return i, nil
	}
	return 0, fault.New(fault.Invalid, "%s has no declared column %q", owner, name.Text).Suggest(name.Text, schema.Names(columns)).At(name.Offset)
}

// findKeyColumn finds a column to add to a key.
func findKeyColumn(owner string, columns []schema.Column, key []string, name syntax.Name) (int, error) {
	i, err := findColumn(owner, columns, name)
	switch {
	case err != nil:
	case slices.Contains(key, columns[i].Name):
		err = namedTwice(name)
	case columns[i].Type.Kind == schema.List:
		err = fault.New(fault.Invalid, "column %s is a list, so it cannot be in a key", name.Text).At(name.Offset)
	}
	return i, err
}

func namedTwice(name syntax.Name) error {
	return fault.New(fault.Invalid, "column %q is named twice", name.Text).At(name.Offset)
}

func checkDefinition(d *eventlog.Definition) error {
	if d.IsTable() && schema.Find(d.Columns, schema.Deleted.Name) >= 0 {
		return fault.New(fault.Invalid, "the column name %s is reserved in a table", schema.Deleted.Name)
	}
	if d.DedupWindow != 0 && d.DedupKey == nil {
		return fault.New(fault.Invalid, "dedup_window needs a dedup_key")
	}
	return cmp.Or(schema.Check(d.Columns), decode.CheckColumns(d.Columns))
}

func (e *Engine) createStream(ctx context.Context, s *syntax.CreateStream) error {
	definition, err := definitionOf(s)
	if err != nil {
		return err
	}
	return e.define(ctx, func(ctx context.Context) error {
		switch kind := kindOf(e.runner.Objects(), s.Name.Text); {
		case kind == definition.Kind() && s.IfNotExists:
			return nil
		case kind != "":
			return taken(kind, s.Name)
		}
		if err := e.log.CreateStream(ctx, s.Name.Text, definition); err != nil {
			return err
		}
		e.publishWithout(nil)
		return nil
	})
}

var kindNames = map[syntax.ObjectKind]string{
	syntax.KindStream: kindStream, syntax.KindTable: kindTable, syntax.KindView: kindView, syntax.KindMaterializedView: kindMaterializedView,
}
