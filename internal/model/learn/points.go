package learn

import (
	"math"
	"math/rand/v2"
	"slices"
)

// points is weighted vectors of one length, laid end to end.
type points struct {
	Values  []float64 `json:"values"`
	Weights []float64 `json:"weights"`
}

func (p points) len() int { return len(p.Weights) }

func (p points) at(i int) []float64 {
	width := len(p.Values) / len(p.Weights)
	return p.Values[i*width : (i+1)*width]
}

func (p points) clone() points { return points{slices.Clone(p.Values), slices.Clone(p.Weights)} }

func (p *points) add(x []float64, weight float64) {
	p.Values, p.Weights = append(p.Values, x...), append(p.Weights, weight)
}

func (p points) fade(decay float64) {
	for i := range p.Weights {
		p.Weights[i] *= decay
	}
}

// pull makes a point the mean of itself and another.
func (p points) pull(i int, x []float64, weight float64) {
	if p.Weights[i] += weight; weight == 0 {
		return
	}
	point, share := p.at(i), weight/p.Weights[i]
	if share == 1 {
		copy(point, x)
		return
	}
	for j := range point {
		point[j] += share * (x[j] - point[j])
	}
}

// space has what each squared difference is multiplied by.
type space []float64

func (s space) distance(a, b []float64) (sum float64) {
	a, b = a[:len(s)], b[:len(s)]
	for i, scale := range s {
		sum += scale * square(a[i]-b[i])
	}
	return sum
}

func (s space) nearest(among points, x []float64) (nearest int, least float64) {
	least = math.Inf(1)
	for i := range among.len() {
		if distance := s.distance(among.Values[i*len(s):], x); distance < least {
			nearest, least = i, distance
		}
	}
	return nearest, least
}

// seeding is k-means++: each centre is drawn from the points, by their weights and squared distances from those so far.
type seeding struct {
	space
	rows, centres points
	// owners has each point's nearest centre, and gaps its distance from that.
	owners []int
	gaps   []float64
}

func (s space) newSeeding(rows points) *seeding {
	return &seeding{space: s, rows: rows, owners: make([]int, rows.len()), gaps: slices.Repeat([]float64{1}, rows.len())}
}

func (s *seeding) add(centre []float64) {
	number := s.centres.len()
	s.centres.add(centre, 0)
	for i := range s.gaps {
		if gap := s.distance(s.rows.Values[i*len(s.space):], centre); number == 0 || gap < s.gaps[i] {
			s.owners[i], s.gaps[i] = number, gap
		}
	}
}

// draw returns -1 if every point is on a centre.
func (s *seeding) draw(random *rand.Rand) int {
	total := 0.0
	for i, gap := range s.gaps {
		total += gap * s.rows.Weights[i]
	}
	drawn, left := -1, random.Float64()*total
	for i := 0; i < len(s.gaps) && left >= 0; i++ {
		if share := s.gaps[i] * s.rows.Weights[i]; share > 0 {
			drawn, left = i, left-share
		}
	}
	return drawn
}

// gain is how much a point would lower the cost as a centre.
func (s *seeding) gain(point int) (gain float64) {
	x := s.rows.at(point)
	for i, gap := range s.gaps {
		gain += s.rows.Weights[i] * max(gap-s.distance(s.rows.Values[i*len(s.space):], x), 0)
	}
	return gain
}

// grow takes the best of some draws for each further centre.
func (s *seeding) grow(count, draws int, random *rand.Rand) {
	for s.centres.len() < count {
		best := s.draw(random)
		if best < 0 {
			return
		}
		if draws > 1 && s.centres.len() > 0 {
			most := s.gain(best)
			for range draws - 1 {
				other := s.draw(random)
				if gain := s.gain(other); gain > most {
					best, most = other, gain
				}
			}
		}
		s.add(s.rows.at(best))
	}
}

// seed adds centres to some, up to k.
func (s space) seed(rows, centres points, k int, random *rand.Rand) points {
	seeding := s.newSeeding(rows)
	for i := range centres.len() {
		seeding.add(centres.at(i))
	}
	seeding.grow(k, 2+int(math.Log(float64(k))), random)
	return seeding.centres
}

// condense replaces points by at most some means of neighbours.
func (s space) condense(rows points, count int, random *rand.Rand) points {
	seeding := s.newSeeding(rows)
	seeding.grow(count, 1, random)
	for i, owner := range seeding.owners {
		seeding.centres.pull(owner, rows.at(i), rows.Weights[i])
	}
	return seeding.centres
}

const mostRounds = 30

// settle is Lloyd's algorithm.
func (s space) settle(rows, centres points) (_ points, cost float64) {
	for round, last := 0, math.Inf(1); round < mostRounds; round, last = round+1, cost {
		next := points{slices.Clone(centres.Values), make([]float64, centres.len())}
		cost = 0
		for i, weight := range rows.Weights {
			nearest, distance := s.nearest(centres, rows.at(i))
			next.pull(nearest, rows.at(i), weight)
			cost += weight * distance
		}
		if centres = next; cost >= 0.9999*last {
			break
		}
	}
	return centres, cost
}
