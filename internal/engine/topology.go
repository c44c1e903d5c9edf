package engine

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// Limits on a topology.
const (
	mostParts         = 1024
	mostTopologyBytes = 255
)

// Share is one of Parts ranges of the hash of a stream's column Key, as a topology reads it.
type Share struct {
	Topology, Stream, Key string
	Part, Parts           int
}

// Resume tells start the position of a share, and then visits its state, whose values are JSON. A new share is at the beginning.
func (e *Engine) Resume(ctx context.Context, s Share, start func(position string), each func(key, value []byte) error) error {
	return e.call(ctx, access.Write, func(ctx context.Context) error {
		stream, err := e.writable(s.Stream)
		if err != nil {
			return err
		}
		if err := s.check(stream); err != nil {
			return err
		}
		if s.Parts == 1 {
			s.Key = ""
		}
		part, err := e.log.OpenPart(ctx, eventlog.Share{Topology: s.Topology, Stream: stream.ID, Key: s.Key, Index: s.Part, Count: s.Parts})
		if err != nil {
			return err
		}
		start(spellPosition(part.Start()))
		return e.log.EachState(ctx, part, each)
	})
}

func (s Share) check(stream *eventlog.Stream) error {
	switch {
	case len(s.Topology) > mostTopologyBytes || !utf8.ValidString(s.Topology):
		return fault.New(fault.Invalid, "a topology's name is at most %d bytes of UTF-8", mostTopologyBytes)
	case stream.IsTable():
		return fault.New(fault.Invalid, "%s is a table, and a topology reads a stream", stream.Name)
	case s.Parts < 1 || s.Parts > mostParts:
		return fault.New(fault.Invalid, "a stream is shared in 1 to %d parts, not %d", mostParts, s.Parts)
	case s.Part < 0 || s.Part >= s.Parts:
		return fault.New(fault.Invalid, "there is no part %d of %d: they count from 0", s.Part, s.Parts)
	case s.Parts > 1 && s.Key == "":
		return fault.New(fault.Invalid, "sharing %s needs a key", stream.Name).WithHint("name the column whose equal values must meet")
	case s.Key != "" && schema.Find(stream.ScanColumns(), s.Key) < 0:
		return fault.New(fault.Invalid, "%s has no column %.255q", stream.Name, s.Key).Suggest(s.Key, schema.Names(stream.Columns))
	}
	return nil
}

func spellPosition(cursor eventlog.Cursor) string {
	spelled, _ := json.Marshal(cursor) // text and numbers always encode
	return base64.RawURLEncoding.EncodeToString(spelled)
}

func parsePosition(position string) (cursor eventlog.Cursor, err error) {
	spelled, err := base64.RawURLEncoding.DecodeString(position)
	if err != nil || json.Unmarshal(spelled, &cursor) != nil {
		return cursor, fault.New(fault.NotFound, "no topology has the position %.40q", position).WithHint("send one that the server gave")
	}
	return cursor, nil
}

// Forget erases a topology's positions and state, and returns how many parts it had.
func (e *Engine) Forget(ctx context.Context, topology string) (parts int, err error) {
	err = e.call(ctx, access.Admin, func(ctx context.Context) (err error) {
		if parts, err = e.log.Forget(ctx, topology); err == nil && parts == 0 {
			err = fault.New(fault.NotFound, "there is no topology %.255q", topology).WithHint("see sys.topologies")
		}
		return err
	})
	return parts, err
}

// topologies is sys.topologies.
func (e *Engine) topologies() query.SystemTable {
	return query.SystemTable{
		Name:    "topologies",
		Columns: []schema.Column{text("name"), text("stream"), text("key"), number("part"), number("parts"), number("position"), number("lag")},
		List: func(ctx context.Context, rows *batch.Batch) error {
			parts, err := e.log.Parts(ctx)
			if err != nil {
				return err
			}
			// With an older one, a topology could seem to have read all that another has written.
			snapshot, err := e.log.Settled(ctx)
			for _, p := range slices.DeleteFunc(parts, func(p eventlog.Part) bool { return snapshot.Stream(p.Stream) == nil }) {
				input := snapshot.Stream(p.Stream)
				rows.Row().Text(p.Topology).Text(input.Name).Text(p.Key).Int(int64(p.Index)).Int(int64(p.Count)).
					Int(p.Position).Int(input.Live(span.Range{From: p.Position, To: input.End}).Len())
			}
			return err
		},
	}
}
