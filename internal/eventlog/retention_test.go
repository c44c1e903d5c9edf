package eventlog

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

type fixture struct {
	*testing.T
	*Log
}

var numbers = []schema.Column{{Name: "n", Type: schema.Of(schema.BigInt)}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newFixture has one stream, whose writes of more than three rows go straight to segments.
func newFixture(t *testing.T) *fixture {
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	f := &fixture{T: t}
	f.start(Storage{
		Catalog: must(catalog.OpenSQLite(t.Context(), filepath.Join(dir, "catalog.db"))),
		DB:      must(duck.Open(duck.Config{Dirs: []string{dir}})),
		Files:   blob.NewFiles(blob.Dir(dir), dir, logger), Logger: logger,
	})
	t.Cleanup(func() {
		f.Close()
		f.DB.Close()
		f.ok(f.Catalog.Close())
	})
	f.ok(f.CreateStream(t.Context(), "s", Definition{Columns: numbers, Retention: time.Hour}))
	return f
}

func (f *fixture) start(storage Storage) {
	f.Log = must(Open(f.Context(), storage, must(storage.Catalog.Load(f.Context())), Tuning{InlineBytes: 50}))
}

func (f *fixture) restart() {
	f.Close()
	f.start(f.Storage)
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) refused(err error) {
	f.Helper()
	if !fault.Is(err, fault.Conflict) || !strings.Contains(err.Error(), "expired") {
		f.Errorf("got %v, want a conflict over expired rows", err)
	}
}

func (f *fixture) stream() *Stream { return f.Snapshot().Find("s") }

func (f *fixture) write(count int) {
	draft, rows := must(f.Begin(f.stream())), batch.New(schema.WithExtra(numbers))
	defer draft.Discard()
	for range count {
		rows.Row().Int(1).Null()
	}
	f.ok(errors.Join(draft.Add(f.Context(), rows), draft.Reject(f.Context(), Reject{Raw: []byte("bad")})))
	must(draft.Commit(f.Context(), Terms{}))
}

// expireUpTo expires what has been written by a time.
func (f *fixture) expireUpTo(micros int64) {
	defer f.Files.Hold()()
	stream := f.stream()
	end := must(f.Expirable(f.Context(), stream, time.UnixMicro(micros).Add(time.Hour)))
	f.ok(f.Expire(f.Context(), []*Stream{stream}, end, &catalog.Change{}))
}

func (f *fixture) wantStored(rows, rejects int64) {
	f.Helper()
	f.ok(f.Compact(f.Context()))
	f.restart()
	for stream, want := range map[*Stream]int64{f.stream(): rows, f.Snapshot().Stream(RejectsID): rejects} {
		if got := must(f.number(f.Context(), stream, span.Set{stream.IDs()}, "SELECT count(*) FROM scanned")); got != want {
			f.Errorf("%s stores %d rows, want %d", stream.Name, got, want)
		}
	}
}

func TestExpiryTakesWholeCommitsAndTheirFiles(t *testing.T) {
	f := newFixture(t)
	var times []int64
	for _, count := range []int{10, 2, 1, 10, 3} {
		f.write(count)
		times = append(times, f.Snapshot().Head.Time)
	}
	for i, want := range []int64{10, 12} {
		f.expireUpTo(times[i])
		f.restart()
		if s := f.stream(); s.Expired != want || s.ExpiredAt != 5 || s.End != 26 || !slices.Equal(s.Hidden, span.Set{{To: want}}) {
			t.Fatalf("%d of %d rows expired at commit %d, and %v are hidden", s.Expired, s.End, s.ExpiredAt, s.Hidden)
		}
	}
	f.wantStored(14, 3)
	f.expireUpTo(times[2])
	f.wantStored(13, 2)
	f.expireUpTo(times[4])
	f.wantStored(0, 0)
	if segments := f.stream().Segments(); len(segments) > 0 {
		t.Errorf("%d segments are left", len(segments))
	}
	f.write(1)
	f.wantStored(1, 1)
	if live := f.stream().Live(f.stream().IDs()); !slices.Equal(live, span.Set{span.One(26)}) {
		t.Errorf("the live rows are %v", live)
	}
}

func TestWhatNeedsExpiredRowsIsRefused(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.write(2)
	f.write(2)
	written, seen := f.Snapshot().Head.Time, f.stream()
	must(f.Delete(ctx, seen, must(f.PlanDelete(ctx, f.Snapshot(), seen, span.Set{span.One(1)})), Label{}))
	f.refused(f.Expire(ctx, []*Stream{seen}, 4, &catalog.Change{}))
	f.write(2)
	f.write(2)
	f.expireUpTo(written)
	f.wantStored(4, 2)

	for commit := range int64(3) {
		_, err := f.StreamAt(ctx, f.Snapshot(), f.stream(), commit)
		f.refused(err)
		_, err = f.PlanRevertOne(ctx, f.Snapshot(), commit+1)
		f.refused(err)
	}
	must(f.Revert(ctx, must(f.PlanRevertOne(ctx, f.Snapshot(), 4)), Label{}))
	for commit, want := range map[int64]span.Set{3: nil, 4: {{From: 4, To: 6}}, 6: {{From: 6, To: 8}}} {
		past := must(f.StreamAt(ctx, f.Snapshot(), f.stream(), commit))
		if live := past.Live(past.IDs()); !slices.Equal(live, want) {
			t.Errorf("at commit %d the live rows are %v", commit, live)
		}
	}
}
