package engine

import (
	"context"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Limits on a write.
const (
	// mostErrors is how many rejects a receipt lists; sys.rejects has them all.
	mostErrors = 100
	// mostLabelBytes bounds a tag, an origin and an idempotency key.
	mostLabelBytes = 1024
)

// Write is a body of records for one commit.
type Write struct {
	Stream  string
	Body    io.Reader
	Options decode.Options
	// Length is that of Body, if it is known. It is only a hint.
	Length int64
	// Records, if set, takes the place of Body and Options. Its values are for Columns, or else for all in order.
	Records Records
	Columns []syntax.Name

	Tag, Origin, IdempotencyKey string
	// Abort stores nothing if any row is bad. Create infers the stream if it is missing. DryRun stores nothing.
	Abort, Create, DryRun bool
	// NewColumns, spelled as in CREATE STREAM, take the place of those that Create would infer.
	NewColumns string
	// SampleRows is how many good rows a dry run shows.
	SampleRows int
	// Load remembers the content, and SkipIfLoaded skips content of which some row is still live.
	Load, SkipIfLoaded bool
	// Digest, if known, is the body's Digest. It lets a skip be decided without reading the body.
	Digest string
}

// Write makes one commit of a body's good rows, and keeps the bad ones in sys.rejects. If no row is good,
// or Abort meets a bad one, it returns both a receipt and an error.
func (e *Engine) Write(ctx context.Context, w Write) (receipt *Receipt, err error) {
	started := time.Now()
	ctx, release := e.Intake(ctx)
	defer release()
	err = e.call(ctx, access.Write, func(ctx context.Context) error {
		receipt, err = e.write(ctx, w)
		return err
	})
	e.metrics.observeWrite(started, receipt, err)
	return receipt, err
}

// Intake returns the context in which room.Need counts what a request has sent, until release.
func (e *Engine) Intake(ctx context.Context) (_ context.Context, release func()) {
	return e.intake.Claim(ctx)
}

func checkLabels(labels ...string) error {
	for _, given := range labels {
		if len(given) > mostLabelBytes || !utf8.ValidString(given) {
			return fault.New(fault.Invalid, "a tag, origin or idempotency key is at most %d bytes of UTF-8", mostLabelBytes)
		}
	}
	return nil
}

func (e *Engine) write(ctx context.Context, w Write) (*Receipt, error) {
	if err := checkLabels(w.Tag, w.Origin, w.IdempotencyKey); err != nil {
		return nil, err
	}
	if err := w.checkTrial(); err != nil {
		return nil, err
	}
	w.Options.TempDir = e.dir.temp()
	receipt := &Receipt{}
	stream, err := e.writable(w.Stream)
	if w.Create && fault.Is(err, fault.NotFound) {
		columns, replay, err := e.newColumns(ctx, w)
		if err != nil {
			return nil, err
		}
		defer replay.Close()
		w.Body, receipt.Definition = replay, syntax.FormatCreateStream(w.Stream, columns, nil, nil)
		if stream, err = e.inferred(ctx, w, columns); err != nil {
			return nil, err
		}
	} else if err != nil {
		return nil, err
	}
	if w.SkipIfLoaded && w.Digest != "" && w.IdempotencyKey == "" {
		if commit, err := e.log.FindLoad(ctx, stream.ID, w.Digest); err != nil || commit != 0 {
			return &Receipt{Commit: commit, Skipped: true}, err
		}
	}
	draft, err := e.begin(ctx, stream)
	if w.IdempotencyKey != "" && (err != nil || w.Abort) {
		// A repeat gets its first answer, whatever would stop a new write.
		if receipt, err := e.repeated(ctx, stream, w); receipt != nil || err != nil {
			return receipt, err
		}
	}
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	draft.Expect(w.Length)
	return e.fill(ctx, w, stream, draft, receipt)
}

// begin starts a write, unless folding or sealing is too far behind.
func (e *Engine) begin(ctx context.Context, stream *eventlog.Stream) (*eventlog.Draft, error) {
	if err := e.keeper.Admit(ctx, stream); err != nil {
		return nil, err
	}
	return e.log.Begin(stream)
}

func (e *Engine) writable(name string) (*eventlog.Stream, error) {
	objects := e.runner.Objects()
	if stream := e.log.Snapshot().Stream(objects.StreamID(name)); stream != nil {
		return stream, nil
	}
	if objects.View(name) != nil {
		return nil, fault.New(fault.Invalid, "%s is a view, and only streams and tables hold rows", name)
	}
	err := objects.NotFound(kindStream, name)
	if err.Hint == "" {
		err.Hint = "declare it with CREATE STREAM, or have it inferred with --create or ?create=true"
	}
	return nil, err
}

// inferred creates a stream, unless another write just did. A dry run only imagines it.
func (e *Engine) inferred(ctx context.Context, w Write, columns []schema.Column) (*eventlog.Stream, error) {
	if w.DryRun {
		return &eventlog.Stream{Name: w.Stream, Definition: eventlog.Definition{Columns: columns}}, checkStream(w.Stream, columns)
	}
	if err := e.keyring.Require(ctx, access.Admin, "creating a stream"); err != nil {
		return nil, err
	}
	create := &syntax.CreateStream{Name: syntax.Name{Text: w.Stream, Offset: -1}, IfNotExists: true, Columns: columns}
	if err := e.createStream(ctx, create); err != nil {
		return nil, err
	}
	return e.writable(w.Stream)
}

var errAborted = errors.New("a bad row aborts the write")

func (e *Engine) fill(ctx context.Context, w Write, stream *eventlog.Stream, draft *eventlog.Draft, receipt *Receipt) (*Receipt, error) {
	body := &meter{Reader: w.Body}
	if w.Load || w.SkipIfLoaded || w.IdempotencyKey != "" {
		body.hash = xxh3.New()
	}
	receipt.Sample = newSample(stream.Columns, w.SampleRows)
	err := e.readBlocks(ctx, w, stream, body, func(block decode.Block) error {
		receipt.count(block)
		switch {
		case w.DryRun:
			receipt.Sample.add(block.Rows)
			return nil
		case w.Abort && receipt.Rejected > 0:
			return errAborted
		}
		return addBlock(ctx, draft, block)
	})
	switch {
	case errors.Is(err, errAborted):
		receipt.Rows = 0
		return receipt, receipt.failure("nothing was stored")
	case err != nil:
		return nil, err
	case !w.DryRun:
		if receipt, err = e.commit(ctx, w, stream, draft, receipt, body); err != nil {
			return nil, err
		}
	}
	return receipt, receipt.verdict()
}

func addBlock(ctx context.Context, draft *eventlog.Draft, block decode.Block) error {
	for _, reject := range block.Rejects {
		if err := draft.Reject(ctx, eventlog.Reject(reject)); err != nil {
			return err
		}
	}
	return draft.Add(ctx, block.Rows)
}

// repeated returns the answer to an earlier write with the same key, if there was one.
func (e *Engine) repeated(ctx context.Context, stream *eventlog.Stream, w Write) (*Receipt, error) {
	outcome, err := e.log.FindRepeat(ctx, stream.ID, w.IdempotencyKey, func() (string, error) { return Digest(w.Body) })
	if err != nil || outcome.Commit == 0 {
		return nil, err
	}
	receipt, err := receiptOf(outcome.Repeated)
	if err != nil {
		return nil, err
	}
	return receipt, receipt.verdict()
}

func (e *Engine) commit(ctx context.Context, w Write, stream *eventlog.Stream, draft *eventlog.Draft, receipt *Receipt, body *meter) (*Receipt, error) {
	terms := eventlog.Terms{
		Label: label(ctx, w.Origin, w.Tag), Key: w.IdempotencyKey, Answer: receipt.encode,
		Load: w.Load, SkipIfLoaded: w.SkipIfLoaded,
		Prepare: func() { e.keeper.Prepare(stream.ID) },
	}
	defer e.keeper.Enter()() // for the queries that do not see this write yet
	if body.hash != nil {
		if _, err := io.Copy(io.Discard, body); err != nil {
			return nil, err
		}
		terms.Digest = digestOf(body.hash)
	}
	outcome, err := draft.Commit(ctx, terms)
	switch {
	case err != nil:
		return nil, err
	case outcome.Skipped:
		receipt = &Receipt{Skipped: true}
	case outcome.Repeated != nil:
		return receiptOf(outcome.Repeated)
	default:
		receipt = receipt.without(outcome.Duplicates)
		e.metrics.observeCommit(receipt, body.bytes)
	}
	receipt.Commit = outcome.Commit
	return receipt, nil
}
