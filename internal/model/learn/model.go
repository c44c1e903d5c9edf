package learn

import (
	"encoding/json"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
)

// Model has a learner for each key. Once it is no longer learning, it is safe for concurrent use.
type Model struct {
	Summary
	settings *Settings
	learners map[string]Learner
	// own has the keys whose learners no other Model shares.
	own map[string]bool
}

// Summary is what a model knows of all its keys together.
type Summary struct {
	// Rows counts those that were learned, and Skipped those that lacked something or met a limit.
	Rows    int64 `json:"rows"`
	Skipped int64 `json:"skipped"`
	room
	// Continuous says that some label of a linear model was neither 0 nor 1.
	Continuous bool    `json:"continuous,omitempty"`
	History    History `json:"history"`
	// Findings has the latest anomalies, oldest first.
	Findings []Finding `json:"findings,omitempty"`
}

const mostFindings = 1000

// New returns a model that has seen no row.
func New(settings *Settings) *Model {
	return &Model{settings: settings, learners: map[string]Learner{}, own: map[string]bool{}}
}

// Fork returns a model that goes on from this one, which must learn no more.
func (m *Model) Fork() *Model {
	fork := &Model{Summary: m.Summary, settings: m.settings, learners: maps.Clone(m.learners), own: map[string]bool{}}
	fork.History.Points, fork.Findings = slices.Clone(m.History.Points), slices.Clip(m.Findings)
	return fork
}

// newLearner also says what it takes before it has learned anything.
func newLearner(s *Settings) (_ Learner, bytes int) {
	switch s.Algorithm {
	case KMeans:
		return newClusters(s)
	case Tree:
		return newHoeffding(s)
	case Linear:
		return newRegression(s)
	case Anomaly:
		return newDetector(s)
	default:
		return newArms(s)
	}
}

func isMissing(v Value) bool { return !v.Known }

func (s *Settings) canLearn(row *Row) bool {
	switch s.Algorithm {
	case KMeans:
		return !slices.ContainsFunc(row.Inputs, isMissing)
	case Anomaly:
		return slices.ContainsFunc(row.Inputs[:len(s.Textual)], func(v Value) bool { return v.Known }) && s.hasTime(row.Inputs)
	case Bandit:
		return row.Target.Known && row.Inputs[0].Known
	default:
		return row.Target.Known
	}
}

// Learn takes in one row, which it does not keep.
func (m *Model) Learn(row *Row) {
	var result outcome
	learned := false
	if row.Key.Known && m.settings.canLearn(row) {
		if learner := m.edit(row.Key.Text); learner != nil {
			result, learned = learner.learn(m.settings, row, &m.room)
		}
	}
	if !learned {
		m.Skipped++
		return
	}
	m.Rows, m.Continuous = m.Rows+1, m.Continuous || result.continuous
	m.History.add(m.Rows, row.Stamp, result.Tally)
	if result.finding != nil {
		m.Findings = append(m.Findings[max(len(m.Findings)+1-mostFindings, 0):], *result.finding)
	}
}

// edit returns a key's learner to be changed, or nil if there is no room for another.
func (m *Model) edit(key string) Learner {
	learner := m.learners[key]
	switch {
	case m.own[key]:
		return learner
	case learner != nil:
		learner = learner.clone()
	default:
		var bytes int
		if learner, bytes = newLearner(m.settings); !m.take(bytes+entryBytes+len(key), len(m.learners) < MostKeys) {
			return nil
		}
	}
	m.learners[key], m.own[key] = learner, true
	return learner
}

// Predict gives a cluster's number, a class, an estimate, a score or the best arm. It is missing if the model cannot tell yet.
func (m *Model) Predict(key Value, inputs []Value) Value {
	if learner := m.learners[key.Text]; key.Known && learner != nil {
		return learner.predict(m.settings, inputs)
	}
	return Value{}
}

// Choose draws an arm of a bandit.
func (m *Model) Choose(key Value, random *rand.Rand) Value {
	learner := m.learners[key.Text]
	if !key.Known || learner == nil {
		learner, _ = newArms(m.settings)
	}
	return learner.(*Arms).choose(random)
}

// Keys counts the learners.
func (m *Model) Keys() int { return len(m.learners) }

// Learners visits them by key.
func (m *Model) Learners() iter.Seq2[string, Learner] {
	return func(yield func(string, Learner) bool) {
		for _, key := range slices.Sorted(maps.Keys(m.learners)) {
			if !yield(key, m.learners[key]) {
				return
			}
		}
	}
}

// Encode gives the same bytes for the same model.
func (m *Model) Encode() ([]byte, error) {
	return json.Marshal(struct {
		Summary
		Learners map[string]Learner `json:"learners"`
	}{m.Summary, m.learners})
}

// Decode reads what Encode gave for a model with the same settings.
func Decode(settings *Settings, encoded []byte) (*Model, error) {
	var stored struct {
		Summary
		Learners map[string]json.RawMessage `json:"learners"`
	}
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return nil, err
	}
	m := New(settings)
	m.Summary = stored.Summary
	for key, state := range stored.Learners {
		learner, _ := newLearner(settings)
		if err := json.Unmarshal(state, learner); err != nil {
			return nil, err
		}
		m.learners[key] = learner
	}
	return m, nil
}
