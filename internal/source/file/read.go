package file

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/source"
)

// attempt is how far a file is to be read, and what is known of the rest. The same attempt is never made twice.
type attempt struct {
	limit  int64
	ending decode.Ending
}

func (a attempt) closed() bool { return a.ending == decode.Closed }

// nextAttempt returns false if there is nothing new to read in a file.
func (w *follower) nextAttempt(f *file) (next attempt, due bool) {
	if f.track == nil || !f.inspected || f.unread() == 0 {
		return attempt{}, false
	}
	switch next = (attempt{f.length, decode.Closed}); {
	case f.isCompressed():
	case !w.canGrow(f):
		return next, f.quietFor(w.Settle)
	case f.visible < f.length || !f.quietFor(w.Settle):
		next = attempt{f.visible, decode.Growing}
	case w.finishedAfter > 0 && f.quietFor(w.finishedAfter):
	case !f.departed || !f.quietFor(w.Linger):
		next.ending = decode.Idle
	}
	return next, next.limit > f.track.Offset && next != f.tried
}

// progress is where a file's track will be once a delivery is committed.
type progress struct {
	file  *file
	mark  mark
	place decode.Place
	// tried is zero if the attempt was left unfinished.
	tried attempt
}

// read makes one commit, from the oldest files first, so that a rotated log's last lines come before its successor's.
// It reports whether there is more to read at once.
func (w *follower) read(ctx context.Context) (more bool, err error) {
	var due []*file
	for _, f := range w.files {
		if _, is := w.nextAttempt(f); is && !f.isBackingOff() {
			due = append(due, f)
		}
	}
	if len(due) == 0 {
		return false, nil
	}
	slices.SortFunc(due, byAge)
	d, err := w.in.Begin(ctx)
	if err != nil {
		return false, err
	}
	defer d.Discard()
	defer func() { w.buffer = nil }() // its room goes with the delivery
	var made []progress
	for _, f := range due {
		before := d.Tally
		p := progress{file: f, mark: f.track.mark, place: f.track.Place}
		worked := f.try(ctx, func() error { return w.readFile(ctx, d, &p) })
		switch {
		case d.Err() != nil || ctx.Err() != nil:
			return false, d.Err()
		case worked:
			f.trouble, made = nil, append(made, p)
		case d.Rows != before.Rows || d.Rejected != before.Rejected:
			return f.isBackingOff(), nil // its rows cannot be told from the others', which are read again without it
		}
		if more = d.Bytes >= w.CommitBytes || len(made) == filesPerCommit; more {
			break
		}
	}
	return more, w.commit(ctx, d, made)
}

func (w *follower) readFile(ctx context.Context, d *source.Delivery, p *progress) error {
	d.Expect(min(p.file.unread(), w.ChunkBytes))
	format := w.formatOf(p.file.track.Origin)
	decoder, err := d.Decoder(format)
	if err != nil {
		return err
	}
	if !format.IsText() {
		return readWhole(ctx, d, decoder, p)
	}
	return w.readText(ctx, d, decoder, p)
}

// commit moves the tracks before the catalog has, since the run ends if it fails.
func (w *follower) commit(ctx context.Context, d *source.Delivery, made []progress) error {
	for _, p := range made {
		t := p.file.track
		if p.file.tried = p.tried; p.mark != t.mark {
			t.mark, t.Place = p.mark, p.place
			w.tracks.note(t)
		}
	}
	w.passOverCopies()
	if moves := w.tracks.takeMoves(); len(moves) > 0 {
		return d.Commit(ctx, moves...)
	}
	return nil
}
