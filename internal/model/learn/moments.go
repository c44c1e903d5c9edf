package learn

import "math"

// moments is a running mean and variance, by Welford's method.
type moments struct {
	Weight  float64 `json:"n"`
	Mean    float64 `json:"mean"`
	Squares float64 `json:"squares"`
}

// add first lets the earlier values decay.
func (m *moments) add(x, decay float64) {
	m.Weight = m.Weight*decay + 1
	distance := x - m.Mean
	m.Mean += distance / m.Weight
	m.Squares = m.Squares*decay + distance*(x-m.Mean)
}

func (m moments) variance() float64 { return m.Squares / max(m.Weight, 1) }

// negligible is a variance that counts as none, since dividing by it might overflow.
const negligible = 1e-100

// precision is what standardises a squared difference. It is 0 for a constant, which tells nothing.
func (m moments) precision() float64 {
	if variance := m.variance(); variance > negligible {
		return 1 / variance
	}
	return 0
}

func normalBelow(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }
