package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/kafkaconn"
	"github.com/freshetdb/freshet/internal/source"
)

const (
	// farewellTime bounds how long brokers that do not answer can hold up a pause or a shutdown.
	farewellTime = time.Second
	// sessionTime is the silence after which a node's partitions go to the others. It is the least that brokers allow by default.
	sessionTime = 6 * time.Second
)

// member is one run's place in the group.
type member struct {
	*ledger
	group, instance string
	topicID         string
	client          *kgo.Client
	disconnect      context.CancelFunc
	records         *pool
	// unwell is set while the brokers fail to answer the watch.
	unwell atomic.Bool

	groupMu sync.Mutex
	// reported has the member's partitions, each with the offset that the group was last told, or -1. It is nil
	// until the member has joined, and during a rebalance.
	reported offsets
}

func newMember(s *Source, l *ledger) *member {
	d := l.in.Definition
	return &member{ledger: l, group: cmp.Or(s.group, defaultGroup(d)), instance: instanceOf(l.in), records: newPool()}
}

// instanceOf outlasts a restart, so that the process before can be put out of the group.
func instanceOf(in *source.Intake) string {
	return strings.TrimSuffix("freshet-"+in.Definition.ID+"-"+oddInGroup.ReplaceAllString(in.Node(), "_"), "-")
}

// prepare does what must come before joining, with a client that is in no group.
func (m *member) prepare(ctx context.Context) error {
	client, err := m.Client(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	topic, err := m.Describe(ctx, client)
	if err != nil {
		return err
	}
	m.topicID = spellID(topic.ID)
	for err = m.settle(ctx, client, m.topicID); errors.Is(err, eventlog.ErrMoved) && m.in.Node() != ""; { // another node has done it
		if err = m.reload(ctx); err == nil {
			err = m.settle(ctx, client, m.topicID)
		}
	}
	if err != nil {
		return err
	}
	if err := m.measure(ctx, client); err != nil {
		return err
	}
	m.in.MeasureLag(m.lag)
	// A process that was killed is still a member, and to take its place would bring back its share, however old.
	ctx, cancel := context.WithTimeout(ctx, kafkaconn.Patience)
	defer cancel()
	m.resign(ctx, client)
	return nil
}

// resign ignores failure, since a member that is not heard from is dropped anyway.
func (m *member) resign(ctx context.Context, client *kgo.Client) {
	_, _ = kadm.NewClient(client).LeaveGroup(ctx, kadm.LeaveGroup(m.group).InstanceIDs(m.instance))
}

func (m *member) join(ctx context.Context, fetching []kgo.Opt) (err error) {
	// The client outlives the run, to say goodbye.
	ctx, m.disconnect = context.WithCancel(context.WithoutCancel(ctx))
	if m.in.Node() != "" {
		fetching = append(fetching, kgo.SessionTimeout(sessionTime), kgo.HeartbeatInterval(sessionTime/6))
	}
	m.client, err = m.Client(ctx, append(fetching,
		kgo.ConsumeTopics(m.Topic), kgo.ConsumerGroup(m.group), kgo.InstanceID(m.instance),
		kgo.Balancers(kgo.RangeBalancer()), kgo.DisableAutoCommit(), kgo.WithPools(m.records),
		kgo.AdjustFetchOffsetsFn(m.resume), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.revoked),
		// A transaction's marker is all that shows the way past its aborted messages.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
	)...)
	if err != nil {
		m.disconnect()
	}
	return err
}

func (m *member) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTime)
	defer cancel()
	context.AfterFunc(ctx, m.disconnect)
	m.report(ctx)
	_ = m.client.LeaveGroupContext(ctx) // this only stops the heartbeats of a member with an instance id
	m.resign(ctx, m.client)
	m.disconnect()
	m.client.Close()
}

// resume puts the stored positions in place of the group's. They may be behind what the reader has gathered, but
// never ahead, and the reader drops what it has seen. So a rebalance need not wait for a commit.
func (m *member) resume(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	_ = m.reload(ctx) // at worst the first commit finds them moved
	stored := m.positions()
	for partition := range assigned[m.Topic] {
		from := kgo.NoResetOffset().At(0)
		if at, known := stored[partition]; known {
			from = from.At(at.Offset).WithEpoch(at.Epoch)
		}
		assigned[m.Topic][partition] = from
	}
	return assigned, nil
}

// rewind goes back to the stored positions, when the parcels that were read past them are gone. It stays in the group,
// since to leave would hand over partitions again, and so overtake the others' parcels.
func (m *member) rewind(ctx context.Context, read offsets) error {
	if err := m.reload(ctx); err != nil {
		return err
	}
	stored, to := m.positions(), map[int32]kgo.EpochOffset{}
	for partition := range read {
		at := cmp.Or(stored[partition], position{Epoch: noEpoch})
		to[partition] = kgo.EpochOffset{Epoch: at.Epoch, Offset: at.Offset}
	}
	m.groupMu.Lock() // so that no revoke ends meanwhile
	defer m.groupMu.Unlock()
	m.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{m.Topic: to})
	return nil
}

func (m *member) assigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	m.groupMu.Lock()
	defer m.groupMu.Unlock()
	m.reported = offsets{}
	for _, partition := range partitions[m.Topic] {
		m.reported[partition] = -1
	}
}

// revoked need not ask which partitions: the range balancer takes all of them away at each rebalance.
func (m *member) revoked(context.Context, *kgo.Client, map[string][]int32) {
	m.groupMu.Lock()
	defer m.groupMu.Unlock()
	m.reported = nil
}

func (m *member) share() offsets {
	m.groupMu.Lock()
	defer m.groupMu.Unlock()
	return maps.Clone(m.reported)
}

// report tells the group the positions that it has not heard. What fails is told the next time.
func (m *member) report(ctx context.Context) {
	stored, news := m.positions(), map[int32]kgo.EpochOffset{}
	for partition, told := range m.share() {
		if at := stored[partition]; at.Offset != told {
			news[partition] = kgo.EpochOffset{Epoch: noEpoch, Offset: at.Offset}
		}
	}
	if len(news) == 0 {
		return
	}
	m.client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{m.Topic: news},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
			if err == nil {
				m.noteReported(news, response)
			}
		})
}

func (m *member) noteReported(news map[int32]kgo.EpochOffset, response *kmsg.OffsetCommitResponse) {
	m.groupMu.Lock()
	defer m.groupMu.Unlock()
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if _, ours := m.reported[answer.Partition]; ours && answer.ErrorCode == 0 {
				m.reported[answer.Partition] = news[answer.Partition].Offset
			}
		}
	}
}

// consume stores messages until something fails, other than that another node has stored the same.
func (m *member) consume(ctx, committing context.Context, brake *brake) error {
	for {
		r, parcels := newReader(m, brake), make(chan *parcel)
		tasks, running := errgroup.WithContext(ctx)
		tasks.Go(func() error { return r.read(running, parcels) })
		tasks.Go(func() error { return m.commitEach(committing, parcels) })
		err := tasks.Wait()
		if !errors.Is(err, eventlog.ErrMoved) || m.in.Node() == "" {
			return err
		}
		// The reader may have stopped amid fetches of partitions that it had yet to note.
		maps.Copy(r.next, m.share())
		if err := m.rewind(ctx, r.next); err != nil {
			return err
		}
	}
}

// commitEach commits one parcel while the reader fills the next.
func (m *member) commitEach(ctx context.Context, parcels <-chan *parcel) error {
	for p := range parcels {
		if err := m.commit(ctx, p); err != nil {
			return err
		}
		if !m.unwell.Load() {
			m.in.Working()
		}
	}
	return nil
}
