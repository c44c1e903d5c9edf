package eventlog

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// Snapshot is every stream as of one commit.
type Snapshot struct {
	Head catalog.Head

	streams              map[int64]*Stream
	reverts              []catalog.Revert
	superseded, outdated chan struct{}
}

// Superseded is closed once there is a newer snapshot.
func (s *Snapshot) Superseded() <-chan struct{} { return s.superseded }

// Outdated, of a visible snapshot, is closed once a newer one is visible.
func (s *Snapshot) Outdated() <-chan struct{} { return s.outdated }

// Stream returns the stream with an ID, or nil if it was dropped.
func (s *Snapshot) Stream(id int64) *Stream {
	if stream := s.streams[id]; stream != nil && stream.droppedAt == 0 {
		return stream
	}
	return nil
}

// Find returns the users' stream with a name in any letter case, or nil.
func (s *Snapshot) Find(name string) *Stream {
	key := schema.NameKey(name)
	for _, stream := range s.streams {
		if stream.key == key && stream.visible() {
			return stream
		}
	}
	return nil
}

// Streams lists the users' streams by name.
func (s *Snapshot) Streams() []*Stream {
	streams := slices.DeleteFunc(slices.Collect(maps.Values(s.streams)), func(stream *Stream) bool { return !stream.visible() })
	slices.SortFunc(streams, func(a, b *Stream) int { return strings.Compare(a.key, b.key) })
	return streams
}

// Reverted returns the numbers of the commits that are not live.
func (s *Snapshot) Reverted() span.Set { return s.streams[CommitsID].Reverted }

// Reverts visits each revert's number, live or not, and the commits that it names.
func (s *Snapshot) Reverts() iter.Seq2[int64, span.Set] {
	return func(yield func(int64, span.Set) bool) {
		for _, revert := range s.reverts {
			if len(revert.Commits) > 0 && !yield(revert.Commit, revert.Commits) {
				return
			}
		}
	}
}

// InlineBytes is the size of the rows that await sealing.
func (s *Snapshot) InlineBytes() int {
	size := 0
	for _, stream := range s.streams {
		size += stream.inlineBytes
	}
	return size
}

func (s *Snapshot) successor() *Snapshot {
	return &Snapshot{Head: s.Head, streams: maps.Clone(s.streams), reverts: s.reverts, superseded: make(chan struct{}), outdated: make(chan struct{})}
}

// edit returns a stream of an unpublished snapshot that may be changed.
func (s *Snapshot) edit(id int64) *Stream {
	stream := *s.streams[id]
	stream.pieces = slices.Clone(stream.pieces)
	s.streams[id] = &stream
	return &stream
}
