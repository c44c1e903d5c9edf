// Bench measures Freshet beside ClickHouse, Flink, Spark and PostgreSQL on the same generated
// events, checks their answers, and prints a Markdown table of figures and targets.
//
// It exits with 1 when a system fails or answers wrongly, 2 on wrong usage, and 3 when a target is missed.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is one invocation: its flags, its table and the runs that measures share.
type bench struct {
	binary, cache, data, serveFlags string
	only                            []string
	queries                         []nexmarkQuery
	runs, events                    int
	noPeers                         bool

	report
	ctx     context.Context
	scratch string
	sensors map[system]*sensorRuns
	scales  map[int]*scaleRuns
}

var measures = []struct {
	name string
	run  func(*bench) error
}{
	{"http", (*bench).measureHTTP},
	{"flink", (*bench).measureFlink},
	{"spark", (*bench).measureSpark},
	{"load", (*bench).measureLoad},
	{"csv", (*bench).measureCSV},
	{"filesource", (*bench).measureFileSource},
	{"kafka", (*bench).measureKafka},
	{"wikipedia", (*bench).measureWikipedia},
	{"batches", (*bench).measureBatches},
	{"single", (*bench).measureSingle},
	{"reads", (*bench).measureReads},
	{"subscribers", (*bench).measureSubscribers},
	{"delay", (*bench).measureDelay},
	{"groups", (*bench).measureGroups},
	{"views", (*bench).measureViews},
	{"history", (*bench).measureHistory},
	{"scale", (*bench).measureScale},
	{"disk", (*bench).measureDisk},
	{"cluster", (*bench).measureCluster},
	{"nexmark", (*bench).measureNexmark},
	{"shapes", (*bench).measureShapes},
	{"topology", (*bench).measureTopology},
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{report: report{out: os.Stdout}, sensors: map[system]*sensorRuns{}, scales: map[int]*scaleRuns{}}
	if err := b.parseFlags(); err != nil {
		log.Print(err)
		os.Exit(2)
	}
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
	switch {
	case b.broken > 0:
		os.Exit(1)
	case b.missed > 0:
		os.Exit(3)
	}
}

func (b *bench) parseFlags() (err error) {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	only := flag.String("only", strings.Join(names, ","), "measures to run")
	queries := flag.String("queries", "", "Nexmark queries to run, such as q4,q7 (default all)")
	flag.StringVar(&b.binary, "freshet", "bin/freshet", "the binary to measure")
	flag.StringVar(&b.cache, "cache", ".cache", "directory for generated files, installed peers and databases under test")
	flag.StringVar(&b.data, "data", "../shared/data", "directory that holds wikipedia/")
	flag.StringVar(&b.serveFlags, "serve-flags", "", "more flags for freshet serve, split at spaces")
	flag.IntVar(&b.runs, "runs", 3, "runs behind each median")
	flag.IntVar(&b.events, "events", 10_000_000, "events in the sensor workload; other measures scale with it")
	flag.BoolVar(&b.noPeers, "no-peers", false, "measure Freshet alone")
	flag.Parse()
	b.only = strings.Split(*only, ",")
	for _, name := range b.only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no measure is called %q; there are %s", name, list(names))
		}
	}
	if b.queries, err = pickQueries(*queries); err != nil {
		return err
	}
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case b.runs < 1:
		return fmt.Errorf("--runs must be at least 1, not %d", b.runs)
	case b.events < fileEvents || b.events%fileEvents != 0:
		return fmt.Errorf("--events must be a positive multiple of %d, the size of a file", fileEvents)
	}
	return nil
}

func (b *bench) wants(measure string) bool { return slices.Contains(b.only, measure) }

func (b *bench) run() (err error) {
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.cache, err = filepath.Abs(b.cache); err != nil {
		return err
	}
	if err = os.MkdirAll(b.cache, 0o755); err != nil {
		return err
	}
	// Databases live beside the cache because the system's temporary directory may be memory, where a sync is free.
	if b.scratch, err = os.MkdirTemp(b.cache, "run"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	start := time.Now()
	b.header()
	for _, m := range measures {
		if b.wants(m.name) && b.ctx.Err() == nil {
			if err := m.run(b); err != nil {
				b.fail(m.name, err)
			}
		}
	}
	fmt.Fprintf(b.out, "\nThe ratio is Freshet's figure over the one beside it. Runs per median: %d. Cores: %d. Targets missed: %d. Errors: %d. Took %s.\n",
		b.runs, runtime.NumCPU(), b.missed, b.broken, time.Since(start).Round(time.Second))
	return b.ctx.Err()
}
