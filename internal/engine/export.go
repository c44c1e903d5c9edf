package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
)

const (
	// segmentsAtOnce bounds what an export of a stream makes a node keep in its cache.
	segmentsAtOnce = 16
	// exportsAtOnce each hold as much memory as a result may. Others wait.
	exportsAtOnce = 2
)

// Export asks for the live rows of a stream, table or view, as Parquet.
type Export struct {
	Name string
	// AllColumns adds those that * leaves out.
	AllColumns bool
	// HugeAsText is for 128-bit integers, which are otherwise DECIMAL(38,0).
	HugeAsText bool
}

// Export gives files as of one commit, and last _SUCCESS, which has that commit and the count of rows.
func (e *Engine) Export(ctx context.Context, export Export, take blob.Take) error {
	return e.call(ctx, access.Read, func(ctx context.Context) error {
		return e.queries.watchCopy(ctx, "export "+export.Name, func(ctx context.Context) error { return e.export(ctx, export, take) })
	})
}

func (e *Engine) export(ctx context.Context, export Export, take blob.Take) error {
	if err := e.exports.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.exports.Release(1)
	reading := e.runner.Begin()
	defer reading.Close()
	queries, err := export.queries(reading)
	if err != nil {
		return err
	}
	parts := &exporter{Engine: e, hugeAsText: export.HugeAsText, take: take}
	defer parts.drop()
	for _, text := range queries {
		if err := parts.addRows(ctx, reading, text); err != nil {
			return fault.From(err).At(-1) // no user wrote the query
		}
	}
	if parts.pendingRows > 0 || parts.files == 0 { // even no rows have columns
		if err := parts.flush(ctx); err != nil {
			return err
		}
	}
	summary := fmt.Sprintf(`{"commit":%d,"rows":%d}`+"\n", reading.Snapshot.Head.Commit, parts.rows)
	return take("_SUCCESS", int64(len(summary)), strings.NewReader(summary))
}

// queries have the rows between them.
func (x Export) queries(reading *query.Reading) ([]string, error) {
	if table, isSystem := strings.CutPrefix(schema.NameKey(x.Name), "sys."); isSystem {
		return []string{"FROM sys." + schema.QuoteName(table)}, nil
	}
	if kindOf(reading.Objects, x.Name) == "" {
		return nil, reading.Objects.NotFound("stream, table or view", x.Name)
	}
	columns, stream := "*", reading.Snapshot.Stream(reading.Objects.StreamID(x.Name))
	if x.AllColumns && stream != nil {
		columns += ", " + strings.Join(schema.Names(schema.Hidden), ", ")
	}
	all := "SELECT " + columns + " FROM " + schema.QuoteName(x.Name)
	if stream == nil || stream.IsTable() {
		return []string{all}, nil
	}
	var queries []string
	var from int64
	for segments := range slices.Chunk(stream.Segments(), segmentsAtOnce) {
		to := segments[len(segments)-1].IDs.To
		queries, from = append(queries, fmt.Sprintf("%s WHERE _id >= %d AND _id < %d", all, from, to)), to
	}
	return append(queries, fmt.Sprintf("%s WHERE _id >= %d", all, from)), nil
}

// exporter gathers rows until they take as much memory as a result may, and then makes a file of them.
type exporter struct {
	*Engine
	hugeAsText bool
	take       blob.Take

	pending                   []*duck.Table
	pendingRows, pendingBytes int64
	files, rows               int64
}

func (x *exporter) addRows(ctx context.Context, reading *query.Reading, text string) error {
	q, err := x.parser.ParseQuery(ctx, text)
	if err != nil {
		return err
	}
	template, err := reading.Plan("", q)
	if err != nil {
		return err
	}
	return reading.Run(ctx, template, nil, func(conn duck.Conn, sql string) error {
		return conn.Each(ctx, sql, nil, func(table *duck.Table) error {
			x.pending = append(x.pending, table.Share())
			if x.pendingRows, x.pendingBytes = x.pendingRows+int64(table.Len()), x.pendingBytes+table.Size(); x.pendingBytes < x.resultBytes {
				return nil
			}
			return x.flush(ctx)
		})
	})
}

func (x *exporter) flush(ctx context.Context) error {
	staged := x.log.Files.Stage("export")
	defer os.Remove(staged)
	if err := x.log.DB.WritePortable(ctx, staged, x.pending, x.hugeAsText); err != nil {
		return err
	}
	name := fmt.Sprintf("part-%05d.parquet", x.files)
	x.files, x.rows = x.files+1, x.rows+x.pendingRows
	x.drop()
	return blob.Give(x.take, name, staged)
}

func (x *exporter) drop() {
	for _, table := range x.pending {
		table.Close()
	}
	x.pending, x.pendingRows, x.pendingBytes = nil, 0, 0
}
