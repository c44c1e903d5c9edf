package view

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"path/filepath"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/view/spark"
)

// description is a job for Spark. It has one of its fields. With the store, it is all that a task needs.
type description struct {
	Fold *foldJob `json:",omitempty"`
	// Audit has the files that each task compares with their checksums. It reports the damaged ones, by their places.
	Audit [][]blob.File `json:",omitempty"`
}

// foldJob has a task for each stripe.
type foldJob struct {
	Portable *plan.Portable
	Stripes  []extent
	Streams  []eventlog.Excerpt
	Tables   []jobTable
	// Verify asks for each partial to be compared with its rows.
	Verify bool
}

type jobTable struct {
	Relation plan.Relation
	Key      []string
	Changes  eventlog.Excerpt
}

// foldReport comes with a partial's file.
type foldReport struct {
	Extent                    extent
	Rows, Failed, Differences int64
	Poisoned                  span.Set
	Times                     span.Range
	// Hopeless says that there is none, because the rows break the fold. The node will meet the same error.
	Hopeless bool
}

// Worker does the tasks that Spark runs.
type Worker struct {
	// MemoryBytes bounds its queries, which spill to disk past it.
	MemoryBytes int64
}

// Work is a spark.Work.
func (w Worker) Work(ctx context.Context, task spark.Task) (output spark.Output, err error) {
	var d description
	if err := json.Unmarshal(task.Description, &d); err != nil {
		return output, err
	}
	cache, err := blob.NewCache(task.Store, nil, filepath.Join(task.Dir, "cache"), math.MaxInt64)
	if err != nil {
		return output, err
	}
	files := blob.NewFiles(cache, task.Dir, slog.Default())
	var report any
	switch {
	case task.Number < len(d.Audit):
		report, err = findDamaged(ctx, files, d.Audit[task.Number])
	case d.Fold != nil && task.Number < len(d.Fold.Stripes):
		output.File = files.Stage("partial")
		var folded foldReport
		if folded, err = w.fold(ctx, files, d.Fold, task.Number, output.File); folded.Hopeless {
			output.File, err = "", nil
		}
		report = folded
	default:
		err = fault.New(fault.Invalid, "the job has no task %d", task.Number)
	}
	if err == nil {
		output.Report, err = json.Marshal(report)
	}
	return output, err
}

func (w Worker) fold(ctx context.Context, files *blob.Files, job *foldJob, task int, path string) (report foldReport, err error) {
	db, err := duck.Open(duck.Config{Dirs: []string{files.TempDir()}, TempDir: filepath.Join(files.TempDir(), "spill"), MemoryBytes: w.MemoryBytes})
	if err != nil {
		return report, err
	}
	defer db.Close()
	// This log can only scan, and this keeper stores nothing.
	log := &eventlog.Log{Storage: eventlog.Storage{Files: files, DB: db, Logger: slog.Default()}}
	f, in, err := job.open(ctx, &Keeper{log: log, tuning: Tuning{MemoryBytes: math.MaxInt64}.withDefaults(), scratch: true})
	if err != nil {
		return report, err
	}
	defer func() {
		for _, table := range f.tables {
			table.remove(table.list())
		}
	}()
	p, err := f.foldExtent(ctx, in, job.Stripes[task], false)
	if err != nil {
		return foldReport{Hopeless: causedByRows(err)}, err
	}
	defer p.table.Close()
	var loans duck.Loans
	defer loans.Close()
	report = foldReport{Extent: p.extent, Failed: p.failed, Poisoned: p.poisoned, Times: p.times}
	rows := "FROM " + loans.Add(duck.Lend(p.table.Whole())).From()
	if report.Rows, err = f.write(ctx, rows, path); err != nil || !job.Verify {
		return report, err
	}
	if rows = f.selectStored([]string{path}); f.Plan.Grouped {
		rows = f.Plan.ResultSQL(rows, true)
	}
	report.Differences, err = f.differences(ctx, in, f.Plan, rows, job.Stripes[task], p.poisoned)
	return report, err
}

func (job *foldJob) open(ctx context.Context, k *Keeper) (f *Fold, in Inputs, err error) {
	planner := plan.New(k.log.DB)
	f = &Fold{keeper: k}
	if f.Plan, err = planner.Replan(ctx, job.Portable); err != nil {
		return nil, in, err
	}
	for _, excerpt := range job.Streams {
		stream, err := excerpt.Stream()
		if err != nil {
			return nil, in, err
		}
		f.streamIDs, in.Streams = append(f.streamIDs, stream.ID), append(in.Streams, stream)
	}
	for _, table := range job.Tables {
		changes, err := table.Changes.Stream()
		if err != nil {
			return nil, in, err
		}
		latest, err := planner.Table(ctx, table.Relation, table.Key)
		if err != nil {
			return nil, in, err
		}
		own := &Fold{Plan: latest.Fold, streamIDs: []int64{changes.ID}, transient: true, keeper: k, folding: semaphore.NewWeighted(1)}
		f.tables, in.Tables = append(f.tables, Table{own, latest}), append(in.Tables, changes)
	}
	return f, in, nil
}
