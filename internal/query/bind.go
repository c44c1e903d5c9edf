package query

import (
	"context"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/view"
)

// mostInputs bounds a query's references to streams and views, counting those inside its views.
const mostInputs = 1000

// binder turns the inputs of one query into SQL over files and lent rows.
type binder struct {
	*Reading
	ctx    context.Context
	conn   duck.Conn
	params []duck.Param
	loans  duck.Loans
	bound  int
	// path names the input that is being bound, by its number in each template on the way.
	path string
	// standing is set for a Standing's query, which touched may narrow.
	standing bool
	touched  *Touched
	// batched is set for a query that runs on Spark.
	batched *batchQuery
}

// bind lends use a binder. With oneClock, segments are pruned by the same now() that the query sees.
func (r *Reading) bind(ctx context.Context, oneClock bool, params []duck.Param, use func(*binder) error) error {
	return r.log.DB.With(oneClock, func(conn duck.Conn) error {
		b := &binder{Reading: r, ctx: ctx, conn: conn, params: params}
		defer b.loans.Close()
		return use(b)
	})
}

func (o *Objects) useClock(template *plan.Template) bool {
	for _, input := range template.Inputs {
		if v := o.View(input.Relation.Name); input.Relation.Kind == plan.ViewKind && v != nil && v.usesClock {
			return true
		}
	}
	return template.UsesClock
}

// inputs binds a template's inputs as of a commit. The owner is the view that the template belongs to, if any.
func (b *binder) inputs(wanted []plan.Input, commit int64, owner *View) ([]string, error) {
	inputs, outer := make([]string, len(wanted)), b.path
	defer func() { b.path = outer }()
	for i, input := range wanted {
		b.path = pathOf(outer, i)
		if b.bound++; b.bound > mostInputs {
			return nil, fault.New(fault.TooLarge, "the query reads streams and views in more than %d places", mostInputs)
		}
		at, err := b.commitOf(input.At, commit)
		if err == nil {
			inputs[i], err = b.input(input, at, owner)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (b *binder) input(input plan.Input, commit int64, owner *View) (string, error) {
	switch {
	case input.Fold != nil:
		return b.readFold(input, commit, owner)
	case input.Relation.Kind == plan.Stream:
		rows, err := b.scan(input, commit, owner)
		if input.Guard != nil {
			rows = input.Guard.Passing(rows, !owner.strict)
		}
		return rows, err
	case input.Relation.Kind == plan.Table:
		return b.readTable(input, commit)
	case input.Relation.Kind == plan.Model:
		return b.lendModel(input, commit)
	case input.Relation.Kind == plan.System:
		return b.system(input, commit)
	default:
		return b.readView(input, commit)
	}
}

func (b *binder) readView(input plan.Input, commit int64) (string, error) {
	v := b.Objects.View(input.Relation.Name)
	inputs, err := b.inputs(v.Plan.Through(input.Bounds), commit, v)
	if err != nil {
		return "", fmt.Errorf("view %s: %w", v.Name, err)
	}
	return renamed(v.Plan.Finish.SQL(inputs), v.Plan.Columns), nil
}

func (b *binder) readFold(input plan.Input, commit int64, owner *View) (string, error) {
	fold := owner.Folds[input.Fold]
	in, err := b.foldInputs(fold, commit)
	if err != nil {
		return "", err
	}
	if owner.strict {
		if err := b.refuseFailures(owner, input, commit); err != nil {
			return "", err
		}
	}
	wanted := b.narrowing(input.Fold, input.Bounds)
	wanted.States, wanted.Prune = input.States, b.prune
	if !fold.ReadsLog() {
		b.Reads = append(b.Reads, fmt.Sprintf("the partials of %s over %s%s", owner.Name, input.Relation.Name, spellNarrowing(wanted)))
	}
	return fold.Read(b.ctx, &b.loans, in, wanted)
}

func (b *binder) foldInputs(fold *view.Fold, commit int64) (view.Inputs, error) {
	in, exist := fold.Inputs(b.Snapshot)
	if !exist {
		return in, fault.New(fault.NotFound, "a stream or table that it reads was just dropped")
	}
	for _, streams := range [][]*eventlog.Stream{in.Streams, in.Tables} {
		for i, stream := range streams {
			var err error
			if streams[i], err = b.log.StreamAt(b.ctx, b.Snapshot, stream, commit); err != nil {
				return in, err
			}
			// A join's base has met rows that may have come later.
			if len(in.Streams)+len(in.Tables) > 1 && stream.Expired > 0 && commit < stream.ExpiredAt {
				return in, view.Expired(stream.Name).WithHint("")
			}
		}
	}
	if q := b.batched; q != nil && q.Folds[fold.Plan] == fold {
		in.Streams = q.narrowed(in.Streams)
	}
	return in, nil
}

func (b *binder) readTable(input plan.Input, commit int64) (string, error) {
	table, err := b.Objects.table(input.Relation.Name)
	if err != nil {
		return "", err
	}
	changes, err := b.stream(b.Objects.StreamID(input.Relation.Name), input.Relation.Name, commit)
	if err != nil {
		return "", err
	}
	wanted := b.narrowing(table.Plan, table.Latest.OnKeys(input.Bounds))
	b.Reads = append(b.Reads, "the table "+changes.Name+spellNarrowing(wanted))
	return table.Rows(b.ctx, &b.loans, changes, wanted)
}

func (b *binder) scan(input plan.Input, commit int64, owner *View) (string, error) {
	stream, err := b.stream(b.Objects.StreamID(input.Relation.Name), input.Relation.Name, commit)
	if err != nil {
		return "", err
	}
	past, whole := commit < stream.ExpiredAt, owner != nil && owner.needsAllHistory()
	switch lacks := (past || whole) && stream.LacksRows(b.ctx, b.conn, view.LogBounds(input.Bounds), b.params); {
	case lacks && past:
		return "", view.Expired(stream.Name).WithHint("its rows can be read from commit %d on", stream.ExpiredAt)
	case lacks:
		return "", view.Expired(stream.Name)
	}
	return b.log.Scan(b.ctx, &b.loans, stream, b.prune(stream, view.LogBounds(input.Bounds)))
}

func (b *binder) prune(stream *eventlog.Stream, bounds []eventlog.Bound) span.Set {
	ids := stream.Prune(b.ctx, b.conn, bounds, b.params)
	b.noteScan(stream, ids)
	return ids
}

func (b *binder) noteScan(stream *eventlog.Stream, ids span.Set) {
	b.Reads = append(b.Reads, fmt.Sprintf("%d of the %d live rows of %s", ids.Len(), stream.End-stream.Hidden.Len(), stream.Name))
}

func (b *binder) stream(id int64, name string, commit int64) (*eventlog.Stream, error) {
	stream := b.Snapshot.Stream(id)
	if stream == nil {
		return nil, fault.New(fault.NotFound, "stream %q was just dropped", name)
	}
	return b.log.StreamAt(b.ctx, b.Snapshot, stream, commit)
}

// commitOf evaluates an AT clause. Without one, an input is as of the query that names it.
func (b *binder) commitOf(at *plan.At, outer int64) (int64, error) {
	if at == nil {
		return outer, nil
	}
	expr := "(" + at.SQL + ")::BIGINT"
	if at.Unit == "TIMESTAMP" {
		expr = "epoch_us((" + at.SQL + ")::TIMESTAMPTZ)"
	}
	table, err := b.conn.Query(b.ctx, duck.Mentioning(b.params, "SELECT "+expr), b.params...)
	if err != nil {
		return 0, fault.From(fmt.Errorf("AT (%s => ...): %w", at.Unit, err)).At(-1)
	}
	defer table.Close()
	switch value := table.First(); {
	case value.IsNull():
		return 0, fault.New(fault.Invalid, "AT (%s => ...) needs a finite value, not NULL", at.Unit)
	case at.Unit == "TIMESTAMP":
		return b.log.CommitAt(b.ctx, b.Snapshot, value.Int())
	default:
		return value.Int(), nil
	}
}

func renamed(query string, columns []plan.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = schema.QuoteName(column.Name)
	}
	return "SELECT * FROM (" + query + ") AS renamed(" + strings.Join(names, ", ") + ")"
}
