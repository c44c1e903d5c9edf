package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/source"
)

// readText reads an open file's new records until the delivery is full. A compressed file is read to its end, since
// to go on in it later would mean starting again.
func (w *follower) readText(ctx context.Context, d *source.Delivery, decoder *decode.Decoder, p *progress) error {
	f := p.file
	goal, _ := w.nextAttempt(f)
	rest, seen, err := f.after(ctx, p.mark)
	if err != nil {
		return err
	}
	text, emit := w.buffer[:0], d.From(ctx, f.path)
	defer func() { w.buffer = text }()
	for start := p.mark.Offset; f.isCompressed() || d.Bytes < w.CommitBytes || seen.length == start; {
		held, left := len(text), goal.limit-seen.length-int64(len(text))
		fresh := int(min(left, max(w.ChunkBytes, int64(held))))
		d.Expect(int64(held + fresh))
		text = slices.Grow(text, fresh)[:held+fresh]
		_, err := io.ReadFull(rest, text[held:])
		if err == nil && !f.isCompressed() {
			_, err = p.mark.resume(f.handle) // or these bytes came after a truncation
		}
		if !f.isCompressed() && (endedEarly(err) || errors.Is(err, errChanged)) {
			f.inspected = false
			return nil
		} else if err != nil {
			return err
		}
		ending := decode.Growing
		if left == int64(fresh) {
			ending = goal.ending
		}
		hole := holeIn(text, p)
		used, err := decoder.Follow(ctx, &p.place, text[hole:], ending, emit)
		if err != nil {
			return err
		}
		_, _ = seen.Write(text[:hole+used])
		d.Bytes += int64(hole + used)
		if p.mark, text = seen.mark(), append(text[:0], text[hole+used:]...); left == int64(fresh) {
			p.tried = goal
			break
		}
	}
	return nil
}

// after returns the content of an open file that follows a mark, and the trail so far.
func (f *file) after(ctx context.Context, m mark) (rest io.Reader, seen *trail, err error) {
	if !f.isCompressed() {
		seen, err = m.resume(f.handle)
		return io.NewSectionReader(f.handle, m.Offset, f.length-m.Offset), seen, err
	}
	if rest, err = f.content(ctx); err != nil {
		return nil, nil, err
	}
	seen = new(trail)
	if _, err = io.CopyN(seen, rest, m.Offset); endedEarly(err) || err == nil && seen.mark() != m {
		err = errChanged
	}
	return rest, seen, err
}

// holeIn counts the zero bytes before a file's text. Truncation leaves them when the writer does not open for appending.
// Fewer than two at the very start may be UTF-16.
func holeIn(text []byte, p *progress) int {
	zeros := len(text) - len(bytes.TrimLeft(text, "\x00"))
	if p.place != (decode.Place{}) || p.mark.Offset == 0 && zeros < 2 {
		return 0
	}
	return zeros
}
