package learn

import (
	"math"
	"slices"
)

// leaf is what a tree knows of the rows that have reached one of its ends.
type leaf struct {
	Features []observed `json:"features"`
	Rows     int64      `json:"rows"`
	// Lead is how many more of them naive Bayes got right than the majority class did, lately. Whichever is ahead predicts.
	Lead float64 `json:"lead"`
	// Bytes is what Features has taken of the model's room.
	Bytes int `json:"bytes"`
}

// observed is one feature's values, by class. Numbers are taken to be normally distributed in each.
type observed struct {
	All     moments `json:"all"`
	Numbers []bell  `json:"numbers,omitempty"`
	// Categories has first the count of all, and then that of each.
	Categories [][]float64 `json:"categories,omitempty"`
}

type bell struct {
	moments
	Least float64 `json:"least"`
	Most  float64 `json:"most"`
}

func newLeaf(s *Settings) *leaf { return &leaf{Features: make([]observed, len(s.Textual))} }

func (l *leaf) clone() *leaf {
	copied := *l
	copied.Features = slices.Clone(l.Features)
	for i := range copied.Features {
		o := &copied.Features[i]
		o.Numbers, o.Categories = slices.Clone(o.Numbers), slices.Clone(o.Categories)
		for class, counts := range o.Categories {
			o.Categories[class] = slices.Clone(counts)
		}
	}
	return &copied
}

// lengthen makes a list reach an index, if there is room.
func lengthen[T any](l *leaf, list *[]T, index, bytesEach int, room *room) bool {
	if more := index + 1 - len(*list); more > 0 && room.take(more*bytesEach, true) {
		*list, l.Bytes = append(*list, make([]T, more)...), l.Bytes+more*bytesEach
	}
	return index < len(*list)
}

func (l *leaf) observe(s *Settings, x []float64, class int, room *room) {
	l.Rows++
	for i, value := range x {
		switch o := &l.Features[i]; {
		case math.IsNaN(value):
		case s.Textual[i]:
			if lengthen(l, &o.Categories, class, 24, room) && lengthen(l, &o.Categories[class], int(value)+1, 8, room) {
				o.Categories[class][0]++
				o.Categories[class][int(value)+1]++
			}
		case lengthen(l, &o.Numbers, class, 40, room):
			b := &o.Numbers[class]
			if b.Weight == 0 {
				b.Least, b.Most = value, value
			}
			b.Least, b.Most = min(b.Least, value), max(b.Most, value)
			b.add(value, 1)
			o.All.add(value, 1)
		}
	}
}

// count returns how many rows of a class had a category, and how many had any.
func (o *observed) count(class, category int) (these, all float64) {
	if class >= len(o.Categories) || len(o.Categories[class]) == 0 {
		return 0, 0
	}
	if counts := o.Categories[class]; category+1 < len(counts) {
		return counts[category+1], counts[0]
	}
	return 0, o.Categories[class][0]
}

func (o *observed) categories() (count int) {
	for _, counts := range o.Categories {
		count = max(count, len(counts)-1)
	}
	return count
}

// bayes returns the likeliest class, if the features are independent.
func (n *node) bayes(s *Settings, x []float64) int {
	var buffer [MostClasses]float64
	scores := buffer[:len(n.Counts)]
	for class, count := range n.Counts {
		scores[class] = math.Log(count)
	}
	for i, value := range x {
		switch o := &n.Leaf.Features[i]; {
		case math.IsNaN(value):
		case s.Textual[i]:
			categories := float64(o.categories())
			for class := range scores {
				these, all := o.count(class, int(value))
				scores[class] += math.Log((these + 1) / (all + categories + 1))
			}
		case o.All.precision() > 0:
			overall := o.All.variance()
			for class := range scores {
				mean, variance := o.All.Mean, overall
				if class < len(o.Numbers) && o.Numbers[class].Weight > 0 {
					// One made-up row with the variance of all classes keeps a class of few rows from being too sure.
					b := &o.Numbers[class]
					mean, variance = b.Mean, (b.Squares+overall)/b.Weight
				}
				scores[class] -= (square(value-mean)/variance + math.Log(variance)) / 2
			}
		}
	}
	return greatest(scores)
}

// candidate is a split, with the classes that it would send each way.
type candidate struct {
	feature     int
	value, gain float64
	yes, no     []float64
}

const (
	// thresholds is how many are tried, evenly spaced, for a number.
	thresholds = 10
	// leastShare of the rows must go each way, and leastGain is more than rounding.
	leastShare, leastGain = 0.01, 1e-9
)

func (l *leaf) bestSplit(s *Settings, feature, classes int) (best candidate) {
	o, yes, no := &l.Features[feature], make([]float64, classes), make([]float64, classes)
	consider := func(value float64) {
		if gain := informationGain(yes, no); gain > best.gain {
			best = candidate{feature, value, gain, slices.Clone(yes), slices.Clone(no)}
		}
	}
	if s.Textual[feature] {
		for category := range o.categories() {
			for class := range classes {
				these, all := o.count(class, category)
				yes[class], no[class] = these, all-these
			}
			consider(float64(category))
		}
		return best
	}
	least, most := largest, -largest
	for _, b := range o.Numbers {
		if b.Weight > 0 {
			least, most = min(least, b.Least), max(most, b.Most)
		}
	}
	for step := 1.0; step <= thresholds && least < most; step++ {
		value := least + (most-least)*step/(thresholds+1)
		for class, b := range o.Numbers {
			yes[class] = b.upTo(value)
			no[class] = b.Weight - yes[class]
		}
		consider(value)
	}
	return best
}

// upTo estimates how many values were at most one.
func (b bell) upTo(value float64) float64 {
	switch {
	case value < b.Least:
		return 0
	case value >= b.Most:
		return b.Weight
	default:
		return b.Weight * normalBelow((value-b.Mean)*math.Sqrt(b.precision()))
	}
}

func informationGain(yes, no []float64) float64 {
	// The entropy of some counts, times their sum, is spread(sum) less the spread of each.
	spread := func(count float64) float64 { return count * math.Log2(max(count, negligible)) }
	yeses, noes := sum(yes), sum(no)
	if total := yeses + noes; total == 0 || min(yeses, noes) < leastShare*total {
		return 0
	}
	gain := spread(yeses+noes) - spread(yeses) - spread(noes)
	for class := range yes {
		gain += spread(yes[class]) + spread(no[class]) - spread(yes[class]+no[class])
	}
	return gain / (yeses + noes)
}
