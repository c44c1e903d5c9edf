package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	warmSteps  = 4
	timedSteps = 21
	stepEvents = 100
	zoneCount  = 50
)

var (
	shapeViews  = readStatements("shapes_freshet.sql")
	shapeOracle = readStatements("shapes_oracle.sql")
)

// shape names a section of the two SQL files. touched picks the rows of its view that an event has changed.
type shape struct {
	name, touched string
	target        target
}

const (
	oneUser   = "user_id = $user"
	oneSensor = "sensor = $sensor"
	oneMinute = oneSensor + " AND window_start = $minute"
	lately    = oneSensor + " AND ts >= $lately"
)

var shapes = []shape{
	{"group by", oneUser, atMost(2)},
	{"count distinct", oneSensor, atMost(2)},
	{"filter and project", lately, atMost(2)},
	{"project alone", lately, atMost(2)},
	{"TUMBLE", oneMinute, atMost(2)},
	{"HOP", oneMinute, atMost(2)},
	{"SESSION", oneSensor + " AND window_end >= $lately", atMost(2)},
	{"top N", oneSensor, atMost(2)},
	{"latest per key", oneUser, atMost(2)},
	{"RANGE frame", lately, atMost(2)},
	{"ROLLUP", oneSensor, atMost(2)},
	{"UNION ALL", oneUser, atMost(2)},
	{"stream with table", "zone = $zone", atMost(2)},
	{"stream with stream", lately, atMost(2)},
	{"self-join", lately, atMost(2)},
	{"time-skewed join", lately, atMost(2)},
	{"CTE", oneSensor, atMost(2)},
	{"view on view", oneMinute, atMost(2)},
	{"view on plain view", oneUser, atMost(2)},
	{"join with no time band", oneUser, noTarget},
}

// streams lists where events go. A second stream takes the same events, so that every one finds a partner.
func (s shape) streams() []string {
	if strings.Contains(shapeViews[s.name], "echoes") {
		return []string{"events", "echoes"}
	}
	return []string{"events"}
}

func (s shape) filter(e event) string {
	instant := func(ms int64) string { return "TIMESTAMPTZ '" + time.UnixMilli(ms).UTC().Format(timeLayout) + "'" }
	return strings.NewReplacer(
		"$user", strconv.FormatInt(e.user, 10),
		"$sensor", fmt.Sprintf("'sensor%d'", e.sensor),
		"$zone", strconv.FormatInt(e.sensor%zoneCount, 10),
		"$minute", instant(e.ms-e.ms%minuteMs),
		"$lately", instant(e.ms-10_000),
	).Replace(" WHERE " + s.touched)
}

var sensorTable = []string{
	"CREATE TABLE sensors (sensor TEXT PRIMARY KEY, zone BIGINT)",
	fmt.Sprintf("INSERT INTO sensors SELECT 'sensor' || i, i %% %d FROM range(%d) AS numbers(i)", zoneCount, sensorCount),
}

// shapeHistory is a length of history, and the small writes that continue it.
type shapeHistory struct {
	files []string
	steps []shapeStep
}

// shapeStep is a small write, one of its events, and each shape's rows for that event afterwards.
type shapeStep struct {
	file  string
	event event
	want  map[string][]byte
}

func (b *bench) measureShapes() error {
	events := b.share(2)
	short, err := b.shapeHistory(events, warmSteps+timedSteps)
	if err != nil {
		return err
	}
	long, err := b.shapeHistory(10*events, warmSteps+timedSteps)
	if err != nil {
		return err
	}
	beside := system("Freshet at " + quantity(events))
	for _, s := range shapes {
		before, _ := b.timeShape(s, short)
		after, strategy := b.timeShape(s, long)
		// At these sizes, fixed costs could hide a scan of all history.
		if after.err == nil && s.target != noTarget && strategy != incremental {
			after.err = fmt.Errorf("the view is not incremental; it took %s", milliseconds(after.value))
		}
		b.row(fmt.Sprintf("shapes: %s (%s), write and read at %s", s.name, strategy, quantity(10*events)), milliseconds, after, beside, before, s.target)
	}
	b.measureLookups(events)
	return nil
}

func (b *bench) shapeHistory(events, steps int) (h shapeHistory, err error) {
	if h.files, err = b.sensorFiles(ndjson, events); err != nil {
		return h, err
	}
	o, err := b.openOracle()
	if err != nil {
		return h, err
	}
	defer o.Close()
	columns := sensorSchema().columns.freshet
	tables := []string{"CREATE TABLE events AS " + selectJSON(columns, h.files), "CREATE VIEW echoes AS FROM events"}
	if err := queryAll(o, append(tables, sensorTable...)); err != nil {
		return h, err
	}
	for i := range steps {
		from := events + i*stepEvents
		step := shapeStep{filepath.Join(b.scratch, fmt.Sprintf("shape%d.json", from)), eventAt(from), map[string][]byte{}}
		if err := os.WriteFile(step.file, ndjson.encode(from, from+stepEvents), 0o644); err != nil {
			return h, err
		}
		if _, err := o.query("INSERT INTO events " + selectJSON(columns, []string{step.file})); err != nil {
			return h, err
		}
		for _, s := range shapes {
			if step.want[s.name], err = o.query("SELECT * FROM (" + shapeOracle[s.name] + ")" + s.filter(step.event)); err != nil {
				return h, fmt.Errorf("%s: %w", s.name, err)
			}
		}
		h.steps = append(h.steps, step)
	}
	return h, nil
}

// timeShape gives the median step on a fresh server, and the view's strategy.
func (b *bench) timeShape(s shape, h shapeHistory) (figure, string) {
	f, err := b.startFreshet()
	if err != nil {
		return figure{err: err}, "failed"
	}
	defer f.close()
	strategy, err := s.build(&f.client, h)
	if err != nil {
		return figure{err: err}, "failed"
	}
	return f.timeSteps(func(i int) (float64, error) { return s.step(&f.client, h.steps[i]) }), strategy
}

// timeSteps gives the median of the steps that follow the warm-up and the background work that it leaves.
func (f *freshet) timeSteps(step func(i int) (float64, error)) figure {
	for i := range warmSteps {
		if i == warmSteps/2 {
			if err := f.settle(); err != nil {
				return figure{err: err}
			}
		}
		if _, err := step(i); err != nil {
			return figure{err: err}
		}
	}
	var s samples
	for i := range timedSteps {
		s.add(step(warmSteps + i))
	}
	return s.figure()
}

// build defines the view v on an empty server, writes the history, and returns the view's strategy.
func (s shape) build(c *client, h shapeHistory) (string, error) {
	var definitions []string
	for _, stream := range s.streams() {
		definitions = append(definitions, fmt.Sprintf("CREATE STREAM %s (%s)", stream, sensorSchema().columns.freshet))
	}
	if strings.Contains(shapeViews[s.name], "JOIN sensors") {
		definitions = append(definitions, sensorTable...)
	}
	if err := queryAll(c, append(definitions, shapeViews[s.name])); err != nil {
		return "", err
	}
	for _, file := range h.files {
		if err := s.write(c, file); err != nil {
			return "", err
		}
	}
	return c.strategy("v")
}

func (s shape) write(c *client, file string) error {
	for _, stream := range s.streams() {
		if err := c.post(stream, file); err != nil {
			return err
		}
	}
	return nil
}

func (s shape) step(c *client, step shapeStep) (float64, error) {
	read := "SELECT * FROM v" + s.filter(step.event)
	start := time.Now()
	if err := s.write(c, step.file); err != nil {
		return 0, err
	}
	got, err := c.query(read)
	seconds := time.Since(start).Seconds()
	if err == nil {
		err = sameRows(got, step.want[s.name])
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", read, err)
	}
	return seconds, nil
}
