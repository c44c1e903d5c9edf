package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshetdb/freshet/internal/kafkaconn"
	"github.com/freshetdb/freshet/internal/retry"
)

const watchEvery = time.Second

// watch keeps the lag, the state and the group's offsets current. It asks questions of its own, because the
// client retries a failing fetch in silence.
func (m *member) watch(ctx context.Context) error {
	partitions := 0
	for retry.Sleep(ctx, watchEvery) {
		topic, err := m.Describe(ctx, m.client)
		if err == nil && otherTopic(spellID(topic.ID), m.topicID) {
			return m.errRecreated()
		}
		if err == nil {
			err = cmp.Or(m.reload(ctx), m.measure(ctx, m.client))
		}
		if ctx.Err() != nil {
			break
		}
		m.show(err)
		if len(topic.Partitions) > partitions {
			partitions = len(topic.Partitions)
			m.client.ForceMetadataRefresh()
		}
		reporting, cancel := context.WithTimeout(ctx, kafkaconn.Patience)
		m.report(reporting)
		cancel()
	}
	return ctx.Err()
}

// errRecreated ends a run. The next one says what that means for each partition.
func (m *member) errRecreated() error {
	return fmt.Errorf("topic %s was deleted and created again", m.Topic)
}

func (m *member) measure(ctx context.Context, client *kgo.Client) error {
	ends, err := m.list(ctx, client, latest)
	for partition, end := range ends {
		m.reach(partition, end)
	}
	return err
}

// show clears an earlier run's error only when there is nothing to read, or else one that strikes at each
// message would come and go. A commit clears it too.
func (m *member) show(err error) {
	wasUnwell := m.unwell.Swap(err != nil)
	if err != nil {
		m.in.Trouble(err)
	} else if wasUnwell || m.share() != nil && m.lag() == 0 {
		m.in.Working()
	}
}
