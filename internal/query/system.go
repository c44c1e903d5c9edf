package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

const systemSchema = "sys"

var (
	text    = schema.Of(schema.Text)
	number  = schema.Of(schema.BigInt)
	boolean = schema.Of(schema.Boolean)
)

var systemTables = map[string][]schema.Column{
	"commits": {
		{Name: "commit", Type: number}, {Name: "committed_at", Type: schema.Of(schema.TimestampTZ)}, {Name: "kind", Type: text},
		{Name: "stream", Type: text}, {Name: "rows", Type: number}, {Name: "origin", Type: text}, {Name: "tag", Type: text},
		{Name: "live", Type: boolean}, {Name: "rejected", Type: number}, {Name: "author", Type: text},
	},
	"rejects": {
		{Name: "commit", Type: number}, {Name: "stream", Type: text}, {Name: "view", Type: text}, {Name: "line", Type: number},
		{Name: "column", Type: text}, {Name: "raw", Type: text}, {Name: "cause", Type: text}, {Name: "live", Type: boolean},
		{Name: "bytes", Type: schema.Of(schema.Blob)}, {Name: "origin", Type: text},
	},
	"reverts": {
		{Name: "commit", Type: number}, {Name: "commits", Type: number}, {Name: "first_commit", Type: number}, {Name: "last_commit", Type: number},
	},
	"streams": {
		{Name: "name", Type: text}, {Name: "rows", Type: number}, {Name: "reverted_rows", Type: number},
		{Name: "segments", Type: number}, {Name: "bytes", Type: number}, {Name: "error", Type: text}, {Name: "kind", Type: text},
		{Name: "deleted_rows", Type: number}, {Name: "purged_rows", Type: number}, {Name: "expired_rows", Type: number},
	},
	"views": {
		{Name: "name", Type: text}, {Name: "materialized", Type: boolean}, {Name: "strategy", Type: text}, {Name: "state", Type: text},
		{Name: "progress", Type: schema.Of(schema.Double)}, {Name: "partials", Type: number}, {Name: "bytes", Type: number},
		{Name: "error", Type: text}, {Name: "on_spark", Type: boolean},
	},
}

func (b *binder) system(input plan.Input, commit int64) (string, error) {
	name := input.Relation.Name
	switch name {
	case "commits":
		return b.commits(commit, input.Bounds)
	case "rejects":
		return b.rejects(commit)
	}
	if commit != b.Snapshot.Head.Commit {
		return "", fault.New(fault.Unsupported, "sys.%s describes the present, so it cannot be read at commit %d", name, commit)
	}
	rows := batch.New(b.systemColumns[name])
	switch name {
	case "streams":
		b.listStreams(rows)
	case "reverts":
		for revert, named := range b.Snapshot.Reverts() {
			rows.Row().Int(revert).Int(named.Len()).Int(named.Hull().From).Int(named.Hull().To - 1)
		}
	case "views":
		b.listViews(rows)
	default:
		if err := b.provide(b.provided[name], input.Bounds, rows); err != nil {
			return "", err
		}
	}
	return "SELECT * FROM " + b.loans.Add(duck.LendRows(b.systemColumns[name], rows, 0, rows.Len())).From(), nil
}

// records returns a SELECT of one of the log's own streams, and the condition that a row's commit is live.
func (b *binder) records(id, commit int64, bounds []eventlog.Bound) (rows, live string, err error) {
	stream, err := b.stream(id, "", commit)
	if err != nil {
		return "", "", err
	}
	commits, err := b.stream(eventlog.CommitsID, "", commit)
	if err != nil {
		return "", "", err
	}
	rows, err = b.log.Scan(b.ctx, &b.loans, stream, stream.Prune(b.ctx, b.conn, bounds, b.params))
	return rows, "NOT " + b.loans.Contains(commits.Reverted, "_commit"), err
}

// commitStamps names the stored columns by which segments of commits can be skipped.
var commitStamps = map[string]string{"commit": schema.Commit.Name, "committed_at": schema.CommitTime.Name}

func (b *binder) commits(commit int64, bounds []plan.Bound) (string, error) {
	var onStamps []eventlog.Bound
	for _, bound := range bounds {
		if bound.Column = commitStamps[bound.Column]; bound.Column != "" {
			onStamps = append(onStamps, eventlog.Bound(bound))
		}
	}
	rows, live, err := b.records(eventlog.CommitsID, commit, onStamps)
	return fmt.Sprintf(`SELECT _commit AS "commit", _time AS committed_at, kind, stream, "rows", origin, tag, %s AS live, rejected, author
		FROM (%s)`, live, rows), err
}

// rejects lists the records that writes could not read, then the rows on which views fail.
func (b *binder) rejects(commit int64) (string, error) {
	rows, live, err := b.records(eventlog.RejectsID, commit, nil)
	if err != nil {
		return "", err
	}
	var streams []span.Range
	for _, stream := range b.Snapshot.Streams() {
		streams = append(streams, span.Range{From: stream.ID, To: stream.ID + 1})
	}
	branches := []string{fmt.Sprintf(`SELECT _commit AS "commit", stream, NULL::TEXT AS "view", line, "column", raw, cause, %s AS live, bytes, origin
		FROM (%s) WHERE %s`, live, rows, b.loans.Contains(span.Union(streams...), "stream_id"))}
	for _, v := range b.Objects.Views() {
		failures, err := b.failures(v, commit)
		switch {
		case b.ctx.Err() != nil:
			return "", b.ctx.Err()
		case err != nil:
			// One view that cannot be folded must not hide every other reject.
			branches = append(branches, fmt.Sprintf("SELECT NULL, NULL, %s, NULL, NULL, NULL, %s, true, NULL, NULL",
				schema.QuoteText(v.Name), schema.QuoteText(message(err))))
		case len(failures) > 0:
			// Two folds of a view may fail on the same row.
			branches = append(branches, fmt.Sprintf(`(SELECT _commit, stream, %s, NULL, NULL, min(raw), min(cause), true, NULL, NULL
				FROM (%s) GROUP BY stream, _commit, _id ORDER BY _commit, _id)`, schema.QuoteText(v.Name), strings.Join(failures, " UNION ALL ")))
		}
	}
	return strings.Join(branches, " UNION ALL "), nil
}

func (b *binder) listStreams(rows *batch.Batch) {
	for _, stream := range b.Snapshot.Streams() {
		census, trouble := b.Snapshot.Census(stream), b.log.Trouble(stream)
		if stream.IsTable() {
			var err error
			census.Live, err = b.log.CountKeys(b.ctx, stream)
			trouble = cmp.Or(trouble, err)
		}
		rows.Row().Text(stream.Name).Int(census.Live).Int(census.Reverted).Int(int64(len(stream.Segments()))).Int(stream.Bytes()).
			Text(message(trouble)).Text(stream.Kind()).Int(census.Deleted).Int(census.Purged).Int(census.Expired)
	}
}

func (b *binder) listViews(rows *batch.Batch) {
	views, building := b.Objects.Views(), map[*View]bool{}
	for key := range b.building.Range {
		v := key.(*View)
		views = append(slices.DeleteFunc(views, func(old *View) bool { return old.Name == v.Name }), v)
		building[v] = true
	}
	for _, v := range views {
		status := v.Status(b.Snapshot)
		state, progress := "ready", 1.0
		if building[v] || status.OnSpark {
			state, progress = "building", float64(status.Rows-status.Unfolded)/float64(max(status.Rows, 1))
		} else if status.Trouble != nil {
			state = "failed"
		}
		rows.Row().Text(v.Name).Bool(v.Materialized).Text(v.Strategy()).Text(state).Float(progress).
			Int(status.Partials).Int(status.Bytes).Text(message(status.Trouble)).Bool(status.OnSpark)
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return strings.ToValidUTF8(err.Error(), "\uFFFD")
}
