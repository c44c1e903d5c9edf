// Package kafka reads a topic as a member of a consumer group.
//
// The group only shares the partitions out. Where to read from is always the catalog's word: the group is told
// the offsets for the sake of lag tools, and is never asked for them.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/kafkaconn"
	"github.com/freshetdb/freshet/internal/source"
)

// Source is the options of a Kafka source.
type Source struct {
	kafkaconn.Target
	group  string
	format decode.Options
	// start is a time in milliseconds, earliest or latest.
	start                    int64
	keepTombstones, skipLost bool
	fetched                  *fetched
}

// Kafka's own spellings of the two ends of a partition.
const (
	earliest = -2
	latest   = -1
)

// Connector makes sources whose fetched messages take about so many bytes together.
func Connector(bytes int64) source.Connector {
	all := &fetched{limit: bytes}
	return func(settings *connector.Settings, _ connector.Folder) source.Source { return newSource(settings, all) }
}

func newSource(settings *connector.Settings, all *fetched) *Source {
	s := &Source{
		Target: kafkaconn.Read(settings), group: settings.Text("group"), start: readStart(settings),
		keepTombstones: settings.Choice("tombstones", "skip", "keep") == "keep",
		skipLost:       settings.Choice("lost_offsets", "stop", "skip") == "skip",
		format:         source.Format(settings), fetched: all,
	}
	if len(s.group) > 255 {
		settings.Fail("group", fault.New(fault.Invalid, "group is longer than 255 bytes"))
	}
	settings.Fail("format", s.format.CheckMessages())
	return s
}

func readStart(settings *connector.Settings) int64 {
	text := settings.Text("start")
	switch strings.ToLower(text) {
	case "", "earliest", "beginning":
		return earliest
	case "latest", "now":
		return latest
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if instant, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return max(instant.UnixMilli(), 0)
		}
	}
	settings.Fail("start", fault.New(fault.Invalid, "start cannot be %.80q", text).
		WithHint("start is earliest, latest, or a time such as '2026-01-01 09:00' or '2026-01-01T09:00:00+01:00'"))
	return earliest
}

var oddInGroup = regexp.MustCompile(`[^\w.-]+`)

// defaultGroup differs between two databases that run one script, so that each gets every message.
func defaultGroup(d *connector.Definition) string {
	return "freshet." + oddInGroup.ReplaceAllString(d.Name, "_") + "." + strings.ToLower(d.ID[:8])
}

// Run implements source.Source.
func (s *Source) Run(ctx context.Context, in *source.Intake) error {
	ledger, err := openLedger(s, in)
	if err != nil {
		return err
	}
	member := newMember(s, ledger)
	if err := member.prepare(ctx); err != nil {
		return err
	}
	brake, err := newBrake(s.fetched)
	if err != nil {
		return err
	}
	defer brake.close()
	if err := member.join(ctx, brake.options()); err != nil {
		return err
	}
	defer member.leave()
	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error { return member.consume(running, ctx, brake) })
	tasks.Go(func() error { return member.watch(running) })
	err = tasks.Wait()
	// What was read but not stored is not lost: the next run reads what has taken its place.
	if loss, is := errors.AsType[*rewritten](err); is && ledger.positions()[loss.partition].Offset > loss.to.Offset {
		return cmp.Or(ledger.passOver(ctx, loss.jump), err)
	}
	return err
}
