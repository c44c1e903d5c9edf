package query

import (
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/view"
)

// leaf is a fold, table, stream, model or system table that a standing query reads, through any views.
type leaf struct {
	path  string
	input plan.Input
	owner *View
	// reach relates the query's columns, by their numbers, to the leaf's.
	reach map[int]plan.Reach
}

func pathOf(outer string, input int) string { return outer + "/" + strconv.Itoa(input) }

func ownColumns(v *View) map[int]plan.Reach {
	own := map[int]plan.Reach{}
	for i, column := range v.Plan.Columns {
		own[i] = plan.Reach{Column: column}
	}
	return own
}

func (o *Objects) leavesOf(v *View, path string, reach map[int]plan.Reach) (leaves []leaf) {
	for i, input := range v.Plan.Finish.Inputs {
		l := leaf{path: pathOf(path, i), input: input, owner: v, reach: map[int]plan.Reach{}}
		for column, outer := range reach {
			if inner, reaches := v.Plan.Reach(outer.Column.Name, i); reaches {
				l.reach[column] = plan.Reach{Column: inner.Column, Least: outer.Least + inner.Least, Most: outer.Most + inner.Most}
			}
		}
		if input.Fold == nil && input.Relation.Kind == plan.ViewKind && len(leaves) <= mostInputs {
			leaves = append(leaves, o.leavesOf(o.View(input.Relation.Name), l.path, l.reach)...)
			continue
		}
		if table, err := o.table(input.Relation.Name); input.Fold == nil && err == nil {
			l.input.Fold, l.owner = table.Plan, nil
			for column, outer := range l.reach {
				delete(l.reach, column)
				for _, bound := range table.Latest.OnKeys([]plan.Bound{{Column: outer.Column.Name}}) {
					outer.Column = table.Plan.Keys[keyNumber(table.Plan, bound.Column)]
					l.reach[column] = outer
				}
			}
		}
		leaves = append(leaves, l)
	}
	return leaves
}

func keyNumber(fold *plan.Fold, name string) int {
	return slices.IndexFunc(fold.Keys, func(key plan.Column) bool { return key.Name == name })
}

// has reports whether each of a leaf's rows affects only the result's rows with the same value of a column, or a time close to it.
func (l leaf) has(s *Standing, column int, exactly bool) bool {
	reach, reaches := l.reach[column]
	return reaches && l.input.Fold != nil && reach.Column.Type == s.folded.Plan.Columns[column].Type && (!exactly || reach.Least == 0 && reach.Most == 0)
}

// chooseKeys picks the columns by which the folds of streams, or else the tables, can say what they have touched.
func (s *Standing) chooseKeys() {
	deciding := slices.DeleteFunc(slices.Clone(s.leaves), func(l leaf) bool { return l.owner == nil })
	if len(deciding) == 0 {
		deciding = s.leaves
	}
	s.time = -1
	for i, column := range s.folded.Plan.Described {
		all := func(exactly bool) bool {
			return !slices.ContainsFunc(deciding, func(l leaf) bool { return !l.has(s, i, exactly) })
		}
		if column.Keyable() && all(true) {
			s.keys = append(s.keys, i)
		} else if s.time < 0 && (column.Plain == "TIMESTAMPTZ" || column.Plain == "TIMESTAMP") && all(false) {
			s.time = i
		}
	}
}

// keysOf returns the numbers of a leaf's keys for the query's keys and time. It is false if some has none.
func (s *Standing) keysOf(l leaf) (keys []int, time int, all bool) {
	for _, column := range s.keys {
		if !l.has(s, column, true) {
			return nil, 0, false
		}
		keys = append(keys, keyNumber(l.input.Fold, l.reach[column].Column.Name))
	}
	if s.time < 0 {
		return keys, -1, len(keys) > 0
	}
	if !l.has(s, s.time, false) {
		return nil, 0, false
	}
	return keys, keyNumber(l.input.Fold, l.reach[s.time].Column.Name), true
}

func (r *Reading) foldOf(l leaf) *view.Fold {
	if l.owner != nil {
		return l.owner.Folds[l.input.Fold]
	}
	table, _ := r.Objects.table(l.input.Relation.Name)
	return table.Fold
}

// rawStream names the stream whose rows a leaf reads or has learned, if there is one.
func (l leaf) rawStream() string {
	switch relation := l.input.Relation; relation.Kind {
	case plan.Stream:
		return relation.Name
	case plan.Model:
		return relation.Signature.Stream
	default:
		return ""
	}
}

// Moment is what a standing query read at one commit.
type Moment struct {
	Commit int64
	inputs []view.Inputs // by leaf
}

// Moment fails if something that the query reads has been dropped.
func (r *Reading) Moment(s *Standing) (*Moment, error) {
	m := &Moment{Commit: r.Snapshot.Head.Commit, inputs: make([]view.Inputs, len(s.leaves))}
	for i, l := range s.leaves {
		exist := true
		if l.input.Fold != nil {
			m.inputs[i], exist = r.foldOf(l).Inputs(r.Snapshot)
		} else if name := l.rawStream(); name != "" {
			m.inputs[i].Streams = []*eventlog.Stream{r.Snapshot.Find(name)}
			exist = m.inputs[i].Streams[0] != nil
		}
		if !exist {
			return nil, r.Objects.NotFound("stream or table", l.input.Relation.Name)
		}
	}
	return m, nil
}

// Differs reports whether anything that the query reads has changed since another moment.
func (m *Moment) Differs(before *Moment) bool {
	for i, in := range m.inputs {
		if in.Since(before.inputs[i]) != view.Unchanged {
			return true
		}
	}
	return false
}

// Erased counts the rows that have expired or been purged. No change can tell of them, since they cannot be read.
func (m *Moment) Erased() (rows int64) {
	for _, in := range m.inputs {
		for _, stream := range in.Streams {
			rows += stream.Expired + stream.Purged.Len()
		}
	}
	return rows
}
