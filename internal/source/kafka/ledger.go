package kafka

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/source"
)

// position is where a partition is to be read next. Its JSON form is stored.
type position struct {
	Offset int64 `json:"offset"`
	// Epoch is the leader's of the message before, or noEpoch. With it a broker can tell that the log was rewritten.
	Epoch int32 `json:"epoch"`
	// TopicID tells a topic from an earlier one of its name. Brokers before Kafka 2.8 have none.
	TopicID string `json:"topic_id,omitempty"`
}

const noEpoch = -1

// ledger knows how far each partition is stored, and where it ends. It is safe for concurrent use.
type ledger struct {
	*Source
	in *source.Intake

	// moving is held to commit and to reload, so that stored is what the intake compares with.
	moving sync.Mutex

	mu     sync.Mutex
	stored map[int32]position
	ends   map[int32]int64
}

func openLedger(s *Source, in *source.Intake) (*ledger, error) {
	l := &ledger{Source: s, in: in, ends: map[int32]int64{}}
	return l, l.read()
}

func (l *ledger) read() error {
	all, err := source.Positions[position](l.in)
	stored := map[int32]position{}
	for part, at := range all {
		// The positions in a topic that the source read before it was replaced are left for its return.
		topic, number, _ := strings.Cut(part, "/")
		if partition, err := strconv.ParseInt(number, 10, 32); err == nil && topic == l.Topic {
			stored[int32(partition)] = at
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored = stored
	return err
}

// reload learns how far the other nodes of a cluster have come.
func (l *ledger) reload(ctx context.Context) error {
	if l.in.Node() == "" {
		return nil
	}
	l.moving.Lock()
	defer l.moving.Unlock()
	if err := l.in.Reload(ctx); err != nil {
		return err
	}
	return l.read()
}

func (l *ledger) offset(partition int32) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stored[partition].Offset
}

func (l *ledger) positions() map[int32]position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.stored)
}

// reach notes the first offset of a partition that cannot be read yet.
func (l *ledger) reach(partition int32, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ends[partition] = max(l.ends[partition], end)
}

func (l *ledger) lag() (offsets int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for partition, end := range l.ends {
		offsets += max(end-l.stored[partition].Offset, 0)
	}
	return offsets
}

// parcel is one commit in the making.
type parcel struct {
	*source.Delivery
	// from has the offsets at which its messages begin, which must be the stored ones when it commits.
	from offsets
	to   map[int32]position
}

func (l *ledger) begin(ctx context.Context) (*parcel, error) {
	delivery, err := l.in.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return &parcel{delivery, offsets{}, map[int32]position{}}, nil
}

func (l *ledger) commit(ctx context.Context, p *parcel) error {
	defer p.Discard()
	l.moving.Lock()
	defer l.moving.Unlock()
	for partition, from := range p.from {
		if from != l.offset(partition) {
			return eventlog.ErrMoved
		}
	}
	var moves []source.Move
	for partition, at := range p.to {
		moves = append(moves, source.MoveTo(fmt.Sprintf("%s/%d", l.Topic, partition), at))
	}
	if err := p.Commit(ctx, moves...); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.Copy(l.stored, p.to)
	return nil
}

func (l *ledger) origin(partition int32, offset int64) string {
	return fmt.Sprintf("topic %s partition %d offset %d", l.Topic, partition, offset)
}

// jump is a move past offsets that cannot be read.
type jump struct {
	partition int32
	from      int64
	to        position
	// cause is empty if nothing is missed.
	cause string
}

// take adds a jump to a parcel, with a reject that tells of it.
func (l *ledger) take(ctx context.Context, p *parcel, j jump) error {
	if p.to[j.partition] = j.to; j.cause == "" {
		return nil
	}
	return p.Add(ctx, decode.Block{Rejects: []decode.Reject{{Cause: j.cause, Origin: l.origin(j.partition, j.from)}}})
}
