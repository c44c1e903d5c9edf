package engine

import (
	"context"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

func (e *Engine) drop(ctx context.Context, s *syntax.Drop) error {
	objects, wanted := e.runner.Objects(), kindNames[s.Kind]
	kind := kindOf(objects, s.Name.Text)
	switch {
	case kind == "" && s.IfExists:
		return nil
	case kind == "":
		return objects.NotFound(wanted, s.Name.Text).At(s.Name.Offset)
	case kind != wanted && (wanted != kindView || kind != kindMaterializedView):
		return fault.New(fault.Invalid, "%s is a %s", s.Name.Text, kind).WithHint("use DROP %s", strings.ToUpper(kind)).At(s.Name.Offset)
	}
	return e.dropWithReaders(ctx, s.Name.Text, s.Name, s.Cascade, func(views []string) ([]string, error) {
		if kind == kindStream || kind == kindTable {
			return views, e.log.DropStream(ctx, objects.StreamID(s.Name.Text), views)
		}
		return e.dropViews(ctx, append(views, objects.View(s.Name.Text).Name))
	})
}

// dropWithReaders leaves the object, and the views and models that read it, to drop, which returns those that went.
func (e *Engine) dropWithReaders(ctx context.Context, object string, typed syntax.Name, cascade bool, drop func(views []string) ([]string, error)) error {
	var views, names []string
	for _, dependent := range e.runner.Objects().Dependents(object) {
		views, names = append(views, dependent.Name), append(names, dependent.Label())
	}
	users := e.usersOf(append([]string{object}, views...))
	for _, user := range users {
		names = append(names, user.name)
	}
	if len(names) > 0 && !cascade {
		return fault.New(fault.Conflict, "%s is read by %s", typed.Text, strings.Join(names, ", ")).
			WithHint("drop those first, or add CASCADE").At(typed.Offset)
	}
	for _, user := range users {
		if err := user.drop(ctx); err != nil {
			return err
		}
	}
	views, err := drop(views)
	if err != nil {
		return err
	}
	e.publishWithout(views)
	return e.models.Sweep(ctx)
}

func (e *Engine) dropViews(ctx context.Context, views []string) ([]string, error) {
	return views, e.log.Catalog.Apply(ctx, &catalog.Change{DropViews: views})
}

// user is an alert, a source or a sink that cannot outlast some object.
type user struct {
	name string
	drop func(context.Context) error
}

func (e *Engine) usersOf(objects []string) (users []user) {
	for _, name := range e.alerts.Readers(objects) {
		s := &syntax.DropAlert{Name: syntax.Name{Text: name}}
		users = append(users, user{"alert " + name, func(ctx context.Context) error { return e.alerts.Drop(ctx, s) }})
	}
	for _, role := range roles {
		for _, name := range e.connectors[role].Users(objects) {
			s := &syntax.DropConnector{Role: role, Name: syntax.Name{Text: name}}
			users = append(users, user{string(role) + " " + name, func(ctx context.Context) error { return e.connectors[role].Drop(ctx, s) }})
		}
	}
	return users
}

func (e *Engine) undrop(ctx context.Context, s *syntax.Undrop) error {
	if kind := kindOf(e.runner.Objects(), s.Name.Text); kind != "" {
		return taken(kind, s.Name).WithHint("UNDROP needs the name to be free, and brings back what was last dropped under it")
	}
	if err := e.log.Undrop(ctx, kindNames[s.Kind], s.Name.Text); err != nil {
		return fault.From(err).At(s.Name.Offset)
	}
	e.publishWithout(nil)
	return nil
}
