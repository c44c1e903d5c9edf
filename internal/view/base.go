package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/span"
)

// Expired rows are hidden like any others, so the partials that held them are folded again without them.
// What they contributed is kept apart, in base partials, which every read adds.

func (in Inputs) expired() position {
	ids := make(position, len(in.Streams))
	for i, stream := range in.Streams {
		ids[i] = stream.Expired
	}
	return ids
}

// Expired is the refusal of something that needs the rows that some streams have lost.
func Expired(streams ...string) *fault.Error {
	return fault.New(fault.Conflict, "it needs rows of %s that have expired", strings.Join(slices.Compact(slices.Clone(streams)), " or ")).
		WithHint("CREATE MATERIALIZED VIEW ... WITH (history = 'available') settles for the rows that remain")
}

// Whole fails if the fold lacks what expired rows contributed.
func (f *Fold) Whole(in Inputs) error {
	_, err := f.baseParts(in)
	return err
}

func (f *Fold) baseParts(in Inputs) (parts []part, err error) {
	expired := in.expired().total()
	if expired == 0 || f.transient {
		return nil, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	bases, known := f.bases[expired]
	if !known && (!f.available || slices.ContainsFunc(slices.Collect(maps.Keys(f.bases)), func(other int64) bool { return other < expired })) {
		return nil, Expired(f.Plan.Streams...)
	}
	for _, p := range bases {
		parts = append(parts, part{partial: p, rows: p.rows, file: p.file})
	}
	return parts, nil
}

// takeBases makes those among some records the newest, and returns how many rows they stand for. The caller holds f.mu.
func (f *Fold) takeBases(records []catalog.Partial) (expired int64) {
	var bases []*partial
	for _, record := range records {
		if record.Base {
			bases = append(bases, partialOf(record))
		}
	}
	if len(bases) == 0 {
		return 0
	}
	slices.SortFunc(bases, func(a, b *partial) int { return cmp.Compare(a.ids.To, b.ids.To) })
	expired = bases[len(bases)-1].ids.To
	f.bases[expired] = bases
	return expired
}

// Pinned returns the rows of a stream that joins have met with rows that have since expired.
func (k *Keeper) Pinned(streamID int64) span.Set {
	var ids []span.Range
	for _, f := range k.list() {
		f.mu.Lock()
		for _, p := range slices.Concat(slices.Collect(maps.Values(f.bases))...) {
			for i, portion := range p.extent {
				if f.streamIDs[i] == streamID {
					ids = append(ids, portion.Met)
				}
			}
		}
		f.mu.Unlock()
	}
	return span.Union(ids...)
}

// dropBases deletes the bases that only readers with fewer expired rows would use.
func (f *Fold) dropBases(expired int64) {
	var old, kept []*partial
	f.mu.Lock()
	for through, bases := range f.bases {
		if through >= expired {
			kept = append(kept, bases...)
			continue
		}
		old = append(old, bases...)
		delete(f.bases, through)
	}
	f.mu.Unlock()
	var names []string
	for _, p := range old {
		if !slices.ContainsFunc(kept, func(other *partial) bool { return other.file.Name == p.file.Name }) {
			names = append(names, p.file.Name)
		}
	}
	f.keeper.deleteStored(names)
}
