package eventlog

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// Swap replaces a catalog record, but only if its value is still Was. A nil value stands for no record.
type Swap struct {
	catalog.Record
	Was json.RawMessage
	// Adds says that the value is a number to add to the record's, whatever that is.
	Adds bool
}

// ErrMoved refuses a swap whose record is not what it was.
var ErrMoved = fault.New(fault.Conflict, "the position has moved since it was read")

// Swap makes swaps of one kind that go with no commit, all or none.
func (l *Log) Swap(ctx context.Context, swaps []Swap) error {
	return l.propose(ctx, func(g *group) error {
		records, err := l.checkSwaps(g, swaps)
		if err == nil {
			g.swap(records)
		}
		return err
	})
}

// swappedPerRead saves round trips, during which no other node can commit.
const swappedPerRead = 64

// checkSwaps returns the records that some swaps of one kind would store.
func (l *Log) checkSwaps(g *group, swaps []Swap) (records []catalog.Record, _ error) {
	swaps = slices.SortedFunc(slices.Values(swaps), func(a, b Swap) int { return strings.Compare(a.Key, b.Key) })
	var page []catalog.Record
	for _, swap := range swaps {
		own := catalog.OneRecord(swap.Kind, swap.Key)
		if len(records) == 0 || len(page) == swappedPerRead && page[len(page)-1].Key < swap.Key {
			var err error
			if page, err = l.Catalog.FindRecords(g.ctx, own.Through(swaps[len(swaps)-1].Key), swappedPerRead); err != nil {
				return nil, err
			}
		}
		var stored json.RawMessage
		if i := slices.IndexFunc(page, func(r catalog.Record) bool { return r.Key == swap.Key }); i >= 0 {
			stored = page[i].Value
		}
		if g.swapped[own] || !swap.Adds && !bytes.Equal(stored, swap.Was) {
			return nil, ErrMoved
		}
		if swap.Adds {
			swap.Value = strconv.AppendInt(nil, count(stored)+count(swap.Value), 10)
		}
		records = append(records, swap.Record)
	}
	return records, nil
}

func count(value json.RawMessage) int64 {
	n, _ := strconv.ParseInt(string(value), 10, 64) // no record counts as 0
	return n
}

func (g *group) swap(records []catalog.Record) {
	for _, record := range records {
		own := catalog.OneRecord(record.Kind, record.Key)
		if g.swapped[own] = true; record.Value == nil {
			g.change.DropRecords = append(g.change.DropRecords, own)
		} else {
			g.change.Records = append(g.change.Records, record)
		}
	}
}
