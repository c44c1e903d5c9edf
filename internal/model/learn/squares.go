package learn

import (
	"math"
	"slices"
)

// leastSquares keeps the running covariances of the terms and the label, so its weights are those of a batch fit.
type leastSquares struct {
	Label moments   `json:"label"`
	Means []float64 `json:"means"`
	// Products has the lower triangle of the terms' sums of products, row by row, and WithLabel their sums with the label.
	Products  []float64 `json:"products"`
	WithLabel []float64 `json:"with_label"`
	Weights   []float64 `json:"weights"`
}

func (l leastSquares) clone() leastSquares {
	return leastSquares{l.Label, slices.Clone(l.Means), slices.Clone(l.Products), slices.Clone(l.WithLabel), slices.Clone(l.Weights)}
}

// addTerm adds one that was 0 in every row so far.
func (l *leastSquares) addTerm() {
	l.Means, l.WithLabel, l.Weights = append(l.Means, 0), append(l.WithLabel, 0), append(l.Weights, 0)
	l.Products = append(l.Products, make([]float64, len(l.Means))...)
}

func triangleRow(triangle []float64, i int) []float64 { return triangle[i*(i+1)/2:][:i+1] }

func (l *leastSquares) moments(i int) moments {
	return moments{l.Label.Weight, l.Means[i], triangleRow(l.Products, i)[i]}
}

// add takes the terms less their means, as estimate does.
func (l *leastSquares) add(x []float64, label, decay float64) {
	surprise := label - l.Label.Mean
	l.Label.add(label, decay)
	for i := range x {
		step, row := x[i]/l.Label.Weight, triangleRow(l.Products, i)
		for j := range row {
			row[j] = row[j]*decay + (x[i]-step)*x[j]
		}
		l.Means[i], l.WithLabel[i] = l.Means[i]+step, l.WithLabel[i]*decay+(x[i]-step)*surprise
	}
}

func (l *leastSquares) estimate(x []float64) float64 { return l.Label.Mean + dot(l.Weights, x) }

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// solve factors by Cholesky's method. A ridge, which fades quickly with the rows, settles terms that say the same thing.
func (l *leastSquares) solve() {
	ridge := float64(len(l.Means))/square(l.Label.Weight) + 1e-9
	factor, weights := slices.Clone(l.Products), l.Weights
	for i := range weights {
		row := triangleRow(factor, i)
		for j := range i {
			above := triangleRow(factor, j)
			row[j] = (row[j] - dot(row[:j], above)) / above[j]
		}
		if l.moments(i).precision() == 0 {
			clear(row)
			row[i], weights[i] = math.Inf(1), 0
			continue
		}
		row[i] = math.Sqrt(max(row[i]-dot(row[:i], row), 0) + ridge*row[i])
		weights[i] = (l.WithLabel[i] - dot(row[:i], weights)) / row[i]
	}
	for i := len(weights) - 1; i >= 0; i-- {
		row := triangleRow(factor, i)
		weights[i] = Number(weights[i] / row[i]).Number
		for j := range i {
			weights[j] -= row[j] * weights[i]
		}
	}
}
