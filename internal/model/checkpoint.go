package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/room"
)

// The kinds of record; docs/storage.md describes them. Every key begins with its model's ID.
const kindCheckpoint, kindPiece = "model.checkpoint", "model.piece"

// pieceBytes keeps each transaction short, since writes wait for the catalog too.
const pieceBytes = 128 << 10

// checkpoint is the record of a stored state. It comes before its pieces, so that none is ever unaccounted for.
type checkpoint struct {
	Version int `json:"version"`
	mark
	// Base says that its rows are expiring, so that it cannot be learned again.
	Base bool `json:"base,omitempty"`
	// Pieces is 0 until all are stored.
	Pieces   int    `json:"pieces"`
	Checksum string `json:"checksum"`
}

func (m *model) keyOf(c checkpoint) string {
	return fmt.Sprintf("%s/%016x/%s/%t", m.ID, c.End, c.Mask, c.Base)
}

func (m *model) pieceKey(c checkpoint, piece int) string {
	return fmt.Sprintf("%s/%06d", m.keyOf(c), piece)
}

func checksumOf(encoded []byte) string { return fmt.Sprintf("%016x", xxh3.Hash(encoded)) }

// checkpoints lists them by their ends.
func (m *model) checkpoints(ctx context.Context) (all []checkpoint, err error) {
	for record, err := range catalog.Records(ctx, m.log.Catalog, catalog.RecordsWithPrefix(kindCheckpoint, m.ID)) {
		if err != nil {
			return nil, err
		}
		var c checkpoint
		if err := json.Unmarshal(record.Value, &c); err != nil {
			return nil, fault.New(fault.Damaged, "the catalog's record %s %s cannot be read: %v", record.Kind, record.Key, err)
		}
		all = append(all, c)
	}
	return all, nil
}

var errOutdated = errors.New("the model or its rows changed while it was being stored")

// store checks in each transaction that the state still agrees with the stream, so nothing that was purged comes back.
func (m *model) store(ctx context.Context, s *state, base bool) error {
	encoded, err := s.Encode()
	if err != nil {
		return err
	}
	put := func(kind, key string, value []byte) error {
		return m.transact(ctx, func() (*catalog.Change, error) {
			if stream := m.log.Snapshot().Stream(m.streamID); m.gone.Load() || stream == nil || !m.agrees(s.mark, stream) {
				return nil, errOutdated
			}
			return &catalog.Change{Records: []catalog.Record{{Kind: kind, Key: key, Value: value}}}, nil
		})
	}
	c := checkpoint{Version: learn.Version, mark: s.mark, Base: base, Checksum: checksumOf(encoded)}
	putRecord := func() error {
		record, err := json.Marshal(c)
		return cmp.Or(err, put(kindCheckpoint, m.keyOf(c), record))
	}
	for err = putRecord(); err == nil && len(encoded) > 0; c.Pieces++ {
		size := min(len(encoded), pieceBytes)
		for size < len(encoded) && !utf8.RuneStart(encoded[size]) {
			size++
		}
		piece, _ := json.Marshal(string(encoded[:size])) // text always encodes
		encoded, err = encoded[size:], put(kindPiece, m.pieceKey(c, c.Pieces), piece)
	}
	if err != nil {
		return err
	}
	return putRecord()
}

// load returns nil for a checkpoint that is damaged, or has just been dropped.
func (m *model) load(ctx context.Context, c checkpoint) (*state, error) {
	var encoded []byte
	for number := range c.Pieces {
		records, err := m.log.Catalog.FindRecords(ctx, catalog.OneRecord(kindPiece, m.pieceKey(c, number)), 1)
		var piece string
		if len(records) == 0 || json.Unmarshal(records[0].Value, &piece) != nil {
			return nil, err
		}
		encoded = append(encoded, piece...)
	}
	if checksumOf(encoded) != c.Checksum {
		return nil, nil
	}
	learned, err := learn.Decode(&m.Settings, encoded)
	return &state{learned, c.mark}, err
}

func (m *model) isUsable(c checkpoint, stream *eventlog.Stream) bool {
	return c.Version == learn.Version && c.Pieces > 0 && m.agrees(c.mark, stream)
}

// restore returns the furthest checkpoint that agrees with a stream, unless a state, which may be nil, is nearly as far.
func (m *model) restore(ctx context.Context, claim *room.Claim, stream *eventlog.Stream, known *state) (*state, error) {
	all, err := m.checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range slices.Backward(all) {
		if known != nil && c.End-known.End <= m.tuning.CheckpointRows || !m.isUsable(c, stream) {
			continue
		}
		if err := claim.Await(ctx, codingCopies*int64(c.Pieces-1)*pieceBytes); err != nil {
			return nil, err
		}
		if s, err := m.load(ctx, c); s != nil || err != nil {
			return s, err
		}
	}
	switch now := m.stream(); {
	case known != nil:
		return known, nil
	case stream.Expired <= m.From:
		return &state{learn.New(&m.Settings), m.markOf(stream, min(m.From, stream.End))}, nil
	case now == nil || now.Expired != stream.Expired || m.gone.Load():
		return nil, fault.New(fault.Busy, "it changed while it was being read").WithHint("retry")
	default:
		return nil, fault.New(fault.Damaged, "the checkpoint of what it learned from the expired rows of %s cannot be read", stream.Name).
			WithHint("drop it and create it again, to learn from the rows that remain")
	}
}

var errNothingToDrop = errors.New("no checkpoint is due")

// drop removes the checkpoints that a function picks, given the stream as it is at that very moment.
func (m *model) drop(ctx context.Context, pick func(all []checkpoint, stream *eventlog.Stream) []checkpoint) error {
	all, err := m.checkpoints(ctx)
	if err != nil {
		return err
	}
	decide := func() (*catalog.Change, error) {
		change := &catalog.Change{}
		if stream := m.log.Snapshot().Stream(m.streamID); stream != nil {
			for _, c := range pick(all, stream) {
				change.DropRecords = append(change.DropRecords, catalog.OneRecord(kindCheckpoint, m.keyOf(c)), catalog.RecordsWithPrefix(kindPiece, m.keyOf(c)))
			}
		}
		if len(change.DropRecords) == 0 {
			return nil, errNothingToDrop
		}
		return change, nil
	}
	if _, err = decide(); err == nil {
		err = m.transact(ctx, decide)
	}
	if errors.Is(err, errNothingToDrop) {
		return nil
	}
	return err
}

// dropOutdated drops those that have learned a row that is now withdrawn, or lack one that is back or has expired.
func (m *model) dropOutdated(ctx context.Context) error {
	return m.drop(ctx, func(all []checkpoint, stream *eventlog.Stream) []checkpoint {
		return slices.DeleteFunc(slices.Clone(all), func(c checkpoint) bool { return m.agrees(c.mark, stream) })
	})
}

// thin keeps fewer the further back they are, so that a revert learns again at most about four times the rows since.
// It also drops what a crash left unfinished, so only the duty may call it.
func (m *model) thin(ctx context.Context) error {
	return m.drop(ctx, func(all []checkpoint, stream *eventlog.Stream) (due []checkpoint) {
		var usable []checkpoint
		for _, c := range all {
			if m.isUsable(c, stream) && !c.Base {
				usable = append(usable, c)
			} else if !c.Base || !m.agrees(c.mark, stream) {
				due = append(due, c)
			}
		}
		for i, later := len(usable)-2, len(usable)-1; i >= 0; i-- {
			earlier := stream.Expired
			if i > 0 {
				earlier = usable[i-1].End
			}
			if usable[later].End-earlier <= 3*(stream.End-usable[later].End)+m.tuning.CheckpointRows {
				due = append(due, usable[i])
			} else {
				later = i
			}
		}
		return due
	})
}
