package learn

import (
	"math"
	"slices"
	"time"
)

// Detector scores a row by how far its most unusual feature is from that feature's baseline, in standard deviations.
type Detector struct {
	// Baselines has one for each feature, and then as many again for each slot of the season.
	Baselines []Baseline `json:"baselines"`
}

// Baseline is a running level and spread that no single value can move far.
type Baseline struct {
	Rows  int64   `json:"rows"`
	Level float64 `json:"level"`
	// Deviation is the mean absolute one.
	Deviation float64 `json:"deviation"`
	// First holds the values until there are enough to begin from their median.
	First []float64 `json:"first,omitempty"`
	// Strays counts the latest values that were all clipped or, in a constant, how far changes outweigh repeats.
	Strays int `json:"strays,omitempty"`
}

// Finding is a row whose score, before it was learned, reached the threshold.
type Finding struct {
	Stamp
	Key      string  `json:"key"`
	Feature  int     `json:"feature"`
	Value    float64 `json:"value"`
	Expected float64 `json:"expected"`
	Score    float64 `json:"score"`
}

// The defaults of an anomaly model.
const AnomalyHalfLife, AnomalyThreshold = 1000, 4

const (
	warmUp = 20
	// clip, in standard deviations, is the farthest that a value is taken to be when it is learned.
	clip = 4
	// mostStrays in a row are a new normal, and the baseline begins again.
	mostStrays = 256
	// highestScore is that of any change in what has been constant.
	highestScore = 1000
)

// Slots is how many parts the season has: one for each hour, but from 24 to 168.
func (s *Settings) Slots() int {
	if s.Season == 0 {
		return 0
	}
	return int(max(24, min(s.Season/time.Hour, 168)))
}

func (s *Settings) hasTime(inputs []Value) bool { return s.Season == 0 || inputs[len(s.Textual)].Known }

func newDetector(s *Settings) (Learner, int) {
	count := len(s.Textual) * (1 + s.Slots())
	return &Detector{make([]Baseline, count)}, 32 + count*(56+8*warmUp)
}

func (d *Detector) clone() Learner { return &Detector{slices.Clone(d.Baselines)} }

// seasonal returns the baselines of a row's slot, or nil.
func (d *Detector) seasonal(s *Settings, inputs []Value) []Baseline {
	if s.Season == 0 || !s.hasTime(inputs) {
		return nil
	}
	season := float64(s.Season.Microseconds())
	within := math.Mod(math.Mod(inputs[len(s.Textual)].Number, season)+season, season)
	return d.Baselines[len(s.Textual)*(1+min(int(within*float64(s.Slots())/season), s.Slots()-1)):]
}

// judge goes by the slot's baseline once that is ready, and by that of all rows until then.
func (d *Detector) judge(s *Settings, inputs []Value) (worst Finding, judged bool) {
	seasonal := d.seasonal(s, inputs)
	for feature, input := range inputs[:len(s.Textual)] {
		b := &d.Baselines[feature]
		if seasonal != nil && seasonal[feature].Ready() {
			b = &seasonal[feature]
		}
		if !input.Known || !b.Ready() {
			continue
		}
		score := min(math.Abs(input.Number-b.Level)/max(b.Spread(), negligible), highestScore)
		if !judged || score > worst.Score {
			worst, judged = Finding{Feature: feature, Value: input.Number, Expected: b.Level, Score: score}, true
		}
	}
	return worst, judged
}

func (d *Detector) predict(s *Settings, inputs []Value) Value {
	worst, judged := d.judge(s, inputs)
	return Value{Number: worst.Score, Known: judged}
}

func (d *Detector) learn(s *Settings, row *Row, _ *room) (result outcome, _ bool) {
	if worst, judged := d.judge(s, row.Inputs); judged {
		if result.Tally = (Tally{Rows: 1}); worst.Score >= s.Threshold {
			found := worst
			found.Stamp, found.Key = row.Stamp, row.Key.Text
			result.Sum, result.finding = 1, &found
		}
	}
	seasonal, rate := d.seasonal(s, row.Inputs), 1-s.decay()
	for feature, input := range row.Inputs[:len(s.Textual)] {
		if !input.Known {
			continue
		}
		if d.Baselines[feature].add(input.Number, rate); seasonal != nil {
			seasonal[feature].add(input.Number, rate)
		}
	}
	return result, true
}

// Ready reports whether the baseline has seen enough to judge.
func (b *Baseline) Ready() bool { return b.Rows >= warmUp }

// Spread is the standard deviation of normal values with the baseline's mean absolute one.
func (b *Baseline) Spread() float64 { return b.Deviation * math.Sqrt(math.Pi/2) }

func (b *Baseline) add(x, rate float64) {
	if b.Rows++; b.Rows <= warmUp {
		if b.First = append(slices.Clip(b.First), x); b.Ready() {
			b.begin()
		}
		return
	}
	if b.Deviation == 0 {
		b.addToConstant(x)
		return
	}
	distance := x - b.Level
	if limit := clip * b.Spread(); math.Abs(distance) <= limit {
		b.Strays = 0
	} else if distance, b.Strays = math.Copysign(limit, distance), b.Strays+1; b.Strays == mostStrays {
		*b = Baseline{}
		return
	}
	rate = max(rate, 1/float64(b.Rows))
	b.Level, b.Deviation = b.Level+rate*distance, b.Deviation+rate*(math.Abs(distance)-b.Deviation)
}

// addToConstant has no spread to clip a value by, so it learns none. It begins again once over a fifth of them differ.
func (b *Baseline) addToConstant(x float64) {
	if x == b.Level {
		b.Strays = max(b.Strays-1, 0)
	} else if b.Strays += 4; b.Strays >= mostStrays {
		*b = Baseline{}
	}
}

// begin clips the first values by their median distance from their median or, if most are equal, by the least of the
// farthest quarter.
func (b *Baseline) begin() {
	median := func(values []float64) float64 {
		slices.Sort(values)
		return (values[warmUp/2-1] + values[warmUp/2]) / 2
	}
	values := slices.Clone(b.First)
	b.Level, b.First = median(values), nil
	for i, x := range values {
		values[i] = math.Abs(x - b.Level)
	}
	const perMedianDeviation = 1.4826
	limit := clip * perMedianDeviation * median(values)
	if limit == 0 {
		limit = clip * values[warmUp*3/4]
	}
	for _, distance := range values {
		b.Deviation += min(distance, limit) / warmUp
	}
}
