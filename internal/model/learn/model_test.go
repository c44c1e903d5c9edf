package learn

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func taught(s *Settings, rows []Row) *Model {
	m := New(s)
	for i := range rows {
		m.Learn(&rows[i])
	}
	return m
}

func encoded(t *testing.T, m *Model) []byte {
	t.Helper()
	state, err := m.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return state
}

var everyKind = []*Settings{
	{Algorithm: KMeans, K: 3, Textual: []bool{false, false}},
	{Algorithm: KMeans, K: 5, Textual: []bool{false, false}, HalfLife: 2},
	{Algorithm: Tree, GracePeriod: 20, Delta: 0.1, Textual: []bool{false, true}},
	{Algorithm: Linear, Textual: []bool{false, true}},
	{Algorithm: Linear, Textual: []bool{false, false}, HalfLife: 2},
	{Algorithm: Anomaly, Textual: []bool{false}, Season: time.Hour, Threshold: 1, HalfLife: 50},
	{Algorithm: Bandit},
	{Algorithm: Bandit, Arms: []string{"0", "1", "never"}, HalfLife: 2},
}

// messyRows has a value of the worst kind at some rate. Each value serves as a number and as text.
func messyRows(random *rand.Rand, count int, rate float64) (rows []Row) {
	worst := []float64{math.NaN(), math.Inf(1), -math.MaxFloat64, 1e100, -1e100, 1e-49, 5e-324, 0}
	value := func(x float64) Value {
		if random.Float64() < rate {
			x = worst[random.IntN(len(worst))]
		}
		v := Number(x)
		if v.Known {
			v.Text = fmt.Sprint(math.Round(x))
		}
		return v
	}
	for id := range count {
		x, label := random.NormFloat64(), 0.0
		if x > 0 {
			label = 1
		}
		rows = append(rows, Row{
			Key: value(float64(random.IntN(2))), Inputs: []Value{value(x), value(x + random.Float64())}, Target: value(label), Stamp: Stamp{ID: int64(id)},
		})
	}
	return rows
}

func TestForksAndStorageChangeNothing(t *testing.T) {
	for seed, rate := range []float64{0, 0.01, 0.3, 1} {
		for _, s := range everyKind {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			rows := messyRows(random, 2500, rate)
			m, earlier := New(s), map[*Model][]byte{}
			for i := range rows {
				if random.IntN(150) == 0 {
					var err error
					if earlier[m] = encoded(t, m); random.IntN(2) == 0 {
						m = m.Fork()
					} else if m, err = Decode(s, earlier[m]); err != nil {
						t.Fatal(err)
					} else {
						earlier[m] = encoded(t, m)
						m = m.Fork()
					}
				}
				m.Learn(&rows[i])
				if x := m.Predict(rows[i].Key, rows[i].Inputs).Number; math.IsNaN(x) || math.IsInf(x, 0) {
					t.Fatalf("%+v predicts %v for %+v", *s, x, rows[i])
				}
			}
			if !bytes.Equal(encoded(t, m), encoded(t, taught(s, rows))) || m.Rows+m.Skipped != int64(len(rows)) {
				t.Errorf("%+v differs from one that learned in one go", *s)
			}
			for old, was := range earlier {
				if !bytes.Equal(encoded(t, old), was) {
					t.Fatalf("%+v was changed by its fork", *s)
				}
			}
			for key, learner := range m.Learners() {
				if arms, isBandit := learner.(*Arms); isBandit {
					if chance := arms.List()[0].Chance; !(chance >= 0 && chance <= 1) {
						t.Errorf("%+v has %+v for %s", *s, arms.List(), key)
					}
				}
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, s := range everyKind {
		m := New(s)
		for i := range MostKeys + 10 {
			m.Learn(&Row{Key: Text(fmt.Sprint(i)), Inputs: []Value{{1, "0", true}, {2, "0", true}}, Target: Value{1, "1", true}})
		}
		if !m.Full || m.Used > MostBytes || m.Keys() > MostKeys || m.Skipped < 10 || !m.Predict(Text("0"), []Value{{1, "0", true}, {2, "0", true}}).Known && s.Algorithm != Anomaly {
			t.Errorf("%+v has %d keys in %d bytes, and skipped %d rows", *s, m.Keys(), m.Used, m.Skipped)
		}
	}
	var rows []Row
	for i := range 1000 {
		word := Value{float64(i), fmt.Sprint(i), true}
		rows = append(rows, Row{Key: Text(""), Inputs: []Value{word, word}, Target: word})
	}
	if m := taught(everyKind[2], rows); m.Rows != MostClasses {
		t.Errorf("a tree learned %d classes", m.Rows)
	}
	if m := taught(everyKind[6], rows); m.Rows != MostArms {
		t.Errorf("a bandit learned %d arms", m.Rows)
	}
	if m := taught(everyKind[3], rows); m.Skipped != 0 || len(m.learners[""].(*Regression).Terms) != MostTerms {
		t.Errorf("a regression skipped %d rows, or has too many terms", m.Skipped)
	}
	if Text(strings.Repeat("x", MostTextBytes+1)).Known {
		t.Error("a long text is kept")
	}
}

func TestHistoryCoversEveryRow(t *testing.T) {
	m := taught(everyKind[2], messyRows(rand.New(rand.NewPCG(1, 1)), 10_000, 0))
	var total Tally
	for _, point := range m.History.Points {
		if total.add(point.Tally); total.Rows != float64(point.Learned) || point.Last.ID != point.Learned-1 {
			t.Fatalf("%+v comes after %v rows", point, total.Rows)
		}
	}
	if total != m.History.Total || len(m.History.Points) > mostPoints || len(m.History.Points) < mostPoints/2 {
		t.Errorf("%d points add up to %+v, not %+v", len(m.History.Points), total, m.History.Total)
	}
}
