package alert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
)

// noticesPerRecord keeps the transaction of a burst short, since writes wait for it.
const noticesPerRecord = 128

// step is one transaction of an alert: its transitions, its notifications and its position.
type step struct {
	*alert
	ctx    context.Context
	now    time.Time
	change catalog.Change
	err    error

	touched  map[*incident]bool
	finished []*incident
	notices  []notice
	// returnIDs is set once the step has taken the ids, and so stores the last.
	returnIDs func()
	dropping  bool
}

// update runs a step, which changes the alert in memory, and stores it. If either fails, the next step starts from the catalog.
func (a *alert) update(ctx context.Context, run func(*step) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dropped {
		return nil
	}
	if a.stale {
		if err := a.load(ctx); err != nil {
			return err
		}
	}
	s, before := &step{alert: a, ctx: ctx, now: time.Now().UTC().Truncate(time.Microsecond), touched: map[*incident]bool{}}, a.progress
	err := run(s)
	if err == nil {
		err = s.store(context.WithoutCancel(s.ctx), before)
	}
	if s.returnIDs != nil {
		s.returnIDs()
	}
	if a.stale = err != nil; err == nil {
		a.declared.Store(a.definition)
		a.dropped = s.dropping
	}
	return err
}

func (s *step) store(ctx context.Context, before progress) error {
	for i := range s.touched {
		if s.incidents[i.Identity] == i {
			put(s, kindOpen, s.numbered(i.ID), i)
		} else {
			s.drop(catalog.OneRecord(kindOpen, s.numbered(i.ID)))
		}
	}
	s.archive()
	for notices := range slices.Chunk(s.notices, noticesPerRecord) {
		put(s, kindOutbox, s.numbered(notices[len(notices)-1].Number), notices)
	}
	if s.progress != before {
		put(s, kindProgress, s.id, s.progress)
	}
	if s.returnIDs != nil {
		put(s, kindLastID, "", s.manager.lastID.Load())
	}
	if s.err != nil || len(s.change.Records)+len(s.change.DropRecords) == 0 {
		return s.err
	}
	err := s.manager.catalog.Apply(ctx, &s.change)
	if len(s.notices) > 0 {
		select {
		case s.queued <- struct{}{}:
		default:
		}
	}
	return err
}

// archive adds what is over to the history, and prunes that.
func (s *step) archive() {
	if len(s.finished) == 0 {
		return
	}
	pruned := max(s.progress.Finished+int64(len(s.finished))-s.manager.tuning.History, 0)
	for _, i := range s.finished {
		if s.progress.Finished++; s.progress.Finished > pruned {
			put(s, kindHistory, s.numbered(s.progress.Finished), i)
		}
	}
	s.drop(s.records(kindHistory).Through(s.numbered(pruned)))
}

func put[T any](s *step, kind, key string, value T) {
	encoded, err := encode(value)
	s.change.Records, s.err = append(s.change.Records, catalog.Record{Kind: kind, Key: key, Value: encoded}), cmp.Or(s.err, err)
}

// encode leaves <, > and & as they are, so that a row reads the same before and after it is stored.
func encode[T any](value T) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes()), err
}

func (s *step) drop(records catalog.RecordRange) {
	s.change.DropRecords = append(s.change.DropRecords, records)
}

// takeIDs keeps other nodes from giving out ids until the step is over.
func (s *step) takeIDs() {
	if s.returnIDs != nil || s.err != nil {
		return
	}
	ctx, unlock, err := s.manager.numbering.Lock(s.ctx)
	if s.err = err; err == nil {
		s.ctx, s.returnIDs = ctx, unlock
	}
	if err == nil && s.manager.node != nil {
		s.err = s.manager.readLastID(ctx)
	}
}

func (s *step) newID() int64 {
	if s.manager.node != nil {
		s.takeIDs()
	}
	s.progress.LastID = s.manager.lastID.Add(1)
	return s.progress.LastID
}

func (s *step) notify(n notice) {
	if s.definition.notifies() {
		s.progress.Notices++
		n.Number = s.progress.Notices
		s.notices = append(s.notices, n)
	}
}
