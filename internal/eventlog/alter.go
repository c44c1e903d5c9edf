package eventlog

import (
	"context"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/span"
)

// Altered returns the stream as it would be with another definition, and without its rows.
func (s *Stream) Altered(definition Definition) *Stream { return newStream(s.ID, s.Name, definition) }

// Alter gives a stream another definition: one that Revised made of its own, or one with other options.
// Callers serialize it. Segments stay as they are, unless an added column has values in their _extra.
// Writes wait only for a last round, over what came meanwhile and at most a segment's worth of the rest.
// The last step is left to around, which may do more before they resume.
func (l *Log) Alter(ctx context.Context, id int64, definition Definition, around func(commit func() error) error) error {
	return l.rewriting.Do(ctx, func(ctx context.Context) error {
		a := &alteration{log: l, id: id, definition: definition, upgraded: map[string]*catalog.Segment{}}
		defer a.discard()
		if err := a.upgradeSegments(ctx, a.outrun); err != nil {
			return err
		}
		return l.behindGates(ctx, []int64{id}, func(ctx context.Context) error {
			if err := a.lastRound(ctx); err != nil {
				return err
			}
			l.gate(id).forgetKeys()
			return around(func() error { return a.commit(context.WithoutCancel(ctx)) })
		})
	})
}

func (a *alteration) lastRound(ctx context.Context) error {
	stream := a.log.Snapshot().streams[a.id]
	if stream.Version != a.definition.Version && stream.inlineBytes > 0 {
		if err := a.log.seal(ctx, stream); err != nil {
			return err
		}
	}
	return a.upgradeSegments(ctx, func(*Stream, []*piece) bool { return false })
}

type alteration struct {
	log        *Log
	id         int64
	definition Definition
	// upgraded holds, by the name of each segment that was looked at, the one to take its place, or nil.
	upgraded map[string]*catalog.Segment
}

// mostBehind is how many pieces writers may add before an alteration holds them back.
const mostBehind = 8

// outrun reports whether the pieces that are left had better wait for the last round. A tiny segment costs
// more to upgrade than to write, so writers left alone would make that round many times longer than the first.
func (a *alteration) outrun(began *Stream, left []*piece) bool {
	now := a.log.Snapshot().streams[a.id]
	return len(now.piecesIn(span.Range{From: began.End, To: now.End})) >= mostBehind && bytesIn(left) <= segmentBytes
}

// upgradeSegments looks at the segments that the stream has now, until it is told to stop.
func (a *alteration) upgradeSegments(ctx context.Context, stop func(began *Stream, left []*piece) bool) error {
	defer a.log.Files.Hold()()
	stream := a.log.Snapshot().streams[a.id]
	if stream.Version == a.definition.Version {
		return nil
	}
	next := *stream
	next.define(a.definition)
	for i, p := range stream.pieces {
		if stop(stream, stream.pieces[i:]) {
			break
		}
		if p.segment == nil {
			continue
		}
		if _, seen := a.upgraded[p.segment.Name]; seen {
			continue
		}
		upgraded, err := a.log.upgrade(ctx, &next, p, stream.Version)
		if err != nil {
			return err
		}
		// Writes to any stream may be waiting to be sealed.
		if a.upgraded[p.segment.Name] = upgraded; upgraded != nil {
			if err := a.log.sealAll(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stream) define(definition Definition) {
	s.Definition, s.stamped = definition, definition.stamp(definition.Columns)
}

func (a *alteration) commit(ctx context.Context) error {
	var replaced []string
	err := a.log.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		stream := next.edit(a.id)
		if stream.Version != a.definition.Version && stream.inlineBytes > 0 { // a failed transaction proved durable
			return fault.New(fault.Busy, "rows came while %s was being altered", stream.Name).WithHint("retry")
		}
		stream.define(a.definition)
		for _, old := range stream.Segments() {
			if upgraded := a.upgraded[old.Name]; upgraded != nil {
				stream.replace(upgraded)
				change.Segments, replaced = append(change.Segments, *upgraded), append(replaced, old.Name)
				delete(a.upgraded, old.Name)
			}
		}
		change.DropSegments = replaced
		return stream.record(change)
	})
	if err == nil {
		a.log.Files.Retire(replaced...)
	}
	return err
}

func (a *alteration) discard() {
	for _, unused := range a.upgraded {
		if unused != nil {
			a.log.Files.Retire(unused.Name)
		}
	}
}
