package eventlog

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// recoverSnapshot rebuilds the newest state. There is nothing to replay: the catalog is that state.
func recoverSnapshot(contents *catalog.Contents) (*Snapshot, error) {
	s := &Snapshot{Head: contents.Head, streams: systemStreams(), reverts: contents.Reverts, superseded: make(chan struct{}), outdated: make(chan struct{})}
	if err := cmp.Or(s.define(contents.Streams), s.erase(contents.Erasures)); err != nil {
		return nil, err
	}
	for _, r := range runsOf(contents) {
		stream := s.streams[r.stream]
		if stream != nil && len(stream.pieces) == 0 {
			stream.End = min(stream.End, r.firstID) // expired rows may still be stored
		}
		if err := r.appendTo(stream); err != nil {
			return nil, err
		}
	}
	if recorded := s.streams[CommitsID].End; recorded != s.Head.Commit {
		return nil, fault.New(fault.Damaged, "the catalog records %d of %d commits", recorded, s.Head.Commit)
	}
	s.applyReverts()
	return s, nil
}

// run is a segment, or some inline rows.
type run struct {
	stream, firstID int64
	segment         *catalog.Segment
	inline          *catalog.Inline
}

// runsOf takes both kinds in the order of their ids, since they interleave.
func runsOf(contents *catalog.Contents) (runs []run) {
	for _, segment := range contents.Segments {
		runs = append(runs, run{stream: segment.Stream, firstID: segment.IDs.From, segment: &segment})
	}
	for _, inline := range contents.Inline {
		runs = append(runs, run{stream: inline.Stream, firstID: inline.FirstID, inline: &inline})
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.firstID, b.firstID) })
	return runs
}

func (r run) appendTo(stream *Stream) error {
	if stream == nil || stream.End != r.firstID {
		return fault.New(fault.Damaged, "the catalog has a gap or an overlap in stream %d at row %d", r.stream, r.firstID)
	}
	if r.segment != nil {
		stream.appendSegment(r.segment)
		return nil
	}
	rows, err := stream.decodeInline(r.inline)
	if err != nil {
		return fault.New(fault.Damaged, "the catalog's rows of %s from %d: %v", stream.Name, r.firstID, err)
	}
	stream.appendInline(rows)
	return nil
}

// decodeInline gives NULL for the columns that the log's own streams have gained. ALTER leaves no older inline rows.
func (s *Stream) decodeInline(inline *catalog.Inline) (*batch.Batch, error) {
	stored := s.stampedIn(inline.SchemaVersion)
	rows := batch.New(stored)
	if err := rows.Decode(inline.Rows); err != nil || inline.SchemaVersion == s.Version {
		return rows, err
	}
	widened := batch.New(s.stamped)
	for i, column := range s.stamped {
		if at := schema.Find(stored, column.Name); at >= 0 {
			widened.Columns[i] = rows.Columns[at]
			continue
		}
		for range rows.Len() {
			widened.Columns[i].AppendNull()
		}
	}
	return widened, nil
}

// sweep deletes the segments of writes that never committed, and those that compaction had replaced.
func sweep(ctx context.Context, files *blob.Files, contents *catalog.Contents) error {
	inUse := make(map[string]bool, len(contents.Segments))
	for _, segment := range contents.Segments {
		inUse[segment.Name] = true
	}
	return files.Sweep(ctx, blob.Segments, inUse)
}
