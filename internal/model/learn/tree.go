package learn

import (
	"math"
	"slices"
)

// Hoeffding is the tree of Domingos and Hulten: a leaf splits once enough rows show which split has the most
// information gain. Every split has two branches, and a row that lacks the feature takes the one that had more rows.
type Hoeffding struct {
	Classes vocabulary `json:"classes"`
	// Categories has one vocabulary for each feature, which is empty for a number.
	Categories []vocabulary `json:"categories"`
	// Nodes begins with the root.
	Nodes []*node `json:"nodes"`
	// Last is the class of the latest row.
	Last int `json:"last"`

	// own says of each node that no other tree shares it.
	own []bool
}

type node struct {
	// Counts has the weight of each class, which begins as Estimate, the parent's guess at this side of its split.
	Counts   []float64 `json:"counts"`
	Estimate []float64 `json:"estimate"`
	Split    *split    `json:"split,omitempty"`
	Leaf     *leaf     `json:"leaf"`
}

// split sends a row to the node Yes if its feature is at most Value or, for text, is the category with that number.
// The other rows go to the node after Yes.
type split struct {
	Feature int     `json:"feature"`
	Value   float64 `json:"value"`
	Yes     int     `json:"yes"`
	Missing int     `json:"missing"`
}

// The limits of one tree.
const (
	MostClasses    = 100
	MostCategories = 256
	MostNodes      = 4095
)

// tie is the Hoeffding bound below which two splits are as good as each other.
const tie = 0.05

// leadDecay lets a leaf change its way of predicting when the stream drifts.
const leadDecay = 0.98

func newHoeffding(s *Settings) (Learner, int) {
	root := &node{Leaf: newLeaf(s)}
	return &Hoeffding{Categories: make([]vocabulary, len(s.Textual)), Nodes: []*node{root}, Last: -1, own: []bool{true}}, 160 + 32*len(s.Textual) + nodeBytes(s, 0)
}

func nodeBytes(s *Settings, classes int) int { return 160 + 72*len(s.Textual) + 16*classes }

func (h *Hoeffding) clone() Learner {
	return &Hoeffding{h.Classes, slices.Clone(h.Categories), slices.Clone(h.Nodes), h.Last, make([]bool, len(h.Nodes))}
}

// encode gives categories their numbers, and NaN for what is missing or has none.
func (h *Hoeffding) encode(s *Settings, inputs []Value, x []float64) []float64 {
	for i, input := range inputs {
		if s.Textual[i] {
			input.Number = float64(h.Categories[i].find(input))
			input.Known = input.Number >= 0
		}
		if x = append(x, input.Number); !input.Known {
			x[i] = math.NaN()
		}
	}
	return x
}

// reach returns the number of a row's leaf. A category that is new is still not the one that a split asks for.
func (h *Hoeffding) reach(s *Settings, inputs []Value, x []float64) (at int) {
	for split := h.Nodes[0].Split; split != nil; split = h.Nodes[at].Split {
		switch value := x[split.Feature]; {
		case !inputs[split.Feature].Known:
			at = split.Missing
		case value == split.Value || value < split.Value && !s.Textual[split.Feature]:
			at = split.Yes
		default:
			at = split.Yes + 1
		}
	}
	return at
}

func (h *Hoeffding) predict(s *Settings, inputs []Value) Value {
	var buffer [MostFeatures]float64
	x := h.encode(s, inputs, buffer[:0])
	n := h.Nodes[h.reach(s, inputs, x)]
	if len(n.Counts) == 0 {
		return Value{}
	}
	if n.Leaf.Lead >= 0 {
		return Text(h.Classes.words[n.bayes(s, x)])
	}
	return Text(h.Classes.words[greatest(n.Counts)])
}

func (h *Hoeffding) learn(s *Settings, row *Row, room *room) (result outcome, _ bool) {
	class := h.Classes.admit(row.Target, MostClasses, room)
	if class < 0 {
		return result, false
	}
	for i, input := range row.Inputs {
		if s.Textual[i] {
			h.Categories[i].admit(input, MostCategories, room)
		}
	}
	var buffer [MostFeatures]float64
	x := h.encode(s, row.Inputs, buffer[:0])
	at := h.reach(s, row.Inputs, x)
	if !h.own[at] {
		shared := h.Nodes[at]
		h.Nodes[at], h.own[at] = &node{Counts: slices.Clone(shared.Counts), Estimate: shared.Estimate, Leaf: shared.Leaf.clone()}, true
	}
	n := h.Nodes[at]
	result.Tally = Tally{Rows: 1, Repeated: oneIf(class == h.Last)}
	if len(n.Counts) > 0 {
		byBayes, byMajority := oneIf(n.bayes(s, x) == class), oneIf(greatest(n.Counts) == class)
		if result.Right = byMajority; n.Leaf.Lead >= 0 {
			result.Right = byBayes
		}
		n.Leaf.Lead = n.Leaf.Lead*leadDecay + byBayes - byMajority
	}
	if more := class + 1 - len(n.Counts); more > 0 {
		if !room.take(8*more, true) {
			return result, false
		}
		n.Counts = append(n.Counts, make([]float64, more)...)
	}
	n.Counts[class]++
	n.Leaf.observe(s, x, class, room)
	if h.Last = class; n.Leaf.Rows%int64(s.GracePeriod) == 0 {
		h.trySplit(s, n, room)
	}
	return result, true
}

func (h *Hoeffding) trySplit(s *Settings, n *node, room *room) {
	var best, second candidate
	for feature := range n.Leaf.Features {
		switch c := n.Leaf.bestSplit(s, feature, len(n.Counts)); {
		case c.gain > best.gain:
			best, second = c, best
		case c.gain > second.gain:
			second = c
		}
	}
	bound := math.Log2(float64(max(len(n.Counts), 2))) * math.Sqrt(-math.Log(s.Delta)/(2*sum(n.Counts)))
	if best.gain < leastGain || best.gain-second.gain <= bound && bound >= tie ||
		!room.take(2*nodeBytes(s, len(n.Counts))-n.Leaf.Bytes, len(h.Nodes) < MostNodes) {
		return
	}
	n.Split, n.Leaf = &split{Feature: best.feature, Value: best.value, Yes: len(h.Nodes), Missing: len(h.Nodes)}, nil
	if sum(best.no) > sum(best.yes) {
		n.Split.Missing++
	}
	for _, estimate := range [][]float64{best.yes, best.no} {
		h.Nodes, h.own = append(h.Nodes, &node{Counts: slices.Clone(estimate), Estimate: estimate, Leaf: newLeaf(s)}), append(h.own, true)
	}
}

func greatest(values []float64) int { return slices.Index(values, slices.Max(values)) }

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
