package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// optionsOf lists each algorithm's own, which come after algorithm and before key.
var optionsOf = map[learn.Algorithm][]string{
	learn.KMeans:  {"features", "k", "half_life"},
	learn.Tree:    {"features", "label", "grace_period", "delta"},
	learn.Linear:  {"features", "label", "half_life"},
	learn.Anomaly: {"features", "season", "time", "threshold", "half_life"},
	learn.Bandit:  {"arm", "reward", "arms", "half_life"},
}

// declaration reads a statement's options, and keeps its first mistake.
type declaration struct {
	*syntax.CreateModel
	stream *eventlog.Stream
	err    error
}

func (r *declaration) fail(at int, err *fault.Error) {
	if r.err == nil {
		r.err = err.At(at)
	}
}

func (r *declaration) find(name string) (syntax.Option, bool) {
	if i := slices.IndexFunc(r.Options, func(o syntax.Option) bool { return o.Name == name }); i >= 0 {
		return r.Options[i], true
	}
	return syntax.Option{}, false
}

func (r *declaration) require(name, meaning string) syntax.Option {
	option, given := r.find(name)
	if !given {
		r.fail(r.Name.Offset, fault.New(fault.Invalid, "the model needs the option %s", name).WithHint("it is %s", meaning))
	}
	return option
}

// number reads an option, if it is given.
func (r *declaration) number(name string, usual, least, most float64) float64 {
	option, given := r.find(name)
	if !given {
		return usual
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(option.Value), 64)
	if err != nil || !(value >= least && value <= most) {
		r.fail(option.Offset, fault.New(fault.Invalid, "%s is a number from %v to %v, not %.80q", name, least, most, option.Value))
	}
	return value
}

func (r *declaration) whole(name string, usual, least, most int) int {
	option, given := r.find(name)
	if !given {
		return usual
	}
	value, err := strconv.Atoi(strings.TrimSpace(option.Value))
	if err != nil || value < least || value > most {
		r.fail(option.Offset, fault.New(fault.Invalid, "%s is a whole number from %d to %d, not %.80q", name, least, most, option.Value))
	}
	return value
}

var readingNames = map[reading]string{asNumber: "a number or a BOOLEAN", asText: "a plain value", asTime: "a timestamp or a DATE"}

// columns reads each in the first way that it can be.
func (r *declaration) columns(option syntax.Option, ways ...reading) (found []column) {
	declared := r.stream.ScanColumns()
	for _, name := range option.Names() {
		i := schema.Find(declared, name)
		if i < 0 {
			r.fail(option.Offset, fault.New(fault.Invalid, "%s has no column %.80q", r.stream.Name, name).Suggest(name, schema.Names(r.stream.Columns)))
			return []column{{}}
		}
		way := slices.IndexFunc(ways, func(as reading) bool { return readAs(as, declared[i]).Type != "" })
		c := readAs(ways[max(way, 0)], declared[i])
		if way < 0 {
			r.fail(option.Offset, fault.New(fault.Invalid, "column %s is %s, and %s takes %s", c.Name, declared[i].Type, option.Name, readingNames[ways[len(ways)-1]]))
		} else if slices.Contains(found, c) {
			r.fail(option.Offset, fault.New(fault.Invalid, "column %q is named twice", c.Name))
			return found
		}
		found = append(found, c)
	}
	return found
}

func (r *declaration) column(option syntax.Option, as reading) *column {
	found := r.columns(option, as)
	if len(found) > 1 {
		r.fail(option.Offset, fault.New(fault.Invalid, "%s is one column", option.Name))
	}
	return &found[0]
}

func (r *declaration) algorithm() learn.Algorithm {
	var known []string
	for _, algorithm := range slices.Sorted(maps.Keys(optionsOf)) {
		known = append(known, string(algorithm))
	}
	option := r.require("algorithm", "one of "+strings.Join(known, ", "))
	algorithm := learn.Algorithm(strings.ToLower(option.Value))
	if optionsOf[algorithm] == nil {
		r.fail(option.Offset, fault.New(fault.Invalid, "there is no algorithm %.80q", option.Value).WithHint("the algorithms are %s", strings.Join(known, ", ")))
	}
	allowed := slices.Concat([]string{"algorithm"}, optionsOf[algorithm], []string{"key"})
	for _, option := range r.Options {
		if first, _ := r.find(option.Name); first != option {
			r.fail(option.Offset, fault.New(fault.Invalid, "option %s is given twice", option.Name))
		} else if !slices.Contains(allowed, option.Name) {
			r.fail(option.Offset, fault.New(fault.Invalid, "%s has no option %.80q", algorithm, option.Name).WithHint("its options are %s", strings.Join(allowed, ", ")))
		}
	}
	return algorithm
}

func define(name string, stream *eventlog.Stream, s *syntax.CreateModel) (*definition, error) {
	r := &declaration{CreateModel: s, stream: stream}
	d := &definition{Version: learn.Version, Name: name, Stream: stream.Name, From: stream.Expired}
	settings := &d.Settings
	if settings.Algorithm = r.algorithm(); r.err != nil {
		return nil, r.err
	}
	if key, given := r.find("key"); given {
		d.Key = r.column(key, asText)
	}
	settings.HalfLife = r.number("half_life", 0, 2, 1e12)
	switch settings.Algorithm {
	case learn.KMeans:
		r.features(d, asNumber)
		r.require("k", "the number of clusters")
		settings.K = r.whole("k", 0, 1, learn.MostClusters)
	case learn.Tree:
		r.supervised(d, asText)
		settings.GracePeriod, settings.Delta = r.whole("grace_period", 200, 1, 1e9), r.number("delta", 1e-7, 1e-100, 0.5)
	case learn.Linear:
		r.supervised(d, asNumber)
	case learn.Anomaly:
		r.features(d, asNumber)
		r.season(d)
		settings.Threshold, settings.HalfLife = r.number("threshold", learn.AnomalyThreshold, 0.1, 1000), r.number("half_life", learn.AnomalyHalfLife, 2, 1e12)
	case learn.Bandit:
		d.Inputs = []column{*r.column(r.require("arm", "the column that says which variant was tried"), asText)}
		d.Target = r.column(r.require("reward", "the column that says how well it did"), asNumber)
		r.arms(d)
	}
	return d, r.err
}

func (r *declaration) features(d *definition, ways ...reading) {
	option := r.require("features", "the columns to learn from, with commas between them")
	if d.Inputs = r.columns(option, ways...); len(d.Inputs) > learn.MostFeatures {
		r.fail(option.Offset, fault.New(fault.TooLarge, "a model has at most %d features, not %d", learn.MostFeatures, len(d.Inputs)))
	}
	for _, c := range d.Inputs {
		d.Settings.Textual = append(d.Settings.Textual, c.As == asText)
	}
}

func (r *declaration) supervised(d *definition, label reading) {
	r.features(d, asNumber, asText)
	option := r.require("label", "the column to predict")
	if d.Target = r.column(option, label); slices.ContainsFunc(d.Inputs, func(c column) bool { return c.Name == d.Target.Name }) {
		r.fail(option.Offset, fault.New(fault.Invalid, "column %s cannot be both the label and a feature", d.Target.Name))
	}
}

func (r *declaration) season(d *definition) {
	option, given := r.find("season")
	if time, timed := r.find("time"); !given && timed {
		r.fail(time.Offset, fault.New(fault.Invalid, "time places a row in a season, and none is given").WithHint("add season = '1 day', say"))
	}
	if !given {
		return
	}
	var err error
	if d.Settings.Season, err = option.Interval(); err != nil {
		r.fail(option.Offset, fault.From(err))
	}
	d.Inputs = append(d.Inputs, *r.column(r.require("time", "the column that places a row in the season, such as _time"), asTime))
}

// arms must be spelled as the column's values are, or they would never be rewarded.
func (r *declaration) arms(d *definition) {
	option, given := r.find("arms")
	if !given {
		return
	}
	arms := splitArms(option.Value)
	for i, arm := range arms {
		number, _ := strconv.ParseInt(arm, 10, 64)
		switch columnType := d.Inputs[0].Type; {
		case i >= learn.MostArms:
			r.fail(option.Offset, fault.New(fault.TooLarge, "a bandit has at most %d arms", learn.MostArms))
			return
		case arm == "" || len(arm) > learn.MostTextBytes || slices.Contains(arms[:i], arm):
			r.fail(option.Offset, fault.New(fault.Invalid, "the arm %.80q is empty, too long or named twice", arm))
		case columnType != "VARCHAR" && (columnType != "BIGINT" || strconv.FormatInt(number, 10) != arm):
			r.fail(option.Offset, fault.New(fault.Invalid, "the arm %.80q does not fit the column %s", arm, d.Inputs[0].Name).
				WithHint("arms lists the values of a column of text or integers"))
		}
	}
	d.Settings.Arms = arms
}

func splitArms(list string) (arms []string) {
	for arm := range strings.SplitSeq(list, ",") {
		arms = append(arms, strings.TrimSpace(arm))
	}
	return arms
}
