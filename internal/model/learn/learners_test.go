package learn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var none = Text("")

func numbers(xs ...float64) (values []Value) {
	for _, x := range xs {
		values = append(values, Number(x))
	}
	return values
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, not within %v of %v", what, got, within, want)
	}
}

func TestClustersAreFoundInSortedRowsOfAnyScale(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 1)), New(&Settings{Algorithm: KMeans, K: 4, Textual: []bool{false, false}})
	centres := [][]float64{{0, 0}, {1, 0}, {0, 1e6}, {1, 1e6}}
	for _, centre := range centres {
		for range 2000 {
			m.Learn(&Row{Key: none, Inputs: numbers(centre[0]+0.05*random.NormFloat64(), centre[1]+5e4*random.NormFloat64())})
		}
	}
	for _, want := range centres {
		got, rows := m.learners[""].(*Clusters).Centre(int(m.Predict(none, numbers(want...)).Number))
		near(t, "the small feature", got[0], want[0], 0.02)
		near(t, "the large feature", got[1], want[1], 2e4)
		near(t, "the size", rows, 2000, 100)
	}
}

func TestClustersKeepTheirNumbersAndCanForget(t *testing.T) {
	for halfLife, want := range map[float64]float64{0: 105, 100: 110} {
		random, m := rand.New(rand.NewPCG(1, 1)), New(&Settings{Algorithm: KMeans, K: 2, Textual: []bool{false}, HalfLife: halfLife})
		for i := range 6000 {
			m.Learn(&Row{Key: none, Inputs: numbers(float64(i%2*(100+i/3000*10)) + random.NormFloat64())})
			if number := m.Predict(none, numbers(0)).Number; number != 0 {
				t.Fatalf("after %d rows the first cluster is number %v", i, number)
			}
		}
		centre, _ := m.learners[""].(*Clusters).Centre(1)
		near(t, "the centre that moved", centre[0], want, 0.5)
	}
}

func TestTreeLearnsFromTextAndNumbers(t *testing.T) {
	s := &Settings{Algorithm: Tree, GracePeriod: 200, Delta: 1e-7, Textual: []bool{true, false}}
	random, m := rand.New(rand.NewPCG(1, 1)), New(s)
	// Neither feature alone, nor naive Bayes, tells the class.
	rule := func(plan string, spend float64) string {
		if plan == "trial" {
			return "stays"
		} else if (plan == "free") == (spend > 50) {
			return "upgrades"
		}
		return "leaves"
	}
	for range 40_000 {
		plan, spend := []string{"free", "free", "paid", "trial"}[random.IntN(4)], 100*random.Float64()
		m.Learn(&Row{Key: none, Inputs: []Value{Text(plan), Number(spend)}, Target: Text(rule(plan, spend))})
	}
	for _, plan := range []string{"free", "paid", "trial"} {
		for _, spend := range []float64{10, 90} {
			if got := m.Predict(none, []Value{Text(plan), Number(spend)}).Text; got != rule(plan, spend) {
				t.Errorf("%s at %v %s", plan, spend, got)
			}
		}
	}
	if !m.Predict(none, []Value{Text("new"), {}}).Known {
		t.Error("a new category and a missing number give no class")
	}
	branches := m.learners[""].(*Hoeffding).Branches(s)
	if len(branches) < 7 || branches[1].Value.Text != "trial" || branches[1].Class != "stays" || branches[1].Share != 1 {
		t.Errorf("the tree is %+v", branches)
	}
	inLeaves := 0.0
	for _, b := range branches {
		inLeaves += b.Rows * oneIf(b.IsLeaf)
	}
	near(t, "the rows at the root", branches[0].Rows, 40_000, 1e-6)
	near(t, "the rows in the leaves", inLeaves, 40_000, 1e-6)
}

func TestTreeStopsGrowing(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 1)), New(&Settings{Algorithm: Tree, GracePeriod: 2, Delta: 0.99, Textual: []bool{false}})
	for range 100_000 {
		m.Learn(&Row{Key: none, Inputs: numbers(random.Float64()), Target: Text([]string{"a", "b"}[random.IntN(2)])})
	}
	if nodes := len(m.learners[""].(*Hoeffding).Nodes); nodes != MostNodes || !m.Full || m.Skipped != 0 {
		t.Errorf("%d nodes, and %d rows skipped", nodes, m.Skipped)
	}
}

func TestLeastSquaresFindsTheWeights(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 1)), New(&Settings{Algorithm: Linear, Textual: []bool{false, false, true, false}})
	for i := range 3000 {
		at, size, city := 1.7e9+float64(i), random.Float64()/1000, random.IntN(2)
		label := 7 + 0.5*(at-1.7e9) - 4e5*size + 30*float64(city) + 0.1*random.NormFloat64()
		m.Learn(&Row{Key: none, Inputs: []Value{Number(at), Number(size), Text([]string{"a", "b"}[city]), Number(3)}, Target: Number(label)})
	}
	_, weights := m.learners[""].(*Regression).Weights()
	near(t, "the weight of a large feature", weights[0].Value, 0.5, 1e-4)
	near(t, "the weight of a small one", weights[1].Value, -4e5, 50)
	near(t, "the weight of a constant", weights[2].Value, 0, 0)
	near(t, "the estimate", m.Predict(none, []Value{Number(1.7e9 + 4000), Number(0), Text("b"), {}}).Number, 2037, 0.1)
	near(t, "the estimate for a new category", m.Predict(none, []Value{Number(1.7e9), Number(0), Text("c"), {}}).Number, 22, 1)
	near(t, "the accuracy", m.Score(m.History.Total).Accuracy, 1, 0.001)
}

func TestLogisticFindsTheChances(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 1)), New(&Settings{Algorithm: Linear, Textual: []bool{false}})
	chance := func(x float64) float64 { return 1 / (1 + math.Exp(10-x/100)) }
	for range 20_000 {
		x := 1000 + 200*random.NormFloat64()
		m.Learn(&Row{Key: none, Inputs: numbers(x), Target: Number(oneIf(random.Float64() < chance(x)))})
	}
	for _, x := range []float64{700, 1000, 1100} {
		near(t, "the chance", m.Predict(none, numbers(x)).Number, chance(x), 0.03)
	}
	intercept, weights := m.learners[""].(*Regression).Weights()
	near(t, "the intercept", intercept, -10, 1)
	near(t, "the weight", weights[0].Value, 0.01, 0.001)
}

func TestBaselineWithstandsOutliersAndFollowsANewNormal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	m := New(&Settings{Algorithm: Anomaly, Textual: []bool{false}, HalfLife: AnomalyHalfLife, Threshold: AnomalyThreshold})
	for i := range 2000 {
		m.Learn(&Row{Key: none, Inputs: numbers(20 + random.NormFloat64() + 1e9*oneIf(i%100 == 3))})
	}
	near(t, "the score of six deviations", m.Predict(none, numbers(26)).Number, 6, 0.6)
	near(t, "the findings", float64(len(m.Findings)), 19, 1)
	for range 1000 {
		m.Learn(&Row{Key: none, Inputs: numbers(500 + random.NormFloat64())})
	}
	near(t, "the score of the new level", m.Predict(none, numbers(500)).Number, 0, 0.3)
}

func TestSeasonTellsNightFromDay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	m := New(&Settings{Algorithm: Anomaly, Textual: []bool{false}, HalfLife: AnomalyHalfLife, Threshold: AnomalyThreshold, Season: 24 * time.Hour})
	hour := float64(time.Hour.Microseconds())
	for i := -2400; i < 2400; i++ {
		m.Learn(&Row{Key: none, Inputs: numbers(100*oneIf((i+2400)%24 >= 8)+random.NormFloat64(), float64(i)*hour)})
	}
	near(t, "the score by day", m.Predict(none, numbers(100, 12*hour)).Number, 0, 1)
	near(t, "the score at night", m.Predict(none, numbers(100, 3*hour)).Number, 100, 25)
}

func TestBanditRegretsLittle(t *testing.T) {
	const rounds, seeds = 10_000, 20
	names, means := []string{"a", "b", "c", "d"}, []float64{0.04, 0.05, 0.07, 0.10}
	for kind, reward := range map[string]func(*rand.Rand, float64) float64{
		"clicks":  func(random *rand.Rand, mean float64) float64 { return oneIf(random.Float64() < mean) },
		"amounts": func(random *rand.Rand, mean float64) float64 { return 1000 * mean * random.ExpFloat64() },
		"sales":   func(random *rand.Rand, mean float64) float64 { return 50 * oneIf(random.Float64() < mean) },
	} {
		var shares []float64
		for seed := range uint64(seeds) {
			random, m := rand.New(rand.NewPCG(seed, 1)), New(&Settings{Algorithm: Bandit, Arms: names})
			regret, even := 0.0, rounds*(means[3]-sum(means)/4)
			for range rounds {
				arm := m.Choose(none, random)
				mean := means[slices.Index(names, arm.Text)]
				m.Learn(&Row{Key: none, Inputs: []Value{arm}, Target: Number(reward(random, mean))})
				regret += means[3] - mean
			}
			shares = append(shares, regret/even)
		}
		t.Logf("%s: the regret is %.3f of an even split's, and %.3f at worst", kind, sum(shares)/seeds, slices.Max(shares))
		if sum(shares)/seeds >= 0.25 {
			t.Errorf("%s: the regrets are %.2f", kind, shares)
		}
	}
}

func TestChanceOfBestIsHowOftenAnArmIsChosen(t *testing.T) {
	for _, scale := range []float64{1, 2.5} {
		random, m := rand.New(rand.NewPCG(1, 1)), New(&Settings{Algorithm: Bandit, Arms: []string{"a", "b", "c", "untried"}})
		for arm, counts := range map[string][2]int{"a": {30_000, 100_000}, "b": {33, 100}, "c": {0, 3}} {
			for i := range counts[1] {
				m.Learn(&Row{Key: none, Inputs: []Value{Text(arm)}, Target: Number(scale * oneIf(i < counts[0]))})
			}
		}
		chosen := map[string]float64{}
		for range 50_000 {
			chosen[m.Choose(none, random).Text] += 1.0 / 50_000
		}
		arms := m.learners[""].(*Arms).List()
		for _, arm := range arms {
			near(t, "the chance of "+arm.Name, arm.Chance, chosen[arm.Name], 0.01)
		}
		if scale == 1 { // with no wins in three trials, the share above x is (1 - x)^4
			near(t, "the top of an interval", arms[2].High, 1-math.Pow(0.025, 0.25), 1e-9)
		}
	}
}

func TestOneSpikeDoesNotBlindAConstantBaseline(t *testing.T) {
	for _, spikeAt := range []int{3, 50} {
		m := New(&Settings{Algorithm: Anomaly, Textual: []bool{false}, HalfLife: AnomalyHalfLife, Threshold: AnomalyThreshold})
		for i := range 500 {
			m.Learn(&Row{Key: none, Inputs: numbers(7 + 1e9*oneIf(i == spikeAt))})
		}
		near(t, "the level", m.learners[""].(*Detector).Baselines[0].Level, 7, 0)
		near(t, "the score of a smaller spike", m.Predict(none, numbers(1000)).Number, highestScore, 0)

		random := rand.New(rand.NewPCG(1, 1))
		for range 3000 {
			m.Learn(&Row{Key: none, Inputs: numbers(7 + random.NormFloat64())})
		}
		near(t, "the score of six deviations, once it varies", m.Predict(none, numbers(13)).Number, 6, 0.6)
	}
}

func TestABaselineThatIsMostlyConstantLearnsItsChanges(t *testing.T) {
	m := New(&Settings{Algorithm: Anomaly, Textual: []bool{false}, HalfLife: AnomalyHalfLife, Threshold: AnomalyThreshold})
	for i := range 2000 {
		m.Learn(&Row{Key: none, Inputs: numbers(oneIf(i > 100 && i%3 == 0))})
	}
	near(t, "the score of a usual change", m.Predict(none, numbers(1)).Number, 1.2, 0.3)
}

func TestBanditPredictsTheBestMeanSoFar(t *testing.T) {
	m := New(&Settings{Algorithm: Bandit, Arms: []string{"untried", "lost", "good"}})
	m.Learn(&Row{Key: none, Inputs: []Value{Text("unlisted")}, Target: Number(1)})
	if got := m.Predict(none, nil); got.Known {
		t.Errorf("with no trial it predicts %s", got.Text)
	}
	m.Learn(&Row{Key: none, Inputs: []Value{Text("lost")}, Target: Number(0)})
	for i := range 1000 {
		m.Learn(&Row{Key: none, Inputs: []Value{Text("good")}, Target: Number(oneIf(i%10 == 0))})
	}
	if got := m.Predict(none, nil).Text; got != "good" {
		t.Errorf("it predicts %s", got)
	}
}
