package topology

import "sync/atomic"

// tree is a spout's tuple and all that came from it.
type tree interface {
	// grow changes the count of its tuples that are not done. At zero it is acknowledged.
	grow(by int)
	root() any
}

type treeOf[T any] struct {
	open  atomic.Int64
	tuple T
	ack   func(T)
}

func (t *treeOf[T]) grow(by int) {
	if by != 0 && t.open.Add(int64(by)) == 0 {
		t.ack(t.tuple)
	}
}

func (t *treeOf[T]) root() any { return t.tuple }

// envelope is a tuple on its way to a task.
type envelope[T any] struct {
	tuple T
	key   string
	tree  tree
}
