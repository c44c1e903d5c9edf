package test

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func (r *trial) revert() {
	statement, picks := r.someRevert()
	var picked []int
	for i, c := range r.model.commits {
		if picks(i+1, c) && r.model.live(i+1, r.model.head()) {
			picked = append(picked, i+1)
		}
	}
	switch obstacles := r.model.obstacles(picked); {
	case obstacles != nil:
		r.expectRefusal(statement, obstacles...)
	case picked == nil && strings.HasPrefix(statement, "REVERT COMMIT "):
		r.expectRefusal(statement, "already reverted")
	case picked == nil:
		r.change(statement, nil, nil)
	default:
		check := r.preview(statement)
		got := r.do(statement)[0]
		check()
		if r.model.commit(modelCommit{reverts: picked}); !strings.HasPrefix(got, fmt.Sprint(r.model.head(), " | ")) {
			r.t.Fatalf("%s gave %s, and should be commit %d", statement, got, r.model.head())
		}
	}
}

func (r *trial) someRevert() (statement string, picks func(commit int, c modelCommit) bool) {
	head := r.model.head()
	from, tag := head-r.random.IntN(pick(r, head, min(head, 8))), r.someTag()
	switch r.random.IntN(5) {
	case 0:
		return fmt.Sprintf("REVERT COMMITS %d TO %d", from, from+2),
			func(commit int, c modelCommit) bool { return c.reverts == nil && from <= commit && commit <= from+2 }
	case 1:
		return fmt.Sprintf("REVERT COMMITS WHERE tag = '%s' AND commit >= %d", tag, from),
			func(commit int, c modelCommit) bool { return c.tag == tag && commit >= from }
	}
	// Prefer what a statement committed, to undo deletes and updates and to build chains of reverts.
	for tries := 0; tries < 2 && r.model.commits[from-1].tag != ""; tries++ {
		from = 1 + r.random.IntN(head)
	}
	return fmt.Sprint("REVERT COMMIT ", from), func(commit int, _ modelCommit) bool { return commit == from }
}

func (r *trial) purge() {
	owner := pick(r, r.someStream(), r.someStream(), "t")
	if got, want := r.do("PURGE " + owner)[0], strconv.Itoa(r.model.purge(owner)); got != want {
		r.t.Fatalf("PURGE %s erased %s rows, want %s", owner, got, want)
	}
}

func (r *trial) commitTimes() (times []time.Time) {
	for _, row := range r.db.rows("SELECT epoch_us(committed_at) FROM sys.commits ORDER BY commit") {
		micros, _ := strconv.ParseInt(row, 10, 64)
		times = append(times, time.UnixMicro(micros).UTC())
	}
	return times
}

// expire aims the cut at a pause between commits, so that a seed nearly always cuts at the same one.
func (r *trial) expire() {
	stream, times, aim := pick(r, "s", "s", "u"), r.commitTimes(), pick(r, r.pauses...)
	// Which pairs a join keeps depends on when each row expired. The model leaves that to TestJoinsKeepTheirExpiredPairs.
	var joins []int
	for i, v := range r.views {
		if v.joinsInFold && v.reads(stream) {
			r.dropView(v)
			joins = append(joins, i)
		}
	}
	began := time.Now()
	retention := max(began.Sub(times[aim-1]).Truncate(time.Millisecond), time.Millisecond)
	r.do(fmt.Sprintf("ALTER STREAM %s SET (retention = '%d milliseconds'); COMPACT; ALTER STREAM %[1]s RESET (retention)", stream, retention.Milliseconds()))
	// The background may have an expiry under way, and this waits for it.
	r.do("COMPACT")
	r.learnCut(stream, times, began.Add(-retention), time.Now().Add(-retention))
	for _, i := range joins {
		r.views[i] = r.createView(r.views[i].name, r.views[i].shape, nil)
	}
	r.check(r.model.head(), "", r.allViews()...)
}

// learnCut finds which commits expired: whole ones, all up to the earliest time and none after the latest.
func (r *trial) learnCut(stream string, times []time.Time, earliest, latest time.Time) {
	left, _ := strconv.Atoi(r.db.rows("SELECT expired_rows FROM sys.streams WHERE name = '" + stream + "'")[0])
	through := 0
	for _, row := range r.model.rows {
		if row.owner != stream {
			continue
		}
		switch at := times[row.commit-1]; {
		case left > 0 && !r.model.expired(row) && !row.purged && at.After(latest):
			r.t.Fatalf("commit %d expired early", row.commit)
		case left > 0:
			through, left = row.commit, left-1
		case row.commit == through || !row.purged && at.Before(earliest):
			r.t.Fatalf("a row of commit %d outlived its retention", row.commit)
		}
	}
	if through > r.model.expiries[stream].through {
		r.note(fmt.Sprintf("%s expired through commit %d", stream, through))
		r.model.expiries[stream] = modelExpiry{through, r.model.head()}
	}
}
