package model

import "context"

// Expiry keeps what the rows that a stream is about to lose have taught its models.
type Expiry struct {
	*Manager
	streamID int64
	learned  map[*model]*state
}

// Expiry begins one.
func (m *Manager) Expiry(streamID int64) *Expiry { return &Expiry{m, streamID, map[*model]*state{}} }

// Learn works out each model as of the rows before an id. It needs no lock, and leaves little for Store to learn under them.
func (e *Expiry) Learn(ctx context.Context, end int64) error {
	defer e.log.Files.Hold()()
	stream := e.log.Snapshot().Stream(e.streamID)
	if stream == nil || end <= stream.Expired {
		return nil
	}
	expiring, earlier := *stream, e.learned
	expiring.End, e.learned = end, map[*model]*state{}
	for _, each := range e.list() {
		if each.streamID != e.streamID {
			continue
		}
		from := earlier[each]
		if from != nil && !each.agrees(from.mark, &expiring) {
			from = nil
		}
		s, err := each.finish(ctx, &expiring, from)
		if err != nil {
			return err
		}
		e.learned[each] = s
	}
	return nil
}

// Store makes those the models' bases. No row may be hidden or restored from then until the rows have expired.
func (e *Expiry) Store(ctx context.Context, end int64) error {
	for _, v := range e.runner.Objects().Models() {
		if v.Broken != nil {
			return v.Broken
		}
	}
	if err := e.Learn(ctx, end); err != nil {
		return err
	}
	for each, s := range e.learned {
		if err := each.store(ctx, s, true); err != nil {
			return err
		}
	}
	return nil
}
