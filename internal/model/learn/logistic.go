package learn

import "math"

// logistic descends the log loss by AdaGrad, over standardised terms.
type logistic struct {
	Bias  slope   `json:"bias"`
	Terms []slope `json:"terms"`
}

type slope struct {
	Weight float64 `json:"weight"`
	// Squares adds up those of its gradients.
	Squares float64 `json:"squares"`
}

func (l *logistic) chance(x []float64) float64 {
	odds := l.Bias.Weight
	for i, term := range l.Terms {
		odds += term.Weight * x[i]
	}
	return 1 / (1 + math.Exp(-odds))
}

func (l *logistic) step(x []float64, label, decay float64) {
	miss := l.chance(x) - label
	l.Bias.descend(miss, decay)
	for i := range l.Terms {
		l.Terms[i].descend(miss*x[i], decay)
	}
}

func (s *slope) descend(gradient, decay float64) {
	const rate = 0.5
	s.Squares = s.Squares*decay + square(gradient)
	s.Weight -= rate * gradient / math.Sqrt(1+s.Squares)
}
