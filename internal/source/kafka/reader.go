package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// gatherTime is how long a backlog is read into one commit, since few large ones cost less than many small.
	gatherTime = 500 * time.Millisecond
	// fetchTime is how long such a commit waits for more of the backlog.
	fetchTime = 50 * time.Millisecond
)

// reader turns fetches into parcels. It is for one goroutine.
type reader struct {
	*member
	brake *brake
	// next is the first offset of each partition that is in no parcel yet.
	next offsets
	// backlog has the partitions whose last fetch stopped short of their end.
	backlog  map[int32]bool
	messages messages
}

func newReader(m *member, b *brake) *reader {
	return &reader{member: m, brake: b, next: offsets{}, backlog: map[int32]bool{}, messages: messages{ledger: m.ledger}}
}

func (r *reader) read(ctx context.Context, parcels chan<- *parcel) error {
	defer close(parcels)
	for {
		fetches := r.poll(ctx)
		p, err := r.begin(ctx)
		if err != nil {
			return err
		}
		if err = r.gather(ctx, p, fetches); err == nil && len(p.to) > 0 {
			select {
			case parcels <- p:
				continue
			case <-ctx.Done():
			}
		}
		if p.Discard(); err != nil {
			return err
		}
	}
}

func (r *reader) poll(ctx context.Context) kgo.Fetches {
	r.brake.finish()
	defer r.brake.release()
	return r.client.PollFetches(ctx)
}

// gather adds some fetches to a parcel, and those that follow for as long as there is a backlog.
func (r *reader) gather(ctx context.Context, p *parcel, fetches kgo.Fetches) error {
	clear(r.backlog)
	for began := time.Now(); ; {
		if err := r.add(ctx, p, fetches); err != nil || len(r.backlog) == 0 || time.Since(began) > gatherTime {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, fetchTime)
		fetches = r.poll(brief)
		if cancel(); errors.Is(fetches.Err0(), context.DeadlineExceeded) {
			return nil
		}
	}
}

func (r *reader) add(ctx context.Context, p *parcel, fetches kgo.Fetches) error {
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			if otherTopic(spellID(topic.TopicID), r.topicID) {
				return r.errRecreated()
			}
			for i := range topic.Partitions {
				if err := r.addPartition(ctx, p, &topic.Partitions[i]); err != nil {
					return err
				}
			}
		}
	}
	defer r.records.reclaim(fetches)
	return r.messages.flush(ctx, p)
}

func (r *reader) addPartition(ctx context.Context, p *parcel, fetched *kgo.FetchPartition) error {
	partition, next := fetched.Partition, r.unread(p, fetched.Partition)
	if n := len(fetched.Records); n > 0 && fetched.Records[n-1].Offset >= next {
		for _, record := range fetched.Records {
			if record.Offset >= next && !record.Attrs.IsControl() {
				r.messages.add(record)
			}
		}
		last := fetched.Records[n-1]
		r.advance(p, partition, last.Offset+1)
		p.to[partition] = position{last.Offset + 1, last.LeaderEpoch, r.topicID}
		r.reach(partition, fetched.LastStableOffset)
	}
	if r.backlog[partition] = true; r.next[partition] >= fetched.LastStableOffset {
		delete(r.backlog, partition)
	}
	return r.handle(ctx, p, partition, fetched.Err)
}

// unread returns a partition's first offset that is in no parcel, and that no other node has stored.
func (r *reader) unread(p *parcel, partition int32) int64 {
	if _, begun := p.from[partition]; !begun {
		r.next[partition] = max(r.next[partition], r.offset(partition))
	}
	return r.next[partition]
}

func (r *reader) advance(p *parcel, partition int32, to int64) {
	if _, begun := p.from[partition]; !begun {
		p.from[partition] = r.next[partition]
	}
	r.next[partition] = to
}

// handle returns the errors that must end the run.
func (r *reader) handle(ctx context.Context, p *parcel, partition int32, err error) error {
	if large, is := errors.AsType[*kgo.ErrDecompressTooLarge](err); is {
		return r.skipBatch(ctx, p, large)
	}
	if loss, is := errors.AsType[*kgo.ErrDataLoss](err); is {
		return &rewritten{r.truncation(partition, loss.ConsumedTo, position{loss.ResetTo, noEpoch, r.topicID})}
	}
	switch {
	case errors.Is(err, errBraked):
		return nil
	case errors.Is(err, kerr.OffsetOutOfRange):
		// The next run finds out which end of the partition has moved.
		return fmt.Errorf("topic %s partition %d no longer has offset %d", r.Topic, partition, r.next[partition])
	}
	return r.Explain(err)
}

func (r *reader) skipBatch(ctx context.Context, p *parcel, large *kgo.ErrDecompressTooLarge) error {
	r.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{r.Topic: {large.Partition: {Epoch: large.Epoch, Offset: large.NextOffset}}})
	if r.next[large.Partition] >= large.NextOffset {
		return nil
	}
	r.advance(p, large.Partition, large.NextOffset)
	return r.take(ctx, p, jump{large.Partition, large.Offset, position{large.NextOffset, large.Epoch, r.topicID},
		fmt.Sprintf("the batch of offsets %d to %d is longer than %d MiB once decompressed; none of it is kept",
			large.Offset, large.NextOffset-1, maxBatchBytes>>20)})
}

// rewritten ends a run whose partition has lost messages that were read, and may have others in their place.
type rewritten struct{ jump }

func (e *rewritten) Error() string { return e.cause }
