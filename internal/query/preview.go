package query

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/view"
)

// Preview compares a reading with the one that would follow a revert. Both go through scratch copies of the folds.
type Preview struct {
	before, after *Reading
	effects       []eventlog.Effect
	scratch       *view.Scratch
	maxBytes      int64
}

// Preview takes a reversal that was planned on the reading's snapshot. Close it before the reading.
func (r *Reading) Preview(reversal *eventlog.Reversal, maxBytes int64) *Preview {
	p := &Preview{effects: reversal.Effects, scratch: r.keeper.Scratch(), maxBytes: maxBytes}
	objects := r.Objects.copiedTo(p.scratch)
	r.leaveFolds()
	p.before = &Reading{Runner: r.Runner, Objects: objects, Snapshot: r.Snapshot}
	p.after = &Reading{Runner: r.Runner, Objects: objects, Snapshot: r.Snapshot.Imagine(reversal)}
	return p
}

func (o *Objects) copiedTo(scratch *view.Scratch) *Objects {
	own := &Objects{streams: o.streams, system: o.system, tables: map[string]view.Table{}, views: map[string]*View{}}
	for key, table := range o.tables {
		own.tables[key] = scratch.Table(table)
	}
	for key, v := range o.views {
		copied := *v
		copied.Folds = map[*plan.Fold]*view.Fold{}
		for definition, fold := range v.Folds {
			copied.Folds[definition] = scratch.Fold(fold)
		}
		own.views[key] = &copied
	}
	return own
}

// Close frees what the preview has folded.
func (p *Preview) Close() { p.scratch.Close() }

// Impact is what a revert would do to one stream, table or view.
type Impact struct {
	Name, Kind string
	// Commits counts those that are named, and is 0 for a view.
	Commits int64
	// Changed counts the keys that lose one row and gain one, and Removed and Added the other rows.
	Removed, Added, Changed int64
	Key                     []string
	// Failure says why the rows cannot be compared.
	Failure error
}

// Impacts lists the streams and tables that the revert touches, then the views that read them.
func (p *Preview) Impacts(ctx context.Context) (impacts []Impact) {
	var views []*View
	for _, effect := range p.effects {
		impact := Impact{Name: effect.Stream.Name, Removed: effect.Hidden.Len(), Added: effect.Restored.Len()}
		if effect.Stream.IsTable() {
			impact = p.count(ctx, effect.Stream.Name)
		}
		impact.Kind, impact.Commits = effect.Stream.Kind(), effect.Commits.Len()
		impacts, views = append(impacts, impact), append(views, p.before.Objects.Dependents(effect.Stream.Name)...)
	}
	slices.SortFunc(views, func(a, b *View) int { return strings.Compare(a.Name, b.Name) })
	for _, v := range slices.DeleteFunc(slices.Compact(views), (*View).IsModel) {
		impacts = append(impacts, p.count(ctx, v.Name))
	}
	return impacts
}

func (p *Preview) count(ctx context.Context, name string) Impact {
	impact := Impact{Name: name, Kind: "view"}
	impact.Failure = p.compare(ctx, name, func(conn duck.Conn, d difference) error {
		table, err := conn.Query(ctx, d.countSQL())
		if err != nil {
			return err
		}
		defer table.Close()
		for row := range table.Rows() {
			impact.Removed, impact.Added, impact.Changed = row.Value(0).Int(), row.Value(1).Int(), row.Value(2).Int()
		}
		for _, column := range d.key {
			impact.Key = append(impact.Key, d.columns[column].Name)
		}
		return nil
	})
	return impact
}

// Rows returns the first rows that would leave or enter a stream, table or view, each after its _diff.
func (p *Preview) Rows(ctx context.Context, name string, limit int64) (table *duck.Table, err error) {
	err = p.compare(ctx, name, func(conn duck.Conn, d difference) error {
		table, err = conn.Answer(ctx, d.sampleSQL(limit), nil, p.maxBytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	return p.before.log.DB.Printable(ctx, table)
}
