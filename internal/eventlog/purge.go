package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/segment"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Purge erases for good a stream's hidden rows, a table's outdated versions, the values of dropped columns, and the
// rejects that hold copies of those or whose commits are reverted. It returns how many rows that newly takes.
// Only the rows before end outdate a version.
// It is serialized as Revert is. The old files are only retired, and the catalog's are not scrubbed.
func (l *Log) Purge(ctx context.Context, id, end int64) (int64, error) {
	ctx, unlock, err := l.rewriting.Lock(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	snapshot := l.Snapshot()
	stream := snapshot.streams[id]
	versions, removals, covers, err := l.findOutdated(ctx, stream, end)
	if err != nil {
		return 0, err
	}
	ids := stream.undone.Plus(versions).Minus(stream.erased())
	copies := snapshot.mendedInto(id, ids)
	if slices.ContainsFunc(stream.Earlier, Layout.hasDropped) {
		copies = snapshot.mendedInto(id, span.Union(stream.IDs()))
	}
	rejects, commits, err := l.findRejects(ctx, snapshot, id, func(reject, commit int64) bool {
		return snapshot.Reverted().Contains(commit) || copies.Contains(reject) || commit <= stream.expiredCommit
	})
	if err != nil {
		return 0, err
	}
	keys, err := l.Catalog.FindKeysWithErrors(ctx, id)
	if err != nil {
		return 0, err
	}
	// The rows are gone from here on. If this is cut short, the background takes them out of the files.
	err = l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		purged := next.edit(id)
		purged.covers = purged.covers.Plus(covers).Minus(ids)
		purged.purge(ids, removals, change)
		next.edit(RejectsID).purge(rejects, nil, change)
		change.DropErrors = slices.DeleteFunc(keys, func(key catalog.Key) bool { return !commits.Contains(key.Commit) })
		return nil
	})
	if err != nil {
		return 0, err
	}
	return ids.Len(), errors.Join(l.scrub(ctx, id, (*Stream).holdsRemains), l.scrub(ctx, RejectsID, (*Stream).holdsErased))
}

func (s *Stream) purge(ids, removals span.Set, change *catalog.Change) {
	s.Purged, s.purgedRemovals = s.Purged.Plus(ids), s.purgedRemovals.Plus(removals)
	s.hide(s.undone)
	change.Erasures = append(change.Erasures, s.erasure())
}

// findOutdated returns a table's live rows that no query sees, the removals among them,
// and the rows that stand for keys with older versions.
func (l *Log) findOutdated(ctx context.Context, table *Stream, end int64) (versions, removals, covers span.Set, err error) {
	if !table.IsTable() {
		return nil, nil, nil, nil
	}
	query := fmt.Sprintf(`SELECT _id, _deleted, _id = max(_id) OVER same FROM scanned WINDOW same AS (PARTITION BY %s)
		QUALIFY _deleted OR count(*) OVER same > 1 ORDER BY _id`, syntax.FormatNames(table.Key))
	err = l.eachRow(ctx, table, table.Live(span.Range{To: end}), query, func(row duck.Row) error {
		id, removal, last := span.One(row.Value(0).Int()), row.Value(1).Int() != 0, row.Value(2).Int() != 0
		if last && !removal {
			covers = span.Append(covers, id)
		} else if versions = span.Append(versions, id); removal {
			removals = span.Append(removals, id)
		}
		return nil
	})
	return versions, removals, covers, err
}

// mendedInto returns the rejects of the live retries that wrote any of some rows.
func (s *Snapshot) mendedInto(stream int64, ids span.Set) (rejects span.Set) {
	for _, retry := range s.reverts {
		if len(ids.Within(retry.Wrote[stream])) > 0 && !s.Reverted().Contains(retry.Commit) {
			rejects = rejects.Plus(retry.Rows[RejectsID])
		}
	}
	return rejects
}

// kept returns the rows of a range that are not erased.
func (s *Stream) kept(ids span.Range) span.Set {
	return span.Union(span.Range{From: max(ids.From, s.Expired), To: ids.To}).Minus(s.Purged)
}

func (s *Stream) countKept(ids span.Range) int64 {
	ids.From = max(ids.From, s.Expired)
	return ids.Len() - s.Purged.LenWithin(ids)
}

func (p *piece) rows() int64 {
	if p.segment != nil {
		return p.segment.Rows
	}
	return p.IDs.Len()
}

func (s *Stream) holdsErased(p *piece) bool { return p.rows() > s.countKept(p.IDs) }

// holdsRemains reports whether a piece has erased rows or a dropped column. Inline rows have the newest layout.
func (s *Stream) holdsRemains(p *piece) bool {
	return s.holdsErased(p) || p.segment != nil && p.segment.SchemaVersion < s.Version && s.Earlier[p.segment.SchemaVersion-1].hasDropped()
}

// scrub writes again each of a stream's pieces that is due. The caller holds l.rewriting.
func (l *Log) scrub(ctx context.Context, id int64, due func(*Stream, *piece) bool) error {
	for done, end := int64(0), l.Snapshot().streams[id].End; ; {
		stream := l.Snapshot().streams[id]
		pieces := stream.piecesIn(span.Range{From: done, To: end})
		i := slices.IndexFunc(pieces, func(p *piece) bool { return due(stream, p) })
		if i < 0 {
			return nil
		}
		// Writes go on meanwhile, and may be waiting to be sealed.
		if err := errors.Join(l.rewrite(ctx, stream, pieces[i:i+1], segment.Compact), l.sealAll(ctx)); err != nil {
			return err
		}
		done = pieces[i].IDs.To
	}
}
