package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/view"
)

// comparison binds one object on both sides of a revert, on one connection, so that both have the same now().
type comparison struct {
	*Preview
	was, is *binder
}

// compare lends use the difference that the revert would make to a stream, table or view.
func (p *Preview) compare(ctx context.Context, name string, use func(duck.Conn, difference) error) error {
	relation, err := p.before.Objects.Lookup("", name)
	if err != nil {
		return err
	}
	return placeless(p.before.bind(ctx, true, nil, func(was *binder) (err error) {
		c := comparison{p, was, &binder{Reading: p.after, ctx: ctx, conn: was.conn}}
		defer c.is.loans.Close()
		var d difference
		if relation.Kind == plan.Stream {
			d, err = c.ofStream(relation.Name)
		} else {
			d, err = c.ofView(relation)
		}
		if err != nil {
			return err
		}
		return use(was.conn, d)
	}))
}

func (c comparison) ofStream(name string) (d difference, err error) {
	stream, err := c.was.stream(c.was.Objects.StreamID(name), name, c.was.Snapshot.Head.Commit)
	if err != nil {
		return d, err
	}
	var effect eventlog.Effect
	if at := slices.IndexFunc(c.effects, func(e eventlog.Effect) bool { return e.Stream.ID == stream.ID }); at >= 0 {
		effect = c.effects[at]
	}
	d.disjoint = true
	var names []string
	for _, column := range append([]schema.Column{schema.ID, schema.Commit}, stream.Columns...) {
		d.columns, names = append(d.columns, duck.Column{Name: column.Name}), append(names, schema.QuoteName(column.Name))
	}
	if d.before, err = c.was.log.Scan(c.was.ctx, &c.was.loans, stream, effect.Hidden); err != nil {
		return d, err
	}
	d.after, err = c.was.log.Scan(c.was.ctx, &c.was.loans, stream, effect.Restored)
	declared := "SELECT " + strings.Join(names, ", ") + " FROM ("
	d.before, d.after = declared+d.before+")", declared+d.after+")"
	return d, err
}

// ofView takes a table too, as a view of all its rows.
func (c comparison) ofView(relation plan.Relation) (d difference, err error) {
	v := c.was.Objects.View(relation.Name)
	if v == nil {
		v = &View{}
		if v.parsed, err = c.was.parser.ParseQuery(c.was.ctx, "FROM "+schema.QuoteName(relation.Name)); err != nil {
			return d, err
		}
		if v.Plan, err = c.was.planner.PlainView(c.was.ctx, v.parsed, c.was.Objects); err != nil {
			return d, err
		}
	}
	s := &Standing{folded: v, leaves: c.was.Objects.leavesOf(v, "", ownColumns(v))}
	before, err := c.was.Moment(s)
	if err != nil {
		return d, err
	}
	after, err := c.is.Moment(s)
	if err != nil {
		return d, err
	}
	for i, column := range v.Plan.Described {
		column.Name = v.Plan.Columns[i].Name
		d.columns = append(d.columns, column)
	}
	for _, name := range c.was.KeyOf(v.parsed, d.columns) {
		d.key = append(d.key, slices.IndexFunc(d.columns, func(c duck.Column) bool { return schema.NameKey(c.Name) == schema.NameKey(name) }))
	}
	if slices.Contains(d.key, -1) { // the view has renamed its table's columns
		d.key = nil
	}
	if followsRows(s, before, after) {
		// Only the rows that are hidden or restored are read, however long history is.
		after.Commit = before.Commit
		d.disjoint = !slices.ContainsFunc(c.effects, func(e eventlog.Effect) bool { return len(e.Hidden) > 0 }) ||
			!slices.ContainsFunc(c.effects, func(e eventlog.Effect) bool { return len(e.Restored) > 0 })
		if d.before, err = (gain{c.was, s, nil, after, before, before}).fromStreams(); err == nil {
			d.after, err = gain{c.was, s, nil, before, after, before}.fromStreams()
		}
		return d, err
	}
	if d.before, err = c.was.standingRows(s, v, nil, before.Commit); err != nil {
		return d, err
	}
	if len(c.effects) == 0 {
		d.before = "FROM (" + d.before + ") LIMIT 0"
		d.after = d.before
		return d, nil
	}
	if d.after, err = c.is.standingRows(s, v, nil, after.Commit); err != nil {
		return d, err
	}
	if d.reached, d.touched = c.touchedKeys(s, before, after); d.key == nil {
		d.key = d.reached
	}
	return d, nil
}

// followsRows reports whether a view's change is its query over the rows that change.
func followsRows(s *Standing, before, after *Moment) bool {
	if !s.folded.Plan.Linear || len(s.leaves) != len(s.folded.Plan.Finish.Inputs) {
		return false
	}
	for i, l := range s.leaves {
		change := after.inputs[i].Since(before.inputs[i])
		if change == view.TableChanged || change != view.Unchanged && s.folded.Plan.Finish.Inputs[i].Fold == nil ||
			l.input.Relation.Kind == plan.System || l.input.Fold != nil && l.owner != nil && l.owner != s.folded {
			return false
		}
	}
	return true
}

// touchedKeys returns some of a view's columns, and a SELECT of the values that they have in any row that can change.
// Other rows need no comparing, which spares them from what folding again does to sums of floats and to sketches.
// It returns nothing if it cannot tell.
func (c comparison) touchedKeys(s *Standing, before, after *Moment) (columns []int, values string) {
	var changed []int
	for i, l := range s.leaves {
		switch change := after.inputs[i].Since(before.inputs[i]); {
		case change == view.TableChanged || l.input.Relation.Kind == plan.System || l.input.At != nil:
			return nil, ""
		case change != view.Unchanged:
			changed = append(changed, i)
		}
	}
	for column, described := range s.folded.Plan.Described {
		if described.Keyable() && !slices.ContainsFunc(changed, func(i int) bool { return !s.leaves[i].has(s, column, true) }) {
			columns = append(columns, column)
		}
	}
	if len(changed) == 0 || len(columns) == 0 {
		return nil, ""
	}
	var branches []string
	for _, i := range changed {
		l, keys := s.leaves[i], make([]string, len(columns))
		for at, column := range columns {
			keys[at] = fmt.Sprintf("%s AS %s", l.reach[column].Column.Name, columnName(column))
		}
		for _, way := range [][2]*Moment{{before, after}, {after, before}} {
			rows, err := c.was.foldOf(l).Gained(c.was.ctx, &c.was.loans, way[0].inputs[i], way[1].inputs[i], before.inputs[i], true)
			if err != nil {
				return nil, ""
			}
			branches = append(branches, fmt.Sprintf("SELECT %s FROM (%s)", strings.Join(keys, ", "), rows))
		}
	}
	// The keys may be too many, or lie in rows that no guard can pass over.
	table, err := c.was.log.DB.Repeat(c.was.ctx, "SELECT DISTINCT * FROM ("+strings.Join(branches, " UNION ALL ")+")", nil, c.maxBytes)
	if err != nil {
		return nil, ""
	}
	defer table.Close()
	return columns, "FROM " + c.was.loans.Add(duck.Lend(table.Whole())).From()
}
