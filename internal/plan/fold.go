package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Fold turns any run of its streams' rows into a partial, and partials into a result. A partial's columns
// are Keys then States, of plain types. A result's are the keys, then each aggregate's value.
//
// A source is the SQL of a Source.
type Fold struct {
	// ID is the same for folds whose partials and results are the same.
	ID string
	// Streams has a name for each place where one is read. A change to one of Tables makes every partial useless.
	Streams, Tables []string
	// Needs has the columns that it reads of each of Streams.
	Needs [][]Column
	// Grouped is false for a fold that keeps rows.
	Grouped      bool
	Keys, States []Column
	// Sorted is the key by which rows are most likely to be looked for, or -1 if their order matters.
	Sorted int
	// Light says that it keeps every row of one stream, does next to nothing to it, and cannot fail.
	Light bool
	// Ranking, if set, picks from the rows of partials those that merging them leaves.
	Ranking *duck.Ranking
	// Portable is set if another process can plan it.
	Portable *Portable

	feed    *feed
	guard   Guard
	keys    []*syntax.Expr
	buckets []*bucket // by key, or nil
	top     *top      // over Keys
	inputs  []*syntax.Expr
	states  []state
	// noInputs is a row of the inputs' types, from which DuckDB infers the types of states.
	noInputs string
	// results has the types of a result's values.
	results []string
}

// recipe is what a fold computes from the rows of a feed that pass some filters.
type recipe struct {
	rows                 *feed
	filters, keys, calls []*syntax.Expr
	grouped              bool
	top                  *top
}

// Reduces reports whether merging can make partials smaller. If not, it only joins them end to end.
func (f *Fold) Reduces() bool { return f.Grouped || f.top != nil }

func (r *resolved) newFold(given recipe) (*Fold, whyNot) {
	f := &Fold{Grouped: given.grouped, keys: given.keys}
	f.setTop(given.top)
	calls := given.calls
	if len(calls)+len(f.keys) == 0 {
		calls = []*syntax.Expr{syntax.Call("count_star")}
	}
	values, s := perRow(f.keys, calls), &settler{resolved: r, fold: f, empty: noRows{fold: f, tables: map[string]Relation{}}}
	if slices.ContainsFunc(slices.Concat(given.filters, values), func(e *syntax.Expr) bool { return e.Has(isClass(syntax.Collate)) }) {
		return nil, "a partial does not keep collations"
	}
	f.feed, f.guard.filters = s.settle(given.rows, given.filters, values)
	if f.guard.stream, f.guard.values = f.feed.Relation, values; s.why != "" {
		return nil, s.why
	}
	for _, original := range calls {
		call, why := settle(original)
		if call == nil {
			return nil, why
		}
		f.states = append(f.states, stateOf(mapInputs(call, func(input *syntax.Expr) *syntax.Expr {
			i := indexOf(f.inputs, input)
			if i < 0 {
				i, f.inputs = len(f.inputs), append(f.inputs, input)
			}
			return syntax.Ref(fmt.Sprintf("x%d", i))
		}), collectsCodes(call)))
	}
	f.buckets = mapEach(f.keys, func(key *syntax.Expr) *bucket { return r.bucketOf(key, f.feed) })
	if err := r.typeFold(f, &s.empty); err != nil {
		return nil, because("it cannot be folded: %v", err)
	}
	f.ID, f.Light = f.identity(), r.isLight(f)
	return f, ""
}

// setTop makes keys of what a top ranks by.
func (f *Fold) setTop(t *top) {
	if !f.Grouped {
		f.Sorted = -1
	}
	if t == nil {
		return
	}
	f.top = t.mapped(func(e *syntax.Expr) *syntax.Expr {
		if indexOf(f.keys, e) < 0 {
			f.keys = append(slices.Clip(f.keys), e)
		}
		return syntax.Ref(keyName(indexOf(f.keys, e)))
	})
	f.Sorted = indexOf(f.keys, t.exprs()[0])
}

func keyName(i int) string { return fmt.Sprint("k", i) }

func (r *resolved) typeFold(f *Fold, none Rows) error {
	empty, _ := f.Source(none, true)
	rows := f.rows(f.guard.GoodSQL(empty.SQL), "true", false)
	inputs, err := r.db.Describe(r.ctx, rows)
	if err != nil {
		return err
	}
	var typed []Column
	for _, input := range inputs[len(f.keys):] {
		typed = append(typed, Column{Name: input.Name, Type: input.Plain})
	}
	f.noInputs = NoRows(typed)
	values := f.keyNames()
	for i, s := range f.states {
		values = append(values, fmt.Sprintf("%s AS s%d", s.export(), i))
	}
	for _, s := range f.states {
		values = append(values, s.call.SQL())
	}
	columns, err := r.db.Describe(r.ctx, f.group(values, rows))
	if err != nil {
		return err
	}
	for i, column := range columns {
		switch {
		case !column.Storable:
			return fault.New(fault.Unsupported, "a partial cannot hold %s", column.Plain)
		case i < len(f.keys):
			f.Keys = append(f.Keys, Column{Name: column.Name, Type: column.Plain})
		case i < len(f.keys)+len(f.states):
			f.States = append(f.States, Column{Name: column.Name, Type: column.Plain})
		default:
			f.results = append(f.results, column.Plain)
		}
	}
	f.Ranking = f.ranking(columns)
	return nil
}

func (f *Fold) keyNames() []string {
	names := make([]string, len(f.keys))
	for i := range names {
		names[i] = keyName(i)
	}
	return names
}

func (f *Fold) keyIndex(name string) int { return slices.Index(f.keyNames(), name) }

// keyValue, if numbered, gives a bucket by its number.
func (f *Fold) keyValue(i int, numbered bool) string {
	if numbered && f.buckets[i] != nil {
		return f.buckets[i].number()
	}
	return shielded(f.keys[i]).SQL()
}

// rows evaluates the keys and the aggregates' inputs.
func (f *Fold) rows(source, filter string, numbered bool) string {
	var values []string
	for i := range f.keys {
		values = append(values, fmt.Sprintf("%s AS k%d", f.keyValue(i, numbered), i))
	}
	for i, input := range f.inputs {
		values = append(values, fmt.Sprintf("%s AS x%d", shielded(input).SQL(), i))
	}
	return fmt.Sprintf("SELECT %s FROM (%s) WHERE %s", strings.Join(append(values, "true AS one"), ", "), source, filter)
}

func (f *Fold) group(values []string, rows string) string {
	query := "SELECT " + strings.Join(values, ", ") + " FROM (" + rows + ")"
	if f.Grouped && len(f.keys) > 0 {
		query += " GROUP BY " + strings.Join(f.keyNames(), ", ")
	}
	return query
}

func (f *Fold) fold(source, filter string) string {
	values := f.keyNames()
	for i, b := range f.buckets {
		if b != nil {
			values[i] = b.start(values[i])
		}
		values[i] = fmt.Sprintf("(%s)::%s AS %s", values[i], f.Keys[i].Type, f.Keys[i].Name)
	}
	for i := range f.states {
		values = append(values, f.stored(i, f.folded(i)))
	}
	return f.group(values, f.rows(source, filter, true))
}

// EmptySQL is the partial of no rows.
func (f *Fold) EmptySQL() string { return f.SQL(NoRows(f.feed.Columns)) }

// SQL folds a source into a partial. It raises an error if an expression fails on some row.
func (f *Fold) SQL(source string) string { return f.top.of(f.fold(source, f.guard.plain())) }

// GuardedSQL is SQL, but slower, and leaves out the rows on which an expression fails.
func (f *Fold) GuardedSQL(source string) string {
	return f.top.of(f.fold(f.guard.GoodSQL(source), "true"))
}

// Failures lists the rows that GuardedSQL leaves out.
func (f *Fold) Failures(source string) Failures {
	return Failures{f.feed.Name, f.guard.FailuresSQL(source)}
}

// AllFailed is Failures for rows of the fold's only stream that are known to fail, and evaluates nothing.
func (f *Fold) AllFailed(rows string) Failures {
	exprs, _ := f.guard.checks()
	stream := f.feed
	for !stream.isStream() {
		operand := slices.Concat(stream.arms, stream.branches)[0]
		more, _ := operand.guard.checks()
		stream, exprs = operand.rows, append(exprs, more...)
	}
	cause := schema.QuoteText("cannot evaluate " + strings.Join(exprs, " or "))
	return Failures{stream.Name, fmt.Sprintf("SELECT _id, _commit, %s AS raw, %s AS cause FROM (%s) AS freshet_row", rawRow, cause, rows)}
}
