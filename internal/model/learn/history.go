package learn

import "math"

// Tally adds up how a model did on rows that it had not yet learned.
type Tally struct {
	Rows float64 `json:"rows"`
	// Right counts the labels that were predicted, and Repeated those that equalled the one before.
	Right    float64 `json:"right"`
	Repeated float64 `json:"repeated"`
	// Sum is of squared errors, squared distances, anomalies or rewards. Naive is of the errors of the running mean.
	Sum   float64 `json:"sum"`
	Naive float64 `json:"naive"`
}

func (t *Tally) add(other Tally) {
	t.Rows, t.Right, t.Repeated = t.Rows+other.Rows, t.Right+other.Right, t.Repeated+other.Repeated
	t.Sum, t.Naive = t.Sum+other.Sum, t.Naive+other.Naive
}

// History cuts the learned rows into at most mostPoints runs of equal length, and the run that is under way.
type History struct {
	Total  Tally   `json:"total"`
	Points []Point `json:"points"`
	// Doublings is how often neighbouring runs have been joined.
	Doublings int `json:"doublings"`
}

// Point is one run. Learned counts the rows up to its end, and Last is the row there.
type Point struct {
	Tally
	Learned int64 `json:"learned"`
	Last    Stamp `json:"last"`
}

const shortestRun, mostPoints = 16, 128

func (h *History) add(learned int64, stamp Stamp, tally Tally) {
	if (learned-1)%(shortestRun<<h.Doublings) == 0 {
		if len(h.Points) == mostPoints {
			h.halve()
		}
		h.Points = append(h.Points, Point{})
	}
	point := &h.Points[len(h.Points)-1]
	point.Learned, point.Last = learned, stamp
	point.add(tally)
	h.Total.add(tally)
}

func (h *History) halve() {
	for i := range mostPoints / 2 {
		joined := h.Points[2*i+1]
		joined.add(h.Points[2*i].Tally)
		h.Points[i] = joined
	}
	h.Points, h.Doublings = h.Points[:mostPoints/2], h.Doublings+1
}

// Score is a tally as users read it. What does not apply is NaN.
type Score struct {
	// Accuracy is the share of right labels or, for a regression, of the variance that it explains.
	// Baseline is the accuracy of repeating the last label.
	Accuracy, Baseline float64
	// Metric names Value.
	Metric string
	Value  float64
}

// Score reads one of the model's tallies.
func (m *Model) Score(t Tally) Score {
	score := Score{Accuracy: math.NaN(), Baseline: math.NaN(), Value: t.Sum / t.Rows}
	switch algorithm := m.settings.Algorithm; {
	case algorithm == KMeans:
		score.Metric = "squared distance"
	case algorithm == Anomaly:
		score.Metric = "anomaly rate"
	case algorithm == Bandit:
		score.Metric = "reward"
	case m.Continuous:
		score.Accuracy, score.Metric, score.Value = max(1-t.Sum/t.Naive, 0), "root mean squared error", math.Sqrt(score.Value)
	default:
		score = Score{t.Right / t.Rows, t.Repeated / t.Rows, "error rate", (t.Rows - t.Right) / t.Rows}
	}
	return score
}
