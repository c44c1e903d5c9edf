package engine

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

func (e *Engine) alter(ctx context.Context, s *syntax.Alter) error {
	objects, wanted := e.runner.Objects(), kindNames[s.Kind]
	switch kind := kindOf(objects, s.Name.Text); {
	case kind == "" && s.IfExists:
		return nil
	case kind == "":
		return objects.NotFound(wanted, s.Name.Text).At(s.Name.Offset)
	case kind != wanted:
		return fault.New(fault.Invalid, "%s is a %s, not a %s", s.Name.Text, kind, wanted).At(s.Name.Offset)
	}
	stream := objects.Declared(s.Name.Text)
	r := revision{owner: stream.Name, Definition: stream.Definition}
	for _, change := range s.Changes {
		if err := r.apply(change); err != nil {
			return err
		}
	}
	if err := checkDefinition(&r.Definition); err != nil {
		return err
	}
	altered, err := e.runner.Altered(ctx, stream.Altered(r.Definition))
	if err != nil {
		return err
	}
	err = e.log.Alter(ctx, stream.ID, r.Definition, func(commit func() error) error {
		if e.node == nil {
			e.runner.Altering.Lock()
			defer e.runner.Altering.Unlock()
		}
		err := commit()
		if err == nil {
			e.publish(altered)
		}
		return err
	})
	if err != nil {
		e.runner.Abandon(altered)
	}
	return err
}

// revision is a definition that is being changed.
type revision struct {
	owner string
	eventlog.Definition
}

func (r *revision) apply(change syntax.Change) error {
	switch c := change.(type) {
	case *syntax.AddColumn:
		return r.add(c)
	case *syntax.DropColumn:
		return r.drop(c)
	case *syntax.RenameColumn:
		return r.rename(c)
	case *syntax.SetType:
		return r.widen(c)
	case *syntax.SetOptions:
		return setOptions(r.owner, &r.Definition, c)
	default:
		return fault.New(fault.Internal, "no way to apply a %T", change)
	}
}

func (r *revision) columnTaken(name string, offset int) error {
	return fault.New(fault.Exists, "%s already has a column %q", r.owner, name).At(offset)
}

func (r *revision) add(c *syntax.AddColumn) error {
	switch exists := schema.Find(r.Columns, c.Column.Name) >= 0; {
	case exists && c.IfNotExists:
		return nil
	case exists:
		return r.columnTaken(c.Column.Name, c.Offset)
	case c.Column.NotNull:
		return fault.New(fault.Invalid, "an added column cannot be NOT NULL, since older rows may have no value").At(c.Offset)
	}
	r.Definition = r.Revised(append(slices.Clip(r.Columns), c.Column), nil)
	return nil
}

func (r *revision) drop(c *syntax.DropColumn) error {
	i, err := findColumn(r.owner, r.Columns, c.Column)
	if err != nil && c.IfExists {
		return nil
	} else if err != nil {
		return err
	}
	name := r.Columns[i].Name
	switch {
	case slices.Contains(r.Key, name):
		return fault.New(fault.Conflict, "column %s is in the primary key", name).At(c.Column.Offset)
	case slices.Contains(r.DedupKey, name):
		return fault.New(fault.Conflict, "column %s is in the dedup_key", name).WithHint("first RESET (dedup_key)").At(c.Column.Offset)
	}
	r.Definition = r.Revised(slices.Delete(slices.Clone(r.Columns), i, i+1), map[string]string{name: ""})
	return nil
}

func (r *revision) rename(c *syntax.RenameColumn) error {
	i, err := findColumn(r.owner, r.Columns, c.Column)
	if err != nil {
		return err
	}
	if other := schema.Find(r.Columns, c.To.Text); other >= 0 && other != i {
		return r.columnTaken(c.To.Text, c.To.Offset)
	}
	columns := slices.Clone(r.Columns)
	columns[i].Name = c.To.Text
	r.Definition = r.Revised(columns, map[string]string{r.Columns[i].Name: c.To.Text})
	return nil
}

func (r *revision) widen(c *syntax.SetType) error {
	i, err := findColumn(r.owner, r.Columns, c.Column)
	if err != nil {
		return err
	}
	columns := slices.Clone(r.Columns)
	column := &columns[i]
	switch {
	case column.Type.String() == c.Type.String():
		return nil
	case column.Type.WideningTo(c.Type) == schema.Narrows:
		return fault.New(fault.Invalid, "column %s is %s, and %s cannot hold all its values", column.Name, column.Type, c.Type).
			WithHint("a type can only be widened; cast it in a view instead").At(c.Column.Offset)
	}
	if column.Type = c.Type; c.Type.Kind == schema.Text {
		column.TimeFormat, column.TimeZone = "", ""
	}
	r.Definition = r.Revised(columns, nil)
	return nil
}
