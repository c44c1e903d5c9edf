package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// belief is a distribution of an arm's true mean: beta if it has wins and losses, and otherwise normal.
type belief struct {
	mean, spread float64
	wins, losses float64
}

func newBeta(wins, losses float64) belief {
	total := wins + losses
	b := belief{mean: wins / total, spread: math.Sqrt(wins*losses/(total+1)) / total}
	// Past this the two are alike, and the beta's series are slow to converge.
	if min(wins, losses) < 10_000 {
		b.wins, b.losses = wins, losses
	}
	return b
}

func (b belief) below(x float64) float64 {
	if b.wins == 0 {
		return normalBelow((x - b.mean) / b.spread)
	}
	return mathext.RegIncBeta(b.wins, b.losses, max(0, min(x, 1)))
}

func (b belief) quantile(p float64) float64 {
	if b.wins == 0 {
		return b.mean + b.spread*mathext.NormalQuantile(p)
	}
	return mathext.InvRegIncBeta(b.wins, b.losses, p)
}

func (b belief) draw(random *rand.Rand) float64 {
	if b.wins == 0 {
		return b.mean + b.spread*random.NormFloat64()
	}
	wins := drawGamma(b.wins, random)
	return wins / (wins + drawGamma(b.losses, random))
}

// drawGamma is Marsaglia and Tsang's method, for a shape of at least 1.
func drawGamma(shape float64, random *rand.Rand) float64 {
	for d := shape - 1.0/3; ; {
		z := random.NormFloat64()
		root := 1 + z/math.Sqrt(9*d)
		if v := root * root * root; v > 0 && math.Log(random.Float64()) < z*z/2+d-d*v+d*math.Log(v) {
			return d * v
		}
	}
}

// chancesOfBest integrates, so that it gives the same answer each time. The grid is fine wherever some belief is dense.
func chancesOfBest(beliefs []belief) []float64 {
	grid := []float64{math.Inf(1)}
	for _, b := range beliefs {
		for z := -5.0; z <= 7; z += 0.25 {
			grid = append(grid, b.mean+z*b.spread)
		}
	}
	slices.Sort(grid)
	chances, before, now := make([]float64, len(beliefs)), make([]float64, len(beliefs)), make([]float64, len(beliefs))
	for _, x := range slices.Compact(grid) {
		allBelow := 1.0
		for i, b := range beliefs {
			before[i], now[i] = now[i], b.below(x)
			allBelow *= (before[i] + now[i]) / 2
		}
		for i := 0; i < len(beliefs) && allBelow > 0; i++ {
			chances[i] += max(now[i]-before[i], 0) * allBelow / ((before[i] + now[i]) / 2)
		}
	}
	total := sum(chances)
	for i := range chances {
		chances[i] /= total
	}
	return chances
}
