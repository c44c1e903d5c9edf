package eventlog

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// staged is a change of this node's that is on its way to a shared catalog, and the snapshot that it leads to.
type staged struct {
	change *catalog.Change
	next   *Snapshot
}

// Follow takes in an entry of a cluster's journal. Queries see it after Reveal.
func (l *Log) Follow(entry *catalog.Entry) (err error) {
	last, change := l.Snapshot(), entry.Change
	var next *Snapshot
	switch {
	case change == l.staged.change:
		l.publish(l.staged.next)
		l.staged = staged{}
		return nil
	case entry.Whole:
		next, err = recoverSnapshot(&change.Contents)
	case !touchesLog(change):
		return nil
	default:
		next = last.successor()
		err = next.replay(change)
	}
	if err != nil {
		return err
	}
	l.publish(next)
	l.wakeSealer()
	if entry.Whole || len(change.DropSegments)+len(change.EraseStreams) > 0 {
		// A reader that comes after Retire must not be shown the files.
		l.Reveal()
		l.Files.Retire(last.filesNotIn(next)...)
	}
	return nil
}

func touchesLog(c *catalog.Change) bool {
	return c.Head.Commit != 0 || len(c.Streams)+len(c.Segments)+len(c.Erasures)+len(c.DropSegments)+len(c.Sealed)+len(c.EraseStreams) > 0
}

func (s *Snapshot) filesNotIn(next *Snapshot) (names []string) {
	for id, stream := range s.streams {
		if stream == next.streams[id] {
			continue
		}
		kept := map[string]bool{}
		for _, file := range next.streams[id].Segments() {
			kept[file.Name] = true
		}
		for _, file := range stream.Segments() {
			if !kept[file.Name] {
				names = append(names, file.Name)
			}
		}
	}
	return names
}

// replay does to an unpublished snapshot what another node did to its own.
func (s *Snapshot) replay(c *catalog.Change) error {
	if c.Head.Commit != 0 {
		s.Head = c.Head
	}
	if err := s.define(c.Streams); err != nil {
		return err
	}
	if err := s.erase(c.Erasures); err != nil {
		return err
	}
	for _, id := range c.EraseStreams {
		s.edit(id).empty()
	}
	edited := map[int64]*Stream{}
	for _, r := range runsOf(&c.Contents) {
		if edited[r.stream] == nil && s.streams[r.stream] != nil {
			edited[r.stream] = s.edit(r.stream)
		}
		if stream := edited[r.stream]; stream != nil && r.segment != nil && r.firstID < stream.End {
			stream.replace(r.segment)
		} else if err := r.appendTo(stream); err != nil {
			return err
		}
	}
	if len(c.Segments) == 0 && len(c.DropSegments)+len(c.Sealed) > 0 {
		s.replayExpiry(c)
	}
	for _, revert := range c.Reverts {
		s.hide(revert)
	}
	return nil
}

// replayExpiry drops the first pieces of streams, as dropExpired did.
func (s *Snapshot) replayExpiry(c *catalog.Change) {
	for id, stream := range s.streams {
		isDropped := func(p *piece) bool {
			if p.segment != nil {
				return slices.Contains(c.DropSegments, p.segment.Name)
			}
			return slices.ContainsFunc(c.Sealed, func(sealed catalog.Sealed) bool { return sealed.Stream == id && sealed.IDs.To >= p.IDs.To })
		}
		if len(stream.pieces) > 0 && isDropped(stream.pieces[0]) {
			s.edit(id).dropFirst(isDropped)
		}
	}
}

// define adds streams to an unpublished snapshot, or gives them other definitions.
func (s *Snapshot) define(streams []catalog.Stream) error {
	for _, stored := range streams {
		var definition Definition
		if err := json.Unmarshal(stored.Definition, &definition); err != nil {
			return fmt.Errorf("read the definition of stream %s: %w", stored.Name, err)
		}
		if s.streams[stored.ID] == nil {
			s.streams[stored.ID] = newStream(stored.ID, stored.Name, definition)
		}
		stream := s.edit(stored.ID)
		stream.define(definition)
		stream.droppedAt = stored.DroppedAt
	}
	return nil
}

func (s *Snapshot) erase(erasures []catalog.Erasure) error {
	for _, e := range erasures {
		if s.streams[e.Stream] == nil {
			return fault.New(fault.Damaged, "the catalog has erased rows of stream %d, but not the stream", e.Stream)
		}
		stream := s.edit(e.Stream)
		stream.Purged, stream.purgedRemovals, stream.covers, stream.expiredTimes = e.Purged, e.PurgedRemovals, e.Covers, e.ExpiredTimes
		stream.End, stream.Expired, stream.expiredCommit, stream.ExpiredAt = max(stream.End, e.Expired), e.Expired, e.ExpiredCommit, e.ExpiredAt
		stream.hide(stream.undone)
	}
	return nil
}
