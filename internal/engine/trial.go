package engine

import (
	"context"
	"io"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// mostSampleRows bounds Write.SampleRows.
const mostSampleRows = 100

func (w *Write) checkTrial() error {
	switch {
	case w.NewColumns != "" && !w.Create:
		return fault.New(fault.Invalid, "columns are for a stream that the write creates").WithHint("add create=true")
	case w.SampleRows != 0 && !w.DryRun:
		return fault.New(fault.Invalid, "only a dry run gives a sample").WithHint("add dry_run=true")
	case w.SampleRows < 0 || w.SampleRows > mostSampleRows:
		return fault.New(fault.Invalid, "a sample has up to %d rows, not %d", mostSampleRows, w.SampleRows)
	}
	return nil
}

// newColumns gives the columns of the stream that a write creates, and its body from the start.
func (e *Engine) newColumns(ctx context.Context, w Write) ([]schema.Column, io.ReadCloser, error) {
	if w.NewColumns == "" {
		return decode.Infer(ctx, w.Body, w.Options)
	}
	parsed, err := e.parser.Parse(ctx, "CREATE STREAM s ("+w.NewColumns+"\n)")
	if err != nil {
		return nil, nil, fault.From(err).At(-1)
	}
	create, ok := parsed.(*syntax.CreateStream)
	if !ok || len(create.Key) > 0 || len(create.Options) > 0 {
		return nil, nil, fault.New(fault.Invalid, "columns is a list such as: ts TIMESTAMPTZ, value DOUBLE").WithHint("for more, use CREATE STREAM")
	}
	return create.Columns, io.NopCloser(w.Body), nil
}

// Sample is the first good rows of a dry run, as they would be stored.
type Sample struct {
	columns []schema.Column
	rows    *batch.Batch
	most    int
}

func newSample(declared []schema.Column, most int) *Sample {
	if most == 0 {
		return nil
	}
	columns := schema.WithExtra(declared)
	return &Sample{columns, batch.New(columns), most}
}

func (s *Sample) add(rows *batch.Batch) {
	if s != nil {
		s.rows.AppendRange(rows, 0, min(rows.Len(), s.most-s.rows.Len()))
	}
}

// Table must be closed.
func (s *Sample) Table() *duck.Table { return duck.NewTable(s.columns, s.rows) }
