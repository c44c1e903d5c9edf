package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// The kinds of record; docs/storage.md describes them. Every key begins with its alert's id, but that of kindLastID.
const (
	kindDefinition = "alert"
	kindProgress   = "alert.progress"
	kindSeen       = "alert.seen"
	kindOpen       = "alert.open"
	kindHistory    = "alert.history"
	kindOutbox     = "alert.outbox"
	kindDelivered  = "alert.delivered"
	kindLastID     = "alert.last_id"
)

var ownKinds = []string{kindDefinition, kindProgress, kindSeen, kindOpen, kindHistory, kindOutbox, kindDelivered}

// progress is how far an alert has come.
type progress struct {
	// ByCommit says that the alert has announced the changes up to Commit, and keeps no digests.
	ByCommit bool  `json:"by_commit,omitempty"`
	Commit   int64 `json:"commit,omitempty"`
	// Digested is the result's columns, as JSON, when whole rows were last digested.
	Digested string `json:"digested,omitempty"`
	// LastID is the greatest id that it has given out.
	LastID int64 `json:"last_id,omitempty"`
	// Finished and Notices count all that it has put in its history and its outbox.
	Finished int64   `json:"finished,omitempty"`
	Notices  int64   `json:"notices,omitempty"`
	Failure  failure `json:"failure,omitzero"`
}

// failure is a spell in which an alert's query fails.
type failure struct {
	ID    int64     `json:"id"`
	Since time.Time `json:"since"`
	Cause string    `json:"cause"`
}

func (a *alert) records(kind string) catalog.RecordRange {
	return catalog.RecordsWithPrefix(kind, a.id)
}

// numbered is a key that sorts by its number.
func (a *alert) numbered(n int64) string { return fmt.Sprintf("%s/%016x", a.id, n) }

func decode[T any](record catalog.Record) (value T, err error) {
	if err := json.Unmarshal(record.Value, &value); err != nil {
		return value, fault.New(fault.Damaged, "the catalog's record %s %s cannot be read: %v", record.Kind, record.Key, err)
	}
	return value, nil
}

func each[T any](ctx context.Context, c catalog.Catalog, within catalog.RecordRange, use func(key string, value T)) error {
	for record, err := range catalog.Records(ctx, c, within) {
		if err != nil {
			return err
		}
		value, err := decode[T](record)
		if err != nil {
			return err
		}
		use(record.Key, value)
	}
	return nil
}

// load replaces what steps change in memory with what the catalog has.
func (a *alert) load(ctx context.Context) error {
	a.seen = map[string]int{}
	err := errors.Join(
		a.loadIncidents(ctx),
		each(ctx, a.manager.catalog, a.records(kindSeen), func(key string, n int) { a.seen[strings.TrimPrefix(key, a.id+"/")] = n }),
	)
	a.stale = err != nil
	return err
}

func (a *alert) loadIncidents(ctx context.Context) error {
	a.progress, a.incidents, a.definition = progress{}, map[string]*incident{}, a.defined()
	c := a.manager.catalog
	defer a.planHolds()
	return errors.Join(
		each(ctx, c, a.records(kindDefinition), func(_ string, d *definition) { a.definition = d }),
		each(ctx, c, a.records(kindProgress), func(_ string, p progress) { a.progress = p }),
		each(ctx, c, a.records(kindOpen), func(_ string, i *incident) { a.incidents[i.Identity] = i }),
	)
}

func (m *Manager) readLastID(ctx context.Context) error {
	return each(ctx, m.catalog, catalog.OneRecord(kindLastID, ""), func(_ string, id int64) { m.lastID.Store(max(id, m.lastID.Load())) })
}

func (a *alert) planHolds() {
	a.due = time.Time{}
	for _, i := range a.incidents {
		if i.state() == pending {
			a.expect(i)
		}
	}
}
