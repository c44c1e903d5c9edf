package learn

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Clusters is k-means. Each row moves its nearest centre, and joins a small weighted summary of all rows. Now and then
// the centres are fitted to that summary again, so neither an unlucky start nor sorted rows leave them stuck.
// Everything is kept in the features' own units, and standardised when distances are taken.
type Clusters struct {
	Features []moments `json:"features"`
	Centres  points    `json:"centres"`
	Summary  points    `json:"summary"`
	Rows     int64     `json:"rows"`
	// FitAt is the row at which the centres are next fitted.
	FitAt int64 `json:"fit_at"`
}

// MostClusters bounds k.
const MostClusters = 100

const (
	// seedings is how many fresh starts each fit tries. One must beat the present centres by a margin, which keeps their numbers steady.
	seedings, margin = 2, 0.98
	// lastGap is the most rows between two fits, in summaries.
	lastGap = 8
)

// summarySize is what the summary is cut back to, whenever it has twice as many points.
func summarySize(s *Settings) int { return max(128, 8*s.K) }

func newClusters(s *Settings) (Learner, int) {
	width := len(s.Textual)
	return &Clusters{Features: make([]moments, width)}, 160 + 24*width + 8*(width+1)*(2*summarySize(s)+s.K)
}

func (c *Clusters) clone() Learner {
	return &Clusters{slices.Clone(c.Features), c.Centres.clone(), c.Summary.clone(), c.Rows, c.FitAt}
}

func (c *Clusters) space(buffer []float64) space {
	for _, feature := range c.Features {
		buffer = append(buffer, feature.precision())
	}
	return buffer
}

func (c *Clusters) learn(s *Settings, row *Row, _ *room) (result outcome, _ bool) {
	var buffers [2][MostFeatures]float64
	x, decay := buffers[0][:len(row.Inputs)], s.decay()
	for i, input := range row.Inputs {
		x[i] = input.Number
		c.Features[i].add(x[i], decay)
	}
	if decay < 1 {
		c.Centres.fade(decay)
		c.Summary.fade(decay)
	}
	space := c.space(buffers[1][:0])
	if c.Centres.len() > 0 {
		nearest, distance := space.nearest(c.Centres, x)
		result.Tally = Tally{Rows: 1, Sum: distance}
		c.Centres.pull(nearest, x, 1)
	}
	c.Summary.add(x, 1)
	c.Rows++
	size := summarySize(s)
	if full, due := c.Summary.len() >= 2*size, c.Rows >= c.FitAt; full || due {
		random := rand.New(rand.NewPCG(uint64(c.Rows), 0))
		if due {
			c.fit(space, s.K, random)
			gap := min(c.Rows/8, int64(lastGap*size))
			if s.HalfLife > 0 {
				gap = min(gap, max(int64(s.HalfLife/2), 8))
			}
			c.FitAt = c.Rows + gap
		}
		if full {
			c.Summary = space.condense(c.Summary, size, random)
		}
	}
	return result, true
}

func (c *Clusters) fit(space space, k int, random *rand.Rand) {
	best, least := space.settle(c.Summary, space.seed(c.Summary, c.Centres, k, random))
	for range seedings {
		if centres, cost := space.settle(c.Summary, space.seed(c.Summary, points{}, k, random)); cost < margin*least && centres.len() >= best.len() {
			best, least = space.renumber(centres, best), cost
		}
	}
	c.Centres = best
}

// renumber gives each centre the number of an old one near it, the closest pairs first.
func (s space) renumber(centres, old points) points {
	type pair struct {
		from, to int
		distance float64
	}
	var pairs []pair
	for from := range centres.len() {
		for to := range centres.len() {
			distance := largest * largest * largest
			if to < old.len() {
				distance = s.distance(centres.at(from), old.at(to))
			}
			pairs = append(pairs, pair{from, to, distance})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	renumbered, moved, taken := centres.clone(), make([]bool, centres.len()), make([]bool, centres.len())
	for _, p := range pairs {
		if !moved[p.from] && !taken[p.to] {
			copy(renumbered.at(p.to), centres.at(p.from))
			renumbered.Weights[p.to], moved[p.from], taken[p.to] = centres.Weights[p.from], true, true
		}
	}
	return renumbered
}

// predict goes by the features that are there.
func (c *Clusters) predict(_ *Settings, inputs []Value) Value {
	var buffers [2][MostFeatures]float64
	x, space, known := buffers[0][:len(inputs)], c.space(buffers[1][:0]), false
	for i, input := range inputs {
		if x[i], known = input.Number, known || input.Known; !input.Known {
			space[i] = 0
		}
	}
	if !known {
		return Value{}
	}
	nearest, _ := space.nearest(c.Centres, x)
	return Number(float64(nearest))
}

// Len counts the centres, which are fewer than k while the distinct rows are.
func (c *Clusters) Len() int { return c.Centres.len() }

// Centre returns one, and the weight of the rows around it.
func (c *Clusters) Centre(number int) (features []float64, rows float64) {
	return c.Centres.at(number), c.Centres.Weights[number]
}
