package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/source"
	"github.com/freshetdb/freshet/internal/source/database"
	"github.com/freshetdb/freshet/internal/source/file"
	"github.com/freshetdb/freshet/internal/source/kafka"
	"github.com/freshetdb/freshet/internal/source/tcp"
)

func (e *Engine) sourceDriver(folder connector.Folder, config Config) *source.Driver {
	return &source.Driver{Database: sourceDoor{e}, Log: e.log, Folder: folder, Memory: room.NewBudget("sources", e.memoryBytes/8), Connectors: map[string]source.Connector{
		"mysql":    database.MySQL,
		"postgres": database.Postgres,
		"file":     file.Connector(config.Files),
		"kafka":    kafka.Connector(e.memoryBytes / 16),
		"tcp":      tcp.Connector(config.AdminToken != ""),
	}}
}

// sourceDoor implements source.Database.
type sourceDoor struct{ *Engine }

func (e sourceDoor) Writable(name string) (*eventlog.Stream, error) { return e.writable(name) }

func (e sourceDoor) Begin(ctx context.Context, stream *eventlog.Stream) (*eventlog.Draft, error) {
	return e.begin(ctx, stream)
}

func (e sourceDoor) Decoder(stream *eventlog.Stream, options decode.Options) (*decode.Decoder, error) {
	options.TempDir = e.dir.temp()
	return e.decoders.get(stream, options)
}

func (e sourceDoor) Commit(ctx context.Context, stream *eventlog.Stream, draft *eventlog.Draft, terms eventlog.Terms, tally source.Tally) error {
	terms.Prepare = func() { e.keeper.Prepare(stream.ID) }
	defer e.keeper.Enter()() // for the queries that do not see this write yet
	outcome, err := draft.Commit(ctx, terms)
	if err == nil {
		e.metrics.observeCommit(&Receipt{Rows: tally.Rows - outcome.Duplicates, Rejected: tally.Rejected}, tally.Bytes)
	}
	return err
}
