package learn

import "slices"

// Branch is a node of a tree as users see it.
type Branch struct {
	// Parent is -1 at the root, which has no condition.
	Number, Parent, Depth int
	// A row comes here if it Passes or fails the test that its Feature is at most, or for text equal to, Value.
	Feature int
	Value   Value
	Passes  bool
	IsLeaf  bool
	// Class has the greatest Share of its Rows. Those that came before a split are shared out as the split estimated.
	Class       string
	Rows, Share float64
}

// reached counts, for each node and class, the rows that have come through since the node was made.
func (h *Hoeffding) reached() [][]float64 {
	reached := make([][]float64, len(h.Nodes))
	for number, n := range slices.Backward(h.Nodes) {
		counts := make([]float64, len(h.Classes.words))
		copy(counts, n.Counts)
		for class := range counts {
			if counts[class] -= countOf(n.Estimate, class); n.Split != nil {
				counts[class] += reached[n.Split.Yes][class] + reached[n.Split.Yes+1][class]
			}
		}
		reached[number] = counts
	}
	return reached
}

func countOf(counts []float64, class int) float64 {
	if class < len(counts) {
		return counts[class]
	}
	return 0
}

// Branches lists the nodes, each before those under it.
func (h *Hoeffding) Branches(s *Settings) (branches []Branch) {
	reached := h.reached()
	var visit func(b Branch, counts []float64)
	visit = func(b Branch, counts []float64) {
		split := h.Nodes[b.Number].Split
		if b.IsLeaf, b.Rows = split == nil, sum(counts); b.Rows > 0 {
			b.Class, b.Share = h.Classes.words[greatest(counts)], slices.Max(counts)/b.Rows
		}
		if branches = append(branches, b); b.IsLeaf {
			return
		}
		value := Number(split.Value)
		if s.Textual[split.Feature] {
			value = Text(h.Categories[split.Feature].words[int(split.Value)])
		}
		for side := range 2 {
			child, other := split.Yes+side, split.Yes+1-side
			own := slices.Clone(reached[child])
			for class := range own {
				here, there := countOf(h.Nodes[child].Estimate, class), countOf(h.Nodes[other].Estimate, class)
				if here+there == 0 {
					here, there = sum(h.Nodes[child].Estimate), sum(h.Nodes[other].Estimate)
				}
				own[class] += (counts[class] - reached[child][class] - reached[other][class]) * here / (here + there)
			}
			visit(Branch{Number: child, Parent: b.Number, Depth: b.Depth + 1, Feature: split.Feature, Value: value, Passes: side == 0}, own)
		}
	}
	visit(Branch{Parent: -1}, reached[0])
	return branches
}
