package eventlog

import (
	"context"
	"fmt"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/syntax"
)

// loadCheck is the commit that held some content as of a head, or 0. Finding it may read a whole table, which is
// too slow for the committer: that only looks for loads after head.
type loadCheck struct{ commit, head int64 }

// FindLoad returns a commit that loaded some content into a stream, and of whose rows some are live, or 0.
func (l *Log) FindLoad(ctx context.Context, stream int64, digest string) (int64, error) {
	known, err := l.checkLoad(ctx, stream, digest)
	if known.commit != 0 {
		l.Reveal()
	}
	return known.commit, err
}

func (l *Log) checkLoad(ctx context.Context, id int64, digest string) (loadCheck, error) {
	defer l.Files.Hold()()
	snapshot := l.Snapshot()
	known, stream := loadCheck{head: snapshot.Head.Commit}, snapshot.Stream(id)
	commits, err := l.Catalog.FindLoads(ctx, id, digest)
	if err != nil || stream == nil {
		return known, err
	}
	for _, commit := range commits {
		if commit > known.head || snapshot.Reverted().Contains(commit) {
			continue
		}
		if stands, err := l.loadStands(ctx, snapshot, stream, commit); stands || err != nil {
			known.commit = commit
			return known, err
		}
	}
	return known, nil
}

// loadStands reports whether any row of a load is live, and in a table still stands for its key.
func (l *Log) loadStands(ctx context.Context, snapshot *Snapshot, stream *Stream, commit int64) (bool, error) {
	ids := snapshot.retried()[commit]
	err := l.eachRow(ctx, snapshot.Stream(CommitsID), span.Set{span.One(commit - 1)}, `SELECT first_id, "rows" FROM scanned`, func(row duck.Row) error {
		ids = ids.Plus(span.Union(span.Range{From: row.Value(0).Int(), To: row.Value(0).Int() + row.Value(1).Int()}))
		return nil
	})
	if ids = ids.Minus(stream.Hidden); err != nil || len(ids) == 0 || !stream.IsTable() {
		return len(ids) > 0, err
	}
	// When a series of files is loaded again, skipping a later one would leave an earlier one's values on top.
	if overtaken, err := l.Catalog.ReloadedAcross(ctx, stream.ID, commit); overtaken || err != nil {
		return false, err
	}
	var loans duck.Loans
	defer loans.Close()
	query := fmt.Sprintf("SELECT count(*) FROM (SELECT max(_id) AS _id FROM scanned GROUP BY %s) WHERE %s",
		syntax.FormatNames(stream.Key), loans.Contains(ids, "_id"))
	standing, err := l.number(ctx, stream, stream.Live(span.Range{From: ids[0].From, To: stream.End}), query)
	return standing > 0, err
}
