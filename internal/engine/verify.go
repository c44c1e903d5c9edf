package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var verifyColumns = []schema.Column{text("object"), text("check"), flag("ok"), text("detail")}

// verify reports damage as rows, so that one bad file does not hide the rest.
func (e *Engine) verify(ctx context.Context, s *syntax.Verify) (*Result, error) {
	reading := e.runner.Begin()
	defer reading.Close()
	snapshot, objects := reading.Snapshot, reading.Objects
	streams := append(snapshot.Streams(), snapshot.Stream(eventlog.CommitsID), snapshot.Stream(eventlog.RejectsID))
	if snapshot.Stream(eventlog.BatchesID).End > 0 {
		streams = append(streams, snapshot.Stream(eventlog.BatchesID), snapshot.Stream(eventlog.StateID))
	}
	views := objects.Views()
	if name := s.Name.Text; name != "" {
		if kindOf(objects, name) == "" {
			return nil, objects.NotFound("stream or view", name).At(s.Name.Offset)
		}
		wanted := func(object string) bool {
			return schema.NameKey(object) == schema.NameKey(name) || slices.Contains(objects.Dependents(object), objects.View(name))
		}
		streams = slices.DeleteFunc(streams, func(stream *eventlog.Stream) bool { return !wanted(stream.Name) })
		views = slices.DeleteFunc(views, func(v *query.View) bool { return !wanted(v.Name) })
	}
	result := e.listing(verifyColumns, func(rows *batch.Batch) {
		for _, stream := range streams {
			damage, err := reading.VerifyStream(ctx, stream)
			if err != nil {
				damage = append(damage, err)
			}
			for _, problem := range damage {
				rows.Row().Text(stream.Name).Text("checksums").Bool(false).Text(problem.Error())
			}
			if len(damage) == 0 {
				rows.Row().Text(stream.Name).Text("checksums").Bool(true).Text(fmt.Sprintf("segments read: %d", len(stream.Segments())))
			}
		}
		for _, v := range views {
			detail, err := reading.VerifyView(ctx, v)
			if err != nil {
				detail = err.Error()
			}
			rows.Row().Text(v.Name).Text("recompute").Bool(err == nil).Text(detail)
		}
	})
	if err := ctx.Err(); err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}
