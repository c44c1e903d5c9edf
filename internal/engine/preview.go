package engine

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// previewsAtOnce bounds the memory of the partials that previews fold. More wait their turn.
const previewsAtOnce = 2

func (e *Engine) preview(ctx context.Context, s *syntax.Preview, params []duck.Param) (*Result, error) {
	if err := e.previews.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer e.previews.Release(1)
	reading, reversal, err := e.planRevert(ctx, s.Revert, params)
	if err != nil {
		return nil, err
	}
	defer reading.Close()
	preview := reading.Preview(reversal, e.resultBytes)
	defer preview.Close()
	result := &Result{Commit: reading.Snapshot.Head.Commit}
	if s.For == nil {
		result.Table, err = listImpacts(ctx, preview, reversal.Fingerprint())
	} else if result.Table, err = preview.Rows(ctx, s.For.Text, s.Limit); fault.Is(err, fault.NotFound) {
		err = fault.From(err).At(s.For.Offset)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

var impactColumns = []schema.Column{
	text("name"), text("kind"), number("commits"), number("removed"), number("added"), number("changed"),
	{Name: "key", Type: schema.Of(schema.JSON)}, text("error"), text("fingerprint"),
}

func listImpacts(ctx context.Context, preview *query.Preview, fingerprint string) (*duck.Table, error) {
	rows := batch.New(impactColumns)
	for _, impact := range preview.Impacts(ctx) {
		row := rows.Row().Text(impact.Name).Text(impact.Kind)
		if impact.Commits == 0 {
			row = row.Null()
		} else {
			row = row.Int(impact.Commits)
		}
		if impact.Failure != nil {
			row.Null().Null().Null().Null().Text(strings.ToValidUTF8(impact.Failure.Error(), "\uFFFD")).Text(fingerprint)
			continue
		}
		key, err := json.Marshal(append([]string{}, impact.Key...))
		if err != nil {
			return nil, err
		}
		row.Int(impact.Removed).Int(impact.Added).Int(impact.Changed).Text(string(key)).Null().Text(fingerprint)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return duck.NewTable(impactColumns, rows), nil
}
