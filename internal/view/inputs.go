package view

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// Inputs is what a fold reads, as of one commit. They go in the order of Plan.Streams and Plan.Tables.
type Inputs struct {
	Streams, Tables []*eventlog.Stream
}

// Inputs finds the fold's streams and tables. It is false if one was dropped.
func (f *Fold) Inputs(snapshot *eventlog.Snapshot) (in Inputs, exist bool) {
	for _, id := range f.streamIDs {
		in.Streams = append(in.Streams, snapshot.Stream(id))
	}
	for _, table := range f.tables {
		in.Tables = append(in.Tables, snapshot.Stream(table.streamIDs[0]))
	}
	return in, !slices.Contains(in.Streams, nil) && !slices.Contains(in.Tables, nil)
}

// newest is Inputs for background work. It is also false if a stream's columns are not those of the plan,
// as for a fold that an ALTER has opened, or is about to close.
func (f *Fold) newest() (Inputs, bool) {
	in, exist := f.Inputs(f.keeper.log.Snapshot())
	for i := 0; exist && i < len(in.Streams); i++ {
		columns := in.Streams[i].ScanColumns()
		exist = !slices.ContainsFunc(f.Plan.Needs[i], func(needed plan.Column) bool {
			at := schema.Find(columns, needed.Name)
			return at < 0 || columns[at].Type.String() != needed.Type
		})
	}
	return in, exist
}

// position is a point in a fold's history: an id in each of its streams.
type position []int64

func (in Inputs) ends() position {
	ends := make(position, len(in.Streams))
	for i, stream := range in.Streams {
		ends[i] = stream.End
	}
	return ends
}

// total counts the rows before a position. It orders the positions that follow each other.
func (p position) total() (rows int64) {
	for _, id := range p {
		rows += id
	}
	return rows
}

// extent is a run of rows in each of a fold's streams.
type extent []catalog.Portion

func between(from, to position) extent {
	e := make(extent, len(from))
	for i := range e {
		e[i].IDs = span.Range{From: from[i], To: to[i]}
	}
	return e
}

func (e extent) bounds() (from, to position) {
	for _, portion := range e {
		from, to = append(from, portion.IDs.From), append(to, portion.IDs.To)
	}
	return from, to
}

// total is the extent as if its streams were one.
func (e extent) total() (ids span.Range) {
	for _, portion := range e {
		ids = span.Range{From: ids.From + portion.IDs.From, To: ids.To + portion.IDs.To}
	}
	return ids
}

func (e extent) startsBefore(p position) bool {
	for i, portion := range e {
		if portion.IDs.From < p[i] {
			return true
		}
	}
	return false
}

func (e extent) endsAfter(p position) bool {
	for i, portion := range e {
		if portion.IDs.To > p[i] {
			return true
		}
	}
	return false
}

// then joins the extent to the next.
func (e extent) then(next extent) extent {
	joined := slices.Clone(e)
	for i, portion := range next {
		joined[i] = catalog.Portion{IDs: span.Range{From: e[i].IDs.From, To: portion.IDs.To}, Met: e[i].Met.Hull(portion.Met)}
	}
	return joined
}

// prefix cuts an extent to what one fold should take. Each stream gives the same share of its rows.
func (in Inputs) prefix(e extent, rows int64) extent {
	cut, share := slices.Clone(e), 1.0
	for i, portion := range e {
		if cut[i].IDs = in.Streams[i].Prefix(portion.IDs, rows, leafBytes); portion.IDs.Len() > 0 {
			share = min(share, float64(cut[i].IDs.Len())/float64(portion.IDs.Len()))
		}
	}
	for i, portion := range e {
		cut[i].IDs.To = min(cut[i].IDs.To, portion.IDs.From+int64(share*float64(portion.IDs.Len()))+1)
	}
	return cut
}

// mask identifies the hidden rows among those that an extent took or met, and the state of each table.
func (in Inputs) mask(e extent) string {
	var state []byte
	add := func(label int, ids span.Set) {
		for _, r := range ids {
			state = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(state, int64(label)), r.From), r.To)
		}
	}
	for i, portion := range e {
		add(i, in.Streams[i].Hidden.Within(portion.IDs))
		add(i, in.Streams[i].Hidden.Within(portion.Met))
	}
	for i, table := range in.Tables {
		add(-1-i, append(span.Set{table.IDs()}, table.Hidden...))
	}
	if len(state) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", xxh3.Hash128(state).Bytes())
}

func (p *partial) validFor(in Inputs) bool {
	for i, portion := range p.extent {
		if portion.IDs.To > in.Streams[i].End {
			return false
		}
	}
	return p.mask == in.mask(p.extent)
}
