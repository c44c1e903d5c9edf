package eventlog

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog/keyindex"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// dedupKeys knows the latest row of each key in a stream's dedup window. It is derived from the log: the
// first write after a start reads it from there, and so does one that finds it out of step.
type dedupKeys struct {
	index *keyindex.Index
	// end is the id after the last row that it has seen. Keys are added before their transaction, so one that
	// fails leaves end beyond committed.
	end, committed int64
	// stream is as it was when the keys were last known to be in step with it.
	stream *Stream
	// repeats says that some key has several live rows, so that hiding the latest does not free it.
	repeats bool
	// since is the time at which the window starts.
	since int64
	// loadTimes holds the times of large writes, which are not known while their keys are added.
	// An entry with a negative time has the complement of an index here.
	loadTimes []int64
	spelled   []byte
}

var errStaleKeys = fault.New(fault.Busy, "an earlier write failed while this one was being checked for duplicates").WithHint("retry")

func (k *dedupKeys) isStale(entry keyindex.Entry) bool {
	if entry.Time < 0 {
		entry.Time = k.loadTimes[^entry.Time]
	}
	return entry.Time < k.since
}

func (k *dedupKeys) moveWindow(stream *Stream) {
	if stream.DedupWindow > 0 {
		k.since = max(k.since, now()-stream.DedupWindow.Microseconds())
	}
}

// find returns the slot of a row's key, and whether a live row in the window has that key. A key with a
// NULL has no slot, and equals no other.
func (k *dedupKeys) find(stream *Stream, keys *batch.Batch, row int) (slot keyindex.Slot, keyed, taken bool, err error) {
	if k.spelled, keyed = keys.AppendKey(k.spelled[:0], row); !keyed {
		return slot, false, false, nil
	}
	if slot, err = k.index.Find(k.spelled); err != nil {
		return slot, false, false, err
	}
	entry, found := slot.Entry()
	return slot, true, found && !k.isStale(entry) && !stream.Hidden.Contains(entry.ID), nil
}

// admit gives the next ids to the rows that are not duplicates, and appends their numbers, from first, to kept.
func (k *dedupKeys) admit(stream *Stream, keys *batch.Batch, time, first int64, kept span.Set) (span.Set, error) {
	for row := range keys.Len() {
		slot, keyed, taken, err := k.find(stream, keys, row)
		if err != nil {
			return nil, err
		}
		if taken {
			continue
		}
		if keyed {
			slot.Set(keyindex.Entry{ID: k.end, Time: time})
		}
		k.end, kept = k.end+1, span.Append(kept, span.One(first+int64(row)))
	}
	return kept, nil
}

// canFollow reports whether the keys need no more than the stream's later rows to be in step with it.
func (k *dedupKeys) canFollow(stream *Stream) bool {
	was := k.stream
	if k.end != k.committed || was.Version != stream.Version || was.DedupWindow != stream.DedupWindow || !slices.Equal(was.DedupKey, stream.DedupKey) {
		return false
	}
	untouched := len(was.undone) == len(stream.undone) && (len(was.undone) == 0 || &was.undone[0] == &stream.undone[0])
	return untouched || !k.repeats && len(was.undone.Minus(stream.undone)) == 0
}

func (l *Log) newKeys(ctx context.Context, stream *Stream) (k *dedupKeys, err error) {
	k = &dedupKeys{}
	k.moveWindow(stream)
	if k.end, err = l.endAtTime(ctx, stream, k.since-1); err != nil {
		return nil, err
	}
	k.index = keyindex.New(l.Files.TempDir(), k.isStale)
	return k, nil
}

// readKeys adds the keys of the rows that came after the last that was seen. The caller holds the stream's files.
func (l *Log) readKeys(ctx context.Context, k *dedupKeys, stream *Stream) error {
	columns, _ := schema.Pick(stream.Columns, stream.DedupKey)
	ids := stream.Live(span.Range{From: k.end, To: stream.End})
	k.committed = -1 // until this has succeeded
	err := l.eachBatch(ctx, stream, ids, append(columns, schema.ID, schema.CommitTime), func(rows *batch.Batch) error {
		keys, ids, times := &batch.Batch{Columns: rows.Columns[:len(columns)]}, rows.Columns[len(columns)].Ints, rows.Columns[len(columns)+1].Ints
		for row, id := range ids {
			slot, keyed, taken, err := k.find(stream, keys, row)
			if err != nil {
				return err
			}
			if k.repeats = k.repeats || taken; keyed {
				slot.Set(keyindex.Entry{ID: id, Time: times[row]})
			}
		}
		return nil
	})
	if err == nil {
		k.end, k.committed, k.stream = stream.End, stream.End, stream.Declared()
		k.stream.undone = stream.undone
	}
	return err
}

// updateKeys needs the gate held alone.
func (l *Log) updateKeys(ctx context.Context, id int64) (err error) {
	defer l.Files.Hold()()
	g, stream := l.gate(id), l.Snapshot().streams[id]
	if g.keys == nil || !g.keys.canFollow(stream) {
		g.forgetKeys()
		if g.keys, err = l.newKeys(ctx, stream); err != nil {
			return err
		}
	}
	if err = l.readKeys(ctx, g.keys, stream); err != nil {
		g.forgetKeys()
	}
	return err
}

// prepareDedup, with the gate held alone, brings the keys up to date, and takes the duplicates out of a large
// write. That is too slow for the committer, which would keep every stream waiting.
func (d *Draft) prepareDedup(ctx context.Context, stream *Stream) error {
	if err := d.log.updateKeys(ctx, stream.ID); err != nil {
		return err
	}
	if !d.rows.spilled() {
		return nil
	}
	k, sent := d.gate.keys, d.rows
	k.moveWindow(stream)
	k.loadTimes = append(k.loadTimes, now())
	d.rows, d.sifted = spool{log: d.log, stream: stream}, true
	defer sent.discard()
	for before := int64(0); len(sent.segments) > 0; {
		file := sent.segments[0]
		whole, err := d.sift(ctx, stream, file, before)
		if err != nil {
			return err
		}
		before += file.Rows
		if sent.segments = sent.segments[1:]; whole {
			d.rows.segments = append(d.rows.segments, file)
		} else {
			d.log.Files.Retire(file.Name)
		}
	}
	d.rows.count = k.end - stream.End
	d.duplicates = sent.count - d.rows.count
	return d.rows.publish(ctx)
}

// sift copies the rows of a segment that are not duplicates into the draft, unless that is the whole of it.
func (d *Draft) sift(ctx context.Context, stream *Stream, file *catalog.Segment, before int64) (whole bool, err error) {
	k := d.gate.keys
	source, p := d.rows.asStream(file)
	columns, _ := schema.Pick(stream.Columns, stream.DedupKey)
	var kept span.Set
	var first int64
	err = d.log.eachBatch(ctx, source, span.Set{p.IDs}, columns, func(keys *batch.Batch) (err error) {
		kept, err = k.admit(stream, keys, ^int64(len(k.loadTimes)-1), first, kept)
		first += int64(keys.Len())
		return err
	})
	switch {
	case err != nil:
		return false, err
	case kept.Len() == file.Rows:
		return true, d.rows.publish(ctx)
	}
	d.noteRepeats(before, file.Rows, kept)
	return false, d.log.eachBatch(ctx, source, kept, stream.storedColumns(false), func(rows *batch.Batch) error { return d.rows.write(ctx, rows) })
}

// stageDedup, in the committer, takes the duplicates out of a small write.
func (d *Draft) stageDedup(g *group, stream *Stream) error {
	k, end := d.gate.keys, g.end(stream.ID)
	if d.sifted {
		k.loadTimes[len(k.loadTimes)-1], end = now(), end+d.rows.count
	} else if !slices.Contains(g.keys, k) {
		// Other nodes' small writes are quick to add, since they are in memory.
		if !k.canFollow(stream) || slices.ContainsFunc(stream.piecesWith(span.Union(span.Range{From: k.end, To: stream.End})), isStored) {
			return errStaleKeys
		}
		if err := d.log.readKeys(g.ctx, k, stream); err != nil {
			return err
		}
	}
	if k.end != end {
		return errStaleKeys
	}
	if !slices.Contains(g.keys, k) {
		g.keys = append(g.keys, k)
	}
	if d.sifted || d.rows.count == 0 {
		return nil
	}
	k.moveWindow(stream)
	sent := d.rows.inline
	_, indexes := schema.Pick(stream.Columns, stream.DedupKey)
	kept, err := k.admit(stream, sent.Pick(indexes), now(), 0, nil)
	if err != nil {
		g.keys = slices.DeleteFunc(g.keys, func(other *dedupKeys) bool { return other == k })
		return err
	}
	if kept.Len() == d.rows.count {
		return nil
	}
	d.noteRepeats(0, d.rows.count, kept)
	d.duplicates, d.rows.count, d.rows.inline = d.rows.count-kept.Len(), kept.Len(), nil
	for _, run := range kept {
		d.rows.buffer().AppendRange(sent, int(run.From), int(run.To))
	}
	return nil
}
