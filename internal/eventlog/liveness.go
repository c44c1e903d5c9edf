package eventlog

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/span"
)

// liveness applies the rule that a commit is live unless a live revert names it, or any has rewound it. It returns
// the commits that are not, and by stream the rows that the others hide.
func liveness(reverts []catalog.Revert) (reverted span.Set, undone map[int64]span.Set) {
	// A revert names only earlier commits, so going from the newest settles each revert before it is met.
	named := map[int64]bool{}
	var commits []span.Range
	for _, revert := range slices.Backward(reverts) {
		if len(revert.Commits) > 0 && !named[revert.Commit] {
			// Only a revert of a single commit can name another revert.
			named[revert.Commits[0].From] = true
			commits = append(commits, revert.Commits...)
		}
		if revert.Rewind != nil {
			commits = append(commits, revert.Rewind.Commits...)
		}
	}
	reverted = span.Union(commits...)
	rows := map[int64][]span.Set{}
	for _, revert := range reverts {
		for stream, ids := range revert.Rows {
			if !reverted.Contains(revert.Commit) {
				rows[stream] = append(rows[stream], ids)
			}
		}
		if revert.Rewind != nil {
			for stream, ids := range revert.Rewind.Rows {
				rows[stream] = append(rows[stream], ids)
			}
		}
		for _, origin := range revert.Origins {
			if reverted.Contains(origin.Commit) {
				rows[origin.Stream] = append(rows[origin.Stream], span.Set{origin.IDs})
			}
		}
	}
	undone = make(map[int64]span.Set, len(rows))
	for stream, sets := range rows {
		undone[stream] = sum(sets)
	}
	return reverted, undone
}

// sum joins one or more sets by halves, so that a huge one among many is not copied for each.
func sum(sets []span.Set) span.Set {
	if len(sets) == 1 {
		return sets[0]
	}
	return sum(sets[:len(sets)/2]).Plus(sum(sets[len(sets)/2:]))
}

func (s *Snapshot) applyReverts() {
	reverted, undone := liveness(s.reverts)
	s.edit(CommitsID).Reverted = reverted
	for id, stream := range s.streams {
		if !slices.Equal(stream.undone, undone[id]) {
			s.edit(id).hide(undone[id])
		}
	}
}

// undoneAfter returns, by stream, the rows that would be reverted or deleted after one more such commit.
func (s *Snapshot) undoneAfter(revert catalog.Revert) map[int64]span.Set {
	revert.Commit = s.Head.Commit + 1
	_, undone := liveness(append(slices.Clip(s.reverts), revert))
	return undone
}

// hides reports whether a commit hides rows while it is live.
func (s *Snapshot) hides(commit int64) bool {
	_, found := slices.BinarySearchFunc(s.reverts, commit, func(r catalog.Revert, commit int64) int { return cmp.Compare(r.Commit, commit) })
	return found
}

// hide makes the current commit one that hides rows.
func (g *group) hide(revert catalog.Revert) {
	revert.Commit = g.next.Head.Commit
	g.change.Reverts = append(g.change.Reverts, revert)
	g.next.hide(revert)
}

func (s *Snapshot) hide(revert catalog.Revert) {
	s.reverts = append(slices.Clip(s.reverts), revert)
	if len(revert.Commits) > 0 || revert.Rewind != nil {
		s.applyReverts()
		return
	}
	for id, ids := range revert.Rows {
		stream := s.edit(id)
		stream.hide(stream.undone.Plus(ids))
	}
}
