package learn

import (
	"math"
	"slices"
)

// Regression is logistic for as long as every label has been 0 or 1, and least squares from then on. Each number has
// a term, in which a missing value counts as the mean, and so has each category.
type Regression struct {
	Terms []term `json:"terms"`
	// Categories has one vocabulary for each feature, and Places the term of each word in it. A number has one place.
	Categories []vocabulary `json:"categories"`
	Places     [][]int      `json:"places"`
	// Seen has a bit for each number that has had a value.
	Seen uint64  `json:"seen"`
	Rows int64   `json:"rows"`
	Last float64 `json:"last"`

	Squares  leastSquares `json:"squares"`
	Logistic *logistic    `json:"logistic"`
}

type term struct {
	Feature int `json:"feature"`
	// Category is -1 for a number.
	Category int `json:"category"`
}

// MostTerms bounds the numbers and categories of a linear model together.
const MostTerms = 128

func termBytes(number int) int { return 128 + 8*number }

func newRegression(s *Settings) (Learner, int) {
	r := &Regression{Categories: make([]vocabulary, len(s.Textual)), Places: make([][]int, len(s.Textual)), Logistic: &logistic{}}
	bytes := 320 + 56*len(s.Textual)
	for feature, textual := range s.Textual {
		if !textual {
			bytes += termBytes(len(r.Terms))
			r.addTerm(term{feature, -1})
		}
	}
	return r, bytes
}

func (r *Regression) addTerm(t term) {
	r.Places[t.Feature], r.Terms = append(slices.Clip(r.Places[t.Feature]), len(r.Terms)), append(slices.Clip(r.Terms), t)
	if r.Squares.addTerm(); r.Logistic != nil {
		r.Logistic.Terms = append(r.Logistic.Terms, slope{})
	}
}

func (r *Regression) clone() Learner {
	copied := *r
	copied.Categories, copied.Places, copied.Squares = slices.Clone(r.Categories), slices.Clone(r.Places), r.Squares.clone()
	if r.Logistic != nil {
		copied.Logistic = &logistic{r.Logistic.Bias, slices.Clone(r.Logistic.Terms)}
	}
	return &copied
}

// encode gives each term's distance from its mean, which is 0 for a feature that is missing or has a new category.
func (r *Regression) encode(s *Settings, inputs []Value, x []float64) []float64 {
	x = x[:len(r.Terms)]
	clear(x)
	for feature, input := range inputs {
		if !s.Textual[feature] {
			if at := r.Places[feature][0]; input.Known {
				x[at] = input.Number - r.Squares.Means[at]
			}
		} else if category := r.Categories[feature].find(input); category >= 0 {
			for each, at := range r.Places[feature] {
				x[at] = oneIf(each == category) - r.Squares.Means[at]
			}
		}
	}
	return x
}

// scale standardises a term for the logistic model. That of a category is 1, lest a rare one count for too much.
func (r *Regression) scale(at int) float64 {
	if r.Terms[at].Category >= 0 {
		return 1
	}
	return math.Sqrt(r.Squares.moments(at).precision())
}

// farthest, in standard deviations, is the most that one feature counts for in the logistic model.
const farthest = 10

func (r *Regression) standardise(x []float64) []float64 {
	for at := range x {
		x[at] = max(-farthest, min(x[at]*r.scale(at), farthest))
	}
	return x
}

func (r *Regression) estimate(s *Settings, inputs []Value) float64 {
	var buffer [MostTerms]float64
	x := r.encode(s, inputs, buffer[:])
	if r.Logistic != nil {
		return r.Logistic.chance(r.standardise(x))
	}
	return r.Squares.estimate(x)
}

func (r *Regression) predict(s *Settings, inputs []Value) Value {
	return Value{Number: r.estimate(s, inputs), Known: true}
}

func (r *Regression) learn(s *Settings, row *Row, room *room) (result outcome, _ bool) {
	label := row.Target.Number
	if r.Rows > 0 {
		estimate := r.estimate(s, row.Inputs)
		result.Tally = Tally{
			Rows: 1, Right: oneIf(oneIf(estimate > 0.5) == label), Repeated: oneIf(label == r.Last),
			Sum: min(square(estimate-label), largest*largest), Naive: square(r.Squares.Label.Mean - label),
		}
	}
	if result.continuous = label != 0 && label != 1; result.continuous {
		r.Logistic = nil
	}
	for feature, input := range row.Inputs {
		switch categories := &r.Categories[feature]; {
		case !input.Known:
		case !s.Textual[feature]:
			// Until its first value, a feature stood for a mean that was not yet known.
			if bit := uint64(1) << feature; r.Seen&bit == 0 {
				r.Seen, r.Squares.Means[r.Places[feature][0]] = r.Seen|bit, input.Number
			}
		case categories.find(input) < 0 && room.take(entryBytes+len(input.Text)+termBytes(len(r.Terms)), len(r.Terms) < MostTerms):
			r.addTerm(term{feature, len(categories.words)})
			*categories = categories.with(input.Text)
		}
	}
	var buffer [MostTerms]float64
	r.Squares.add(r.encode(s, row.Inputs, buffer[:]), label, s.decay())
	r.Rows, r.Last = r.Rows+1, label
	if r.Logistic != nil {
		r.Logistic.step(r.standardise(r.encode(s, row.Inputs, buffer[:])), label, s.decay())
	} else if r.Rows%int64(len(r.Terms)/8+1) == 0 { // which keeps the cost of a row quadratic in the terms
		r.Squares.solve()
	}
	return result, true
}

// Weight is what one unit of a feature, or one of its categories, adds to the estimate or to the log of the odds.
type Weight struct {
	Feature  int
	Category Value
	Value    float64
}

// Weights lists them in the features' own units.
func (r *Regression) Weights() (intercept float64, weights []Weight) {
	if intercept = r.Squares.Label.Mean; r.Logistic != nil {
		intercept = r.Logistic.Bias.Weight
	}
	for at, t := range r.Terms {
		weight := Weight{Feature: t.Feature, Value: r.Squares.Weights[at]}
		if r.Logistic != nil {
			weight.Value = r.Logistic.Terms[at].Weight * r.scale(at)
		}
		if t.Category >= 0 {
			weight.Category = Text(r.Categories[t.Feature].words[t.Category])
		}
		intercept, weights = intercept-weight.Value*r.Squares.Means[at], append(weights, weight)
	}
	return intercept, weights
}
