// Package learn has the online learners. It does no I/O, and reads no clock: a Model is a function of its settings and
// of the rows that it was given, in their order. The JSON of a Model is stored, and Version covers both that layout
// and what each learner makes of a row.
package learn

import (
	"math"
	"time"
)

// Version numbers the stored form of a Model.
const Version = 1

// Algorithm names a learner.
type Algorithm string

// The algorithms.
const (
	KMeans  Algorithm = "kmeans"
	Tree    Algorithm = "hoeffding_tree"
	Linear  Algorithm = "linear"
	Anomaly Algorithm = "anomaly"
	Bandit  Algorithm = "bandit"
)

// Settings is what a model is told before its first row.
type Settings struct {
	Algorithm Algorithm `json:"algorithm"`
	// Textual says of each feature whether it is text or a number.
	Textual []bool `json:"textual,omitempty"`

	K int `json:"k,omitempty"`
	// HalfLife is the number of rows after which a row counts for half. With 0 nothing is forgotten.
	HalfLife    float64       `json:"half_life,omitempty"`
	GracePeriod int           `json:"grace_period,omitempty"`
	Delta       float64       `json:"delta,omitempty"`
	Season      time.Duration `json:"season,omitempty"`
	Threshold   float64       `json:"threshold,omitempty"`
	Arms        []string      `json:"arms,omitempty"`
}

// decay is what is left of an old row's weight after one more row.
func (s *Settings) decay() float64 {
	if s.HalfLife == 0 {
		return 1
	}
	return math.Exp2(-1 / s.HalfLife)
}

// The limits of one model. What would pass one is left out.
const (
	MostBytes     = 32 << 20
	MostKeys      = 100_000
	MostFeatures  = 64
	MostTextBytes = 256
	// largest keeps sums of squares finite.
	largest = 1e100
)

// Value is a number or a text. The zero Value is missing.
type Value struct {
	Number float64
	Text   string
	Known  bool
}

// Number is missing for NaN, and for what is too large to compute with.
func Number(x float64) Value {
	if math.Abs(x) <= largest {
		return Value{Number: x, Known: true}
	}
	return Value{}
}

// Text is missing for what is too long to keep.
func Text(text string) Value {
	if len(text) <= MostTextBytes {
		return Value{Text: text, Known: true}
	}
	return Value{}
}

// Row is what a model learns from.
type Row struct {
	// Key is the empty text in a model that has none.
	Key Value
	// Inputs has the features and then, with a season, the time in microseconds. For a bandit it has the arm.
	Inputs []Value
	// Target is the label or the reward.
	Target Value
	Stamp
}

// Stamp places a row in its stream. It is only ever shown.
type Stamp struct {
	ID     int64 `json:"id"`
	Commit int64 `json:"commit"`
	Time   int64 `json:"time"`
}

// Learner is the model of one key: *Clusters, *Hoeffding, *Regression, *Detector or *Arms.
type Learner interface {
	// learn judges a row by what it knew before, and then takes it in, unless that would pass a limit.
	learn(s *Settings, row *Row, room *room) (_ outcome, learned bool)
	predict(s *Settings, inputs []Value) Value
	// clone returns one that can learn without changing this one.
	clone() Learner
}

// outcome is how a learner did on one row.
type outcome struct {
	Tally
	// continuous says that the label was neither 0 nor 1.
	continuous bool
	finding    *Finding
}

// room counts a model's memory by formulas of our own, so that every process finds it full at the same row.
type room struct {
	Used int `json:"used"`
	// Full says that some limit has left something out.
	Full bool `json:"full,omitempty"`
}

// take grants some bytes, if they fit and the taker is within its own limit.
func (r *room) take(bytes int, within bool) bool {
	if !within || r.Used+bytes > MostBytes {
		r.Full = true
		return false
	}
	r.Used += bytes
	return true
}

// entryBytes is charged for an entry of a map, beyond its text.
const entryBytes = 64

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func square(x float64) float64 { return x * x }
