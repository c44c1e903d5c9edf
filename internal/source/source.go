// Package source brings rows in from other systems. Each subpackage is one connector.
//
// A source's position is a record in the catalog for each of its parts, such as files or partitions. It moves, by
// compare-and-swap, in the transaction that stores the rows, so a crash neither loses nor repeats any.
package source

import (
	"context"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Source reads from the other side.
type Source interface {
	// Run starts from the intake's positions, and returns when ctx ends or something fails.
	Run(ctx context.Context, in *Intake) error
}

// Connector makes a source from its options, without reaching the other side. It tells the settings what is wrong.
type Connector func(settings *connector.Settings, folder connector.Folder) Source

// Database is what sources need of the engine.
type Database interface {
	// Writable finds a stream or table as it is now.
	Writable(name string) (*eventlog.Stream, error)
	// Begin starts a write, or fails with fault.Busy.
	Begin(ctx context.Context, stream *eventlog.Stream) (*eventlog.Draft, error)
	Decoder(stream *eventlog.Stream, options decode.Options) (*decode.Decoder, error)
	// Commit makes a write durable and visible, and counts it.
	Commit(ctx context.Context, stream *eventlog.Stream, draft *eventlog.Draft, terms eventlog.Terms, tally Tally) error
}

// Tally is how much a write has read.
type Tally struct {
	Rows, Rejected, Bytes int64
}

// Driver implements connector.Driver for sources.
type Driver struct {
	Connectors map[string]Connector
	Database   Database
	Log        *eventlog.Log
	Folder     connector.Folder
	// Memory is for the deliveries of all sources.
	Memory *room.Budget
}

func (d *Driver) build(definition *connector.Definition) (s Source, tag string, err error) {
	settings := definition.Settings()
	build, err := connector.Pick(settings, d.Connectors)
	if err != nil {
		return nil, "", err
	}
	return build(settings, d.Folder), settings.Text("tag"), settings.Err()
}

// Check implements connector.Driver.
func (d *Driver) Check(_ context.Context, s *syntax.CreateConnector, definition, replaced *connector.Definition, change *catalog.Change) error {
	stream, err := d.Database.Writable(definition.Object)
	if err != nil {
		return fault.From(err).At(s.Object.Offset)
	}
	if replaced != nil && replaced.Connector() != definition.Connector() {
		change.DropRecords = append(change.DropRecords, definition.State(positionPrefix))
	}
	definition.Uses = []string{stream.Name}
	_, _, err = d.build(definition)
	return err
}

// Run implements connector.Driver.
func (d *Driver) Run(ctx context.Context, definition *connector.Definition, status *connector.Status) error {
	s, tag, err := d.build(definition)
	if err != nil {
		return err
	}
	in := &Intake{Status: status, Definition: definition, driver: d, tag: tag, running: ctx}
	if err := in.Reload(ctx); err != nil {
		return err
	}
	return s.Run(ctx, in)
}

// Format reads the options that say how bytes become rows.
func Format(settings *connector.Settings) (options decode.Options) {
	for _, name := range decode.OptionNames {
		if value := settings.Text(name); value != "" {
			settings.Fail(name, options.Set(name, value))
		}
	}
	settings.Fail("format", options.Check())
	return options
}
