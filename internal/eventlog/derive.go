package eventlog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// StateColumns are those of a change to a topology's state. A NULL value removes its key.
var StateColumns = []schema.Column{{Name: "key", Type: schema.Of(schema.Text), NotNull: true}, {Name: "value", Type: schema.Of(schema.JSON)}}

// Derivation gathers what a topology made of one batch. Call Discard when done with it, committed or not.
type Derivation struct {
	log    *Log
	cursor Cursor
	state  *Draft
	// outputs are in the order in which they were begun.
	outputs []*Draft
}

// Derive starts the commit of a batch.
func (l *Log) Derive(cursor Cursor) (*Derivation, error) {
	state, err := l.Begin(l.Snapshot().Stream(StateID))
	return &Derivation{log: l, cursor: cursor, state: state}, err
}

// Include makes a draft part of the commit, and discards it with the rest. A stream takes one.
func (d *Derivation) Include(draft *Draft) error {
	d.outputs = append(d.outputs, draft)
	if stream := draft.rows.stream; slices.IndexFunc(d.outputs, func(o *Draft) bool { return o.rows.stream.ID == stream.ID }) < len(d.outputs)-1 {
		return fault.New(fault.Invalid, "the batch has rows for %s twice", stream.Name)
	}
	return nil
}

// SetState copies rows, which have StateColumns and _extra.
func (d *Derivation) SetState(ctx context.Context, rows *batch.Batch) error {
	part := flags(d.cursor.ID, rows.Len())
	part.Type = schema.Of(schema.BigInt)
	return d.state.Add(ctx, &batch.Batch{Columns: append([]*batch.Column{part}, rows.Columns...)})
}

// Discard removes whatever Commit did not take.
func (d *Derivation) Discard() {
	for _, draft := range d.outputs {
		draft.Discard()
	}
	d.state.Discard()
}

// Commit stores the output, the state and the position, or else none of them. A batch that made nothing needs no commit.
// It fails with ErrRewound if the part, or which of the batch's rows are live, is not as it was when they were read.
func (d *Derivation) Commit(ctx context.Context, label Label) (outcome Outcome, err error) {
	drafts := map[int64]*Draft{StateID: d.state}
	for _, draft := range d.outputs {
		drafts[draft.rows.stream.ID] = draft
	}
	for _, draft := range drafts {
		if err := errors.Join(draft.rows.finish(ctx), draft.rejects.finish(ctx)); err != nil {
			return Outcome{}, err
		}
	}
	defer d.log.Reveal()
	// The gate of the state comes first, so whoever holds that alone meets no batch at any other.
	for _, id := range slices.Sorted(maps.Keys(drafts)) {
		defer drafts[id].unlock()
		if drafts[id].rows.stream.DedupKey != nil {
			err = drafts[id].lockAlone(ctx) // so that its keys cannot be stale
		}
		if err == nil {
			err = drafts[id].enter(ctx)
		}
		if err != nil {
			return Outcome{}, err
		}
	}
	err = d.log.propose(ctx, func(g *group) error {
		part, err := d.check(g)
		if err == nil {
			outcome = d.stage(g, part, label)
		}
		return err
	})
	if errors.Is(err, errOvertaken) || errors.Is(err, errStaleKeys) {
		err = fault.New(fault.Busy, "a stream of the topology is being changed").WithHint("retry")
	}
	return outcome, err
}

func (d *Derivation) check(g *group) (Part, error) {
	for _, draft := range append(slices.Clip(d.outputs), d.state) {
		stream := g.next.Stream(draft.rows.stream.ID)
		if stream == nil {
			return Part{}, droppedMeanwhile(draft.rows.stream)
		}
		if err := draft.checkGate(stream); err != nil {
			return Part{}, err
		}
	}
	c := d.cursor
	part, err := d.log.currentPart(g.ctx, c.Part)
	if err != nil {
		return Part{}, err
	}
	input, err := c.input(g.next)
	if err != nil {
		return Part{}, err
	}
	if part.Position != c.Position || g.swapped[catalog.OneRecord(partKind, part.recordKey())] || maskOf(input.undone.Within(c.IDs)) != c.Mask {
		return Part{}, ErrRewound
	}
	if c.IDs.To == c.Position {
		return Part{}, fault.New(fault.Invalid, "no rows were read up to this position").WithHint("commit the position that came with a batch")
	}
	return part, d.stageDedup(g)
}

func (d *Derivation) stageDedup(g *group) error {
	known := len(g.keys)
	for _, draft := range d.outputs {
		if stream := g.next.Stream(draft.rows.stream.ID); stream.DedupKey != nil {
			if err := draft.stageDedup(g, stream); err != nil {
				g.keys = g.keys[:min(known, len(g.keys))] // the others now hold keys of rows that will not be stored
				return err
			}
		}
	}
	return nil
}

func (d *Derivation) stage(g *group, part Part, label Label) (outcome Outcome) {
	part.Position = d.cursor.IDs.To
	g.swap([]catalog.Record{part.record()})

	record, entries := commitRecord{kind: KindWrite, firstID: noRows, Label: label}, batch.New(g.next.streams[BatchesID].storedColumns(false))
	var made []*Draft
	for _, draft := range append(slices.Clip(d.outputs), d.state) {
		if outcome.Duplicates += draft.duplicates; draft.rows.count+draft.rejects.count == 0 {
			continue
		}
		stream := draft.rows.stream
		made, record.rejected = append(made, draft), record.rejected+draft.rejects.count
		if record.stream == nil && draft != d.state && draft.rows.count > 0 {
			record.stream, record.firstID, record.rows = stream, g.end(stream.ID), draft.rows.count
		}
		entries.Row().Int(part.ID).Int(d.cursor.IDs.From).Int(d.cursor.IDs.To).Int(stream.ID).Int(g.end(stream.ID)).Int(draft.rows.count).Null()
	}
	if len(made) == 0 {
		return outcome
	}
	g.record(record)
	g.stamp(BatchesID, entries)
	for _, draft := range made {
		g.take(&draft.rows)
		g.take(&draft.rejects)
	}
	outcome.Commit = g.next.Head.Commit
	return outcome
}
