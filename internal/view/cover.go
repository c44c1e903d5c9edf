package view

import (
	"context"
	"errors"
	"strings"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// leafBytes bounds the stored size of the rows that one fold takes, and so the memory of its result.
const leafBytes = 32 << 20

// part is a partial as it was when chosen, with its own share of the table.
type part struct {
	*partial
	rows  int64
	table *resident
	file  blob.File
	// during, if not empty, holds the only times that the reader wants.
	during span.Range
}

// cover is valid partials that do not overlap, in order. It may leave gaps.
type cover struct {
	parts    []part
	gaps     []extent
	unfolded int64
}

// reaches reports whether there is no gap before a total of ids.
func (c cover) reaches(end int64) bool { return len(c.gaps) == 0 || c.gaps[0].total().From >= end }

func (c *cover) skip(from, to position) {
	gap := to.total() - from.total()
	if c.unfolded += gap; gap > 0 {
		c.gaps = append(c.gaps, between(from, to))
	}
}

var errCoverChanged = errors.New("a chosen partial is damaged")

// cover takes the widest valid partial at each point. In a cluster, the node's own only fill the gaps between shared ones.
func (f *Fold) cover(in Inputs) cover { return f.coverFrom(in, make(position, len(in.Streams))) }

func (f *Fold) coverFrom(in Inputs, reached position) cover {
	f.mu.Lock()
	defer f.mu.Unlock()
	var c cover
	take := func(p *partial) {
		if p.table != nil {
			p.table.Share()
		}
		from, to := p.extent.bounds()
		c.skip(reached, from)
		c.parts, reached = append(c.parts, part{partial: p, rows: p.rows, table: p.table, file: p.file}), to
	}
	own := f.partials
	fill := func(limit position) {
		for ; len(own) > 0 && own[0].ids.From <= limit.total(); own = own[1:] {
			if p := own[0]; !p.shared && !p.extent.startsBefore(reached) && !p.extent.endsAfter(limit) && p.validFor(in) {
				take(p)
			}
		}
	}
	for _, p := range f.sharedChain(in, reached) {
		from, _ := p.extent.bounds()
		fill(from)
		take(p)
	}
	fill(in.ends())
	c.skip(reached, in.ends())
	return c
}

func (c cover) close() {
	for _, p := range c.parts {
		if p.table != nil {
			p.table.Close()
		}
	}
}

// complete folds until the cover has no gap.
func (f *Fold) complete(ctx context.Context, in Inputs) (cover, error) {
	for farming := true; ; {
		c := f.cover(in)
		if len(c.gaps) == 0 {
			return c, nil
		}
		c.close()
		var err error
		if farming = farming && f.isLarge(in, c.gaps...); farming {
			farming, err = f.catchUp(ctx, in, c)
		} else {
			err = f.foldFirstGap(ctx, in)
		}
		if err != nil {
			return cover{}, err
		}
	}
}

// foldFirstGap adds one partial, unless others have closed the gaps meanwhile.
func (f *Fold) foldFirstGap(ctx context.Context, in Inputs) error {
	if err := f.folding.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.folding.Release(1)
	c := f.cover(in)
	c.close()
	if len(c.gaps) == 0 {
		return nil
	}
	leaf := in.prefix(c.gaps[0], f.keeper.tuning.LeafRows)
	defer f.timeFold(leaf.total().Len())()
	p, err := f.foldExtent(ctx, in, leaf, false)
	if err != nil {
		return err
	}
	// A long catch-up must not fill memory faster than the background can store it.
	if f.keeper.overBudget(p.table.Size()) && p.table.Size() > tinyBytes {
		err = f.storeTable(ctx, p, p.table)
		p.table.Close()
		if p.table = nil; err != nil {
			return err
		}
	}
	f.add(p)
	if len(c.parts) >= span.FanIn {
		f.nudge()
	}
	return nil
}

// union is a SELECT of the rows of some parts, in order. It may leave out those beyond the bounds.
func (f *Fold) union(ctx context.Context, loans *duck.Loans, parts []part, bounds []plan.Bound) (string, error) {
	var branches []string
	for len(parts) > 0 {
		n, inMemory := 0, parts[0].table != nil
		var runs []duck.Run
		for ; n < len(parts) && (parts[n].table != nil) == inMemory; n++ {
			if inMemory {
				runs = append(runs, parts[n].table.runs(parts[n].during)...)
			}
		}
		if inMemory {
			branches = append(branches, "FROM "+loans.Add(duck.Lend(runs...)).From())
		} else {
			branch, err := f.readFiles(ctx, loans, parts[:n], bounds)
			if err != nil {
				return "", err
			}
			branches = append(branches, branch)
		}
		parts = parts[n:]
	}
	return strings.Join(branches, " UNION ALL "), nil
}
