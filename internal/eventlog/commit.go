package eventlog

import (
	"context"
	"errors"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/span"
)

// Label says where a commit came from.
type Label struct {
	Origin, Tag string
	// Author names the token that made it, if one did.
	Author string
}

// Terms are the conditions under which a draft commits.
type Terms struct {
	Label
	// Digest identifies the content, for Key and Load.
	Digest string
	// Key makes a repeated write get the first one's commit and Answer.
	Key string
	// Answer gives what a repeat is told, apart from what quotes the rejects.
	Answer func(duplicates int64) (answer, errors []byte)
	// Load remembers the digest. With SkipIfLoaded, content that is still live is not written again.
	Load, SkipIfLoaded bool
	// Swaps, of one kind of record, are made with the commit, which fails if one cannot be.
	Swaps []Swap
	// Prepare, if set, runs once the write is durable, and before queries need to see it.
	Prepare func()
}

// Outcome says which commit holds a write.
type Outcome struct {
	Commit int64
	// Duplicates counts the rows that the stream's dedup key left out.
	Duplicates int64
	// Repeated is the first write's record, when its key was repeated.
	Repeated *catalog.Key
	Skipped  bool
}

// Commit makes the draft durable and visible, whole or not at all.
func (d *Draft) Commit(ctx context.Context, terms Terms) (Outcome, error) {
	if err := errors.Join(d.removals.finish(ctx), d.rows.finish(ctx), d.rejects.finish(ctx)); err != nil {
		return Outcome{}, err
	}
	defer d.log.Reveal()
	outcome, err := d.commit(ctx, terms)
	for errors.Is(err, errOvertaken) {
		if err = d.log.Node.AwaitFree(ctx, gateLease(d.rows.stream.ID)); err == nil {
			outcome, err = d.commit(ctx, terms)
		}
	}
	if errors.Is(err, errStaleKeys) && !d.sifted {
		if err = d.lockAlone(ctx); err == nil {
			outcome, err = d.commit(ctx, terms)
		}
	}
	if err == nil && terms.Prepare != nil {
		terms.Prepare()
	}
	return outcome, err
}

func (d *Draft) commit(ctx context.Context, terms Terms) (outcome Outcome, err error) {
	defer d.unlock()
	if err := d.enter(ctx); err != nil {
		return Outcome{}, err
	}
	var known loadCheck
	if terms.SkipIfLoaded {
		if known, err = d.log.checkLoad(ctx, d.rows.stream.ID, terms.Digest); err != nil {
			return Outcome{}, err
		}
	}
	err = d.log.propose(ctx, func(g *group) (err error) {
		stream := g.next.Stream(d.rows.stream.ID)
		if stream == nil {
			return droppedMeanwhile(d.rows.stream)
		}
		if err := d.checkGate(stream); err != nil {
			return err
		}
		if outcome, err = d.log.findEarlier(g, stream.ID, terms, known); err != nil || outcome.Commit != 0 {
			return err
		}
		swapped, err := d.log.checkSwaps(g, terms.Swaps)
		if err != nil {
			return err
		}
		if stream.DedupKey != nil {
			if err := d.stageDedup(g, stream); err != nil {
				return err
			}
		}
		d.stage(g, stream, terms)
		g.swap(swapped)
		outcome = Outcome{Commit: g.next.Head.Commit, Duplicates: d.duplicates}
		return nil
	})
	return outcome, err
}

func (d *Draft) stage(g *group, stream *Stream, terms Terms) {
	kind, first, count := KindWrite, g.end(stream.ID), d.removals.count+d.rows.count
	if d.removals.count > 0 && d.rows.count == 0 {
		kind = KindDelete
	}
	g.record(commitRecord{kind, stream, first, count, d.rejects.count, terms.Label})
	g.take(&d.removals)
	g.take(&d.rows)
	g.take(&d.rejects)
	if len(d.mended) > 0 {
		g.hide(catalog.Revert{
			Rows: map[int64]span.Set{RejectsID: d.mended}, Wrote: map[int64]span.Range{stream.ID: {From: first, To: first + count}},
			Origins: d.placeOrigins(first),
		})
	}
	// A commit without rows is not there to be reverted, so it must not keep its file from being loaded again.
	terms.Load = terms.Load && count > 0
	g.remember(stream.ID, terms, d.duplicates)
}
