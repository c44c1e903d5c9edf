package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/view/spark"
)

// Spark only fills large gaps ahead of the node. Whatever it leaves, for whatever reason, is folded here as ever.

// UseSpark must come before any fold is opened.
func (k *Keeper) UseSpark(cluster *spark.Cluster) { k.spark = cluster }

// HasSpark reports whether any work can go there.
func (k *Keeper) HasSpark() bool { return k.spark != nil }

// WhyNotSpark says why work on some bytes of segments stays on this node, or is "" if it does not. The keeper HasSpark.
// Only large work is asked for its own obstacle, and Spark only if there is none.
func (k *Keeper) WhyNotSpark(ctx context.Context, bytes int64, obstacle func() string) string {
	if bytes <= k.spark.AboveBytes() {
		return fmt.Sprintf("it reads %s of segments, and --spark-above is %s", humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(k.spark.AboveBytes())))
	}
	if why := obstacle(); why != "" {
		return why
	}
	if err := k.spark.Trouble(ctx); err != nil {
		return err.Error()
	}
	return ""
}

// Place spells where work runs, for EXPLAIN.
func (k *Keeper) Place(whyNotSpark string) string {
	if whyNotSpark != "" {
		return "on this node, because " + whyNotSpark
	}
	return "on Spark at " + k.spark.String()
}

// Obstacle says why the fold cannot go to Spark, or is "" if it can.
func (f *Fold) Obstacle(in Inputs) string {
	for _, table := range in.Tables {
		if most := f.keeper.tuning.LeafRows; table.End > most {
			return fmt.Sprintf("each task would have to read the table %s, which has had more than %d changes", table.Name, most)
		}
	}
	return ""
}

// Place says where all of the fold's history would be folded.
func (f *Fold) Place(ctx context.Context, in Inputs) string {
	return f.keeper.Place(f.keeper.WhyNotSpark(ctx, in.segmentBytes(in.whole()), func() string { return f.Obstacle(in) }))
}

// isLarge reports whether some gaps are worth asking Spark about.
func (f *Fold) isLarge(in Inputs, gaps ...extent) bool {
	return f.keeper.spark != nil && f.Plan.Portable != nil && in.segmentBytes(gaps...) > f.keeper.spark.AboveBytes() && f.Obstacle(in) == ""
}

func (f *Fold) suitsSpark(ctx context.Context, in Inputs, gaps ...extent) bool {
	return f.isLarge(in, gaps...) && f.keeper.spark.Trouble(ctx) == nil
}

func (in Inputs) whole() extent { return between(make(position, len(in.Streams)), in.ends()) }

func (in Inputs) segmentBytes(extents ...extent) (bytes int64) {
	for _, e := range extents {
		for i, portion := range e {
			bytes += in.Streams[i].SegmentBytes(in.Streams[i].Live(portion.IDs))
		}
	}
	return bytes
}

// stripes cuts gaps into the tasks of one job, which may not reach their end.
func (f *Fold) stripes(in Inputs, gaps []extent) (stripes []extent) {
	for _, gap := range gaps {
		for from, to := gap.bounds(); from.total() < to.total() && len(stripes) < spark.MostTasks; {
			_, cut := in.prefix(between(in.pastHidden(from, to), to), f.keeper.tuning.LeafRows).bounds()
			cut = in.pastHidden(cut, to)
			stripes, from = append(stripes, between(from, cut)), cut
		}
	}
	return stripes
}

// pastHidden moves a position up to the next live rows, so that no task is spent on none.
func (in Inputs) pastHidden(from, limit position) position {
	past := slices.Clone(from)
	for i, stream := range in.Streams {
		if hidden := stream.Hidden.Within(span.Range{From: from[i], To: limit[i]}); len(hidden) > 0 && hidden[0].From == from[i] {
			past[i] = hidden[0].To
		}
	}
	return past
}

func (f *Fold) sparkLease() string { return f.stripePrefix() + "spark" }

// shareOnSpark runs a job on the history that no node has shared, if there is enough. Its lease keeps the other
// nodes off those rows. If one of them is running a job, a patient caller waits for that instead.
func (f *Fold) shareOnSpark(ctx context.Context, patient bool) (worked bool, err error) {
	node := f.keeper.log.Node
	if f.keeper.spark == nil || !f.isShared() {
		return false, nil
	}
	if _, held := node.Note(f.sparkLease()); held {
		if !patient {
			return false, nil
		}
		return true, node.AwaitFree(ctx, f.sparkLease())
	}
	defer f.keeper.log.Files.Hold()()
	defer f.keeper.Enter()()
	in, exist := f.newest()
	if !exist || !f.suitsSpark(ctx, in, f.unshared(in, "")...) {
		return false, nil
	}
	note, err := json.Marshal(in.whole())
	if err != nil {
		return false, err
	}
	hold, err := node.TryAcquire(ctx, f.sparkLease(), string(note))
	if hold == nil {
		return err == nil, err
	}
	defer hold.Release()
	guarded, cancel := hold.Guard(ctx)
	defer cancel()
	stripes := f.stripes(in, f.unshared(in, f.sparkLease()))
	return len(stripes) > 0 && f.farm(guarded, in, foldJob{Portable: f.Plan.Portable, Stripes: stripes}, true, nil) == nil, ctx.Err()
}

// catchUp has Spark fold some of a reader's gaps, if they are large, and reports whether that shrank them.
func (f *Fold) catchUp(ctx context.Context, in Inputs, before cover) (shrank bool, err error) {
	if _, err := f.shareOnSpark(ctx, true); err != nil {
		return false, err
	}
	now := f.cover(in)
	if now.close(); now.unfolded < before.unfolded {
		return true, nil
	}
	// What is left is for this node alone, such as the rows of an earlier commit.
	if err := f.folding.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer f.folding.Release(1)
	gaps := f.gaps(in)
	return f.suitsSpark(ctx, in, gaps...) && f.farm(ctx, in, foldJob{Portable: f.Plan.Portable, Stripes: f.stripes(in, gaps)}, false, nil) == nil, ctx.Err()
}

func (f *Fold) gaps(in Inputs) []extent {
	c := f.cover(in)
	c.close()
	return c.gaps
}

// farm runs a job, and adds each partial as it comes. The caller has called Files.Hold.
func (f *Fold) farm(ctx context.Context, in Inputs, job foldJob, shared bool, note func(foldReport)) error {
	f.jobs.Add(1)
	defer f.jobs.Add(-1)
	f.describe(&job, in)
	return runJob(ctx, f.keeper, description{Fold: &job}, len(job.Stripes), func(ctx context.Context, task int, report foldReport, staged string) error {
		if err := f.checkOutput(ctx, job.Stripes[task], report, staged); err != nil {
			return err
		}
		p := &partial{
			extent: report.Extent, ids: report.Extent.total(), mask: in.mask(report.Extent), shared: shared,
			failed: report.Failed, poisoned: report.Poisoned, times: report.Times,
		}
		if err := f.publish(ctx, p, staged, report.Rows); err != nil {
			return err
		}
		if !shared { // that comes through the journal
			f.add(p)
		}
		if note != nil {
			note(report)
		}
		return nil
	})
}

// describe adds what the tasks read.
func (f *Fold) describe(job *foldJob, in Inputs) {
	for i, stream := range in.Streams {
		var ids span.Set
		for _, stripe := range job.Stripes {
			ids = append(ids, stripe[i].IDs)
		}
		if ids = span.Union(ids...).Minus(stream.Hidden); len(in.Streams) > 1 { // they may meet any earlier row
			ids = span.Union(span.Range{To: job.Stripes[len(job.Stripes)-1][i].IDs.To})
		}
		job.Streams = append(job.Streams, stream.Excerpt(ids))
	}
	for i, changes := range in.Tables {
		latest := f.tables[i].Latest
		job.Tables = append(job.Tables, jobTable{latest.Of, latest.Key, changes.Excerpt(changes.Live(changes.IDs()))})
	}
}

func (f *Fold) checkOutput(ctx context.Context, stripe extent, report foldReport, staged string) error {
	if report.Hopeless {
		return spark.ErrHopeless
	}
	if !slices.EqualFunc(stripe, report.Extent, func(a, b catalog.Portion) bool { return a.IDs == b.IDs }) {
		return errors.New("it is of other rows than were asked for")
	}
	rows, err := f.keeper.log.DB.Count(ctx, f.selectStored([]string{staged}))
	if err == nil && rows != report.Rows {
		err = fmt.Errorf("it has %d rows, and should have %d", rows, report.Rows)
	}
	return err
}

func runJob[Report any](ctx context.Context, k *Keeper, d description, tasks int, take func(ctx context.Context, task int, report Report, staged string) error) error {
	spelled, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return k.spark.Run(ctx, spark.Job{
		Description: spelled, Tasks: tasks, Stage: func() string { return k.log.Files.Stage("spark") },
		Take: func(ctx context.Context, task int, output spark.Output) error {
			var report Report
			if err := json.Unmarshal(output.Report, &report); err != nil {
				return err
			}
			return take(ctx, task, report, output.File)
		},
	})
}
