package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (b *bench) measureFailover(on backing) error {
	var lease, partitions []float64
	for range b.runs {
		l, p, err := b.failOver(on)
		if err != nil {
			return err
		}
		lease, partitions = append(lease, l), append(partitions, p)
	}
	b.note("cluster of 3: from a SIGKILL until another node has the lease", fmt.Sprintf("%.1f s", median(lease)))
	b.note("cluster of 3: from a SIGKILL until its Kafka partitions are stored again", fmt.Sprintf("%.1f s", median(partitions)))
	return nil
}

// failOver kills the node that has the upkeep, and returns seconds.
func (b *bench) failOver(on backing) (lease, partitions float64, err error) {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(mostNodes, kafkaTopic))
	if err != nil {
		return 0, 0, err
	}
	defer brokers.Close()
	cluster, err := b.openNodes(on, mostNodes, threeViews)
	if err != nil {
		return 0, 0, err
	}
	defer cluster.close()
	broker := brokers.ListenAddrs()[0]
	if _, err := cluster[0].query(fmt.Sprintf("CREATE SOURCE bus INTO events WITH (connector = 'kafka', brokers = '%s', topic = '%s')", broker, kafkaTopic)); err != nil {
		return 0, 0, err
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(kafkaTopic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return 0, 0, err
	}
	defer producer.Close()
	produced := 0
	feedEach := func() (err error) {
		for partition := int32(0); partition < mostNodes && err == nil; partition, produced = partition+1, produced+1 {
			err = producer.ProduceSync(b.ctx, &kgo.Record{Partition: partition, Value: ndjson.encode(produced, produced+1)}).FirstErr()
		}
		return err
	}
	const upkeep = "SELECT coalesce(max(name[2:]::INTEGER), -1) FROM sys.nodes WHERE contains(jobs, 'upkeep')"
	victim, err := cluster[0].number(upkeep)
	if err != nil || victim < 0 {
		return 0, 0, fmt.Errorf("no node has the upkeep: %w", err)
	}
	// The victim must have a partition, and the group must have settled.
	if err := b.poll(func() (bool, error) { return cluster.allHaveStored(feedEach) }); err != nil {
		return 0, 0, err
	}
	cluster[victim].StopWith(syscall.SIGKILL)
	killed, survivor := time.Now(), cluster[(victim+1)%mostNodes]
	if err := feedEach(); err != nil {
		return 0, 0, err
	}
	err = b.poll(func() (bool, error) {
		heir, err := survivor.number(upkeep)
		if lease == 0 && heir >= 0 && heir != victim {
			lease = time.Since(killed).Seconds()
		}
		stored, failure := survivor.number("SELECT count(*) FROM events")
		if partitions == 0 && stored == produced {
			partitions = time.Since(killed).Seconds()
		}
		return lease > 0 && partitions > 0, errors.Join(err, failure)
	})
	return lease, partitions, err
}

func (cluster nodes) allHaveStored(feed func() error) (bool, error) {
	if err := feed(); err != nil {
		return false, err
	}
	for _, f := range cluster {
		if metrics, err := f.metrics(); err != nil || strings.Contains(metrics, "\nfreshet_rows_written_total 0\n") {
			return false, err
		}
	}
	return true, nil
}

func (c *client) number(sql string) (int, error) {
	value, err := c.value(sql)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(value)
}

func (b *bench) poll(done func() (bool, error)) error {
	for deadline := time.Now().Add(time.Minute); b.ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if is, err := done(); is || err != nil {
			return err
		}
	}
	return errors.New("gave up waiting for the cluster")
}
