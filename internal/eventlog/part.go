package eventlog

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

const partKind = "topology"

// Share says which rows of a stream one process of a topology takes: those whose Key hashes into range Index of Count.
type Share struct {
	Topology string `json:"topology"`
	Stream   int64  `json:"stream"`
	Key      string `json:"key,omitempty"`
	Index    int    `json:"index"`
	Count    int    `json:"count"`
}

// Part is the catalog's record of a share.
//
// Its state and its output are what its live batches made of the live rows before Position. Within an Epoch the
// position only rises, so the two together name one state. A change to those rows begins the next epoch; see rewind.go.
type Part struct {
	Share
	// ID marks its rows in the streams of batches and of state.
	ID       int64 `json:"id"`
	Epoch    int64 `json:"epoch"`
	Position int64 `json:"position"`
}

// family begins the keys of the records of all shares of one stream by one topology.
func (s Share) family() string {
	return fmt.Sprintf("%s/%d/", url.PathEscape(schema.NameKey(s.Topology)), s.Stream)
}

func (s Share) recordKey() string { return fmt.Sprint(s.family(), s.Index) }

func (s Share) spell() string {
	if s.Count == 1 {
		return "whole"
	}
	return fmt.Sprintf("in %d parts by %s", s.Count, s.Key)
}

func (p Part) record() catalog.Record {
	value, _ := json.Marshal(p) // text and numbers always encode
	return catalog.Record{Kind: partKind, Key: p.recordKey(), Value: value}
}

func (l *Log) findParts(ctx context.Context, within catalog.RecordRange) (parts []Part, err error) {
	for record, err := range catalog.Records(ctx, l.Catalog, within) {
		var p Part
		if err == nil {
			err = json.Unmarshal(record.Value, &p)
		}
		if err != nil {
			return nil, fmt.Errorf("read the positions of topologies: %w", err)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// Parts lists the parts of every topology.
func (l *Log) Parts(ctx context.Context) ([]Part, error) {
	return l.findParts(ctx, catalog.RecordsWithPrefix(partKind, ""))
}

// ErrRewound refuses a part whose state is no longer the stored one.
var ErrRewound = fault.New(fault.Conflict, "the topology's input was reverted or deleted from, or another process has moved its position").
	WithHint("resume it from its stored state")

// currentPart returns the stored record of a part, unless that is of another epoch.
func (l *Log) currentPart(ctx context.Context, p Part) (Part, error) {
	stored, err := l.findParts(ctx, catalog.OneRecord(partKind, p.recordKey()))
	switch {
	case err != nil:
		return Part{}, err
	case len(stored) == 0 || stored[0].ID != p.ID || stored[0].Share != p.Share:
		return Part{}, fault.New(fault.NotFound, "topology %.255q has been forgotten", p.Topology)
	case stored[0].Epoch != p.Epoch:
		return Part{}, ErrRewound
	}
	return stored[0], nil
}

// OpenPart returns a share's record, which it makes if there is none. Snapshots from now on hold all that the record stands for.
func (l *Log) OpenPart(ctx context.Context, share Share) (part Part, err error) {
	err = l.propose(ctx, func(g *group) error {
		if slices.ContainsFunc(g.change.Records, func(r catalog.Record) bool {
			return r.Kind == partKind && strings.HasPrefix(r.Key, share.family())
		}) {
			return fault.New(fault.Busy, "topology %s is being changed", share.Topology).WithHint("retry")
		}
		family, err := l.findParts(g.ctx, catalog.RecordsWithPrefix(partKind, share.family()))
		if err != nil {
			return err
		}
		for _, part = range family {
			if part.Count != share.Count || schema.NameKey(part.Key) != schema.NameKey(share.Key) {
				return fault.New(fault.Invalid, "topology %s reads its stream %s, not %s", share.Topology, part.spell(), share.spell()).
					WithHint("its state belongs to those parts; to start over, revert its commits and use another name")
			}
			if part.Index == share.Index {
				return nil
			}
		}
		part = Part{Share: share, ID: rand.Int64()}
		g.swap([]catalog.Record{part.record()})
		return nil
	})
	return part, err
}

// EachState visits the keys of a part's state, and their values in JSON. Both are valid during the call.
func (l *Log) EachState(ctx context.Context, p Part, use func(key, value []byte) error) error {
	defer l.Files.Hold()()
	state := l.Snapshot().Stream(StateID)
	query := fmt.Sprintf(`SELECT "key", arg_max_null("value", _id) AS latest FROM scanned WHERE part = %d GROUP BY 1 HAVING latest IS NOT NULL`, p.ID)
	var key, value []byte
	return l.eachRow(ctx, state, state.Live(state.IDs()), query, func(row duck.Row) error {
		key, value = row.Value(0).AppendText(key[:0]), row.Value(1).AppendJSON(value[:0])
		return use(key, value)
	})
}

// Forget erases the positions and the state of a topology, and returns how many parts it had. What it wrote stays.
func (l *Log) Forget(ctx context.Context, topology string) (count int, err error) {
	err = l.HoldTopologies(ctx, func(ctx context.Context) error {
		parts, err := l.Parts(ctx)
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts, func(p Part) bool { return schema.NameKey(p.Topology) != schema.NameKey(topology) })
		count = len(parts)
		return l.forget(ctx, parts)
	})
	return count, err
}

// forget is for parts that cannot commit. Their batches stay listed, so that their commits can still be reverted whole.
func (l *Log) forget(ctx context.Context, parts []Part) error {
	for _, p := range parts {
		state := map[int64]string{StateID: fmt.Sprintf("SELECT _id FROM scanned WHERE part = %d", p.ID)}
		if err := l.eraseOfPart(ctx, state, catalog.OneRecord(partKind, p.recordKey())); err != nil {
			return err
		}
	}
	return nil
}

// eraseOfPart purges, by stream, the rows whose ids a query gives.
func (l *Log) eraseOfPart(ctx context.Context, queries map[int64]string, records ...catalog.RecordRange) error {
	defer l.Files.Hold()()
	snapshot, found := l.Snapshot(), map[int64]span.Set{}
	for id, query := range queries {
		stream := snapshot.Stream(id)
		err := l.eachRow(ctx, stream, stream.kept(stream.IDs()), query+" ORDER BY 1", func(row duck.Row) error {
			found[id] = span.Append(found[id], span.One(row.Value(0).Int()))
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(found)+len(records) == 0 {
		return nil
	}
	return l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		for id, ids := range found {
			next.edit(id).purge(ids, nil, change)
		}
		change.DropRecords = records
		return nil
	})
}

// expireParts forgets the parts whose stream is gone for good, and what the others can no longer go back to.
func (l *Log) expireParts(ctx context.Context) error {
	snapshot := l.Snapshot()
	parts, err := l.Parts(ctx)
	for i := 0; i < len(parts) && err == nil; i++ {
		switch input := snapshot.streams[parts[i].Stream]; {
		case input == nil:
		case input.droppedAt != 0 && input.droppedAt <= now()-keepDropped.Microseconds():
			err = l.forget(ctx, parts[i:i+1])
		case input.Expired > 0:
			err = l.expireState(ctx, parts[i], input.Expired)
		}
	}
	return err
}

// expireState keeps one value of each key from the batches that began at expired rows. The last such batch
// stays listed, so that a rewind to it or before is refused.
func (l *Log) expireState(ctx context.Context, p Part, expired int64) error {
	defer l.Files.Hold()()
	snapshot := l.Snapshot()
	batches, state := snapshot.Stream(BatchesID), snapshot.Stream(StateID)
	query := fmt.Sprintf(`SELECT CASE WHEN min(_commit) < max(_commit) THEN max(_commit) END FROM scanned WHERE part = %d AND "from" < %d`, p.ID, expired)
	last, err := l.number(ctx, batches, batches.Live(batches.IDs()), query)
	if err != nil || last == 0 {
		return err
	}
	var loans duck.Loans
	defer loans.Close()
	live := loans.Contains(state.Live(state.IDs()), "_id")
	return l.eraseOfPart(ctx, map[int64]string{
		BatchesID: fmt.Sprintf("SELECT _id FROM scanned WHERE part = %d AND _commit < %d", p.ID, last),
		StateID: fmt.Sprintf(`SELECT _id FROM (SELECT _id, "key", "value", %s AS live FROM scanned WHERE part = %d AND _commit <= %d)
			QUALIFY NOT live OR "value" IS NULL OR _id < max(_id) FILTER (live) OVER (PARTITION BY "key")`, live, p.ID, last),
	})
}
