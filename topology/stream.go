package topology

import (
	"encoding/json"
	"hash/maphash"
	"reflect"
)

// Stream is the tuples that a spout or a bolt emits. Every bolt that reads it gets each of them, so none may change one.
type Stream[T any] struct {
	node    *node
	readers []reader[T]
	// outputs are the places, among the topology's, of the Freshet streams that it is written to.
	outputs []int
}

// node is a spout or a bolt, as far as it emits.
type node struct {
	topology *Topology
	name     string
	isBolt   bool
	// streams has each *Stream, by its name. That of the main one is empty.
	streams map[string]outletMaker
}

type reader[T any] struct {
	bolt string
	Grouping[T]
}

func newStream[T any](t *Topology, name string, isBolt bool) *Stream[T] {
	s := &Stream[T]{node: &node{topology: t, name: name, isBolt: isBolt}}
	s.node.streams = map[string]outletMaker{"": s}
	return s
}

// Named declares another stream of the bolt that emits main, for [Task.EmitTo].
func Named[T, Main any](main *Stream[Main], name string) *Stream[T] {
	n, s := main.node, &Stream[T]{node: main.node}
	switch {
	case !n.isBolt:
		n.topology.refuse("%s is a spout, and only bolts have named streams", n.name)
	case n.streams[name] != nil:
		n.topology.refuse("%s already has a stream named %q", n.name, name)
	default:
		n.streams[name] = s
	}
	return s
}

// Write stores a stream's tuples in a Freshet stream or table that exists, as encoding/json spells them.
// Those that do not fit its columns go to sys.rejects.
func Write[T any](tuples *Stream[T], into string) {
	t := tuples.node.topology
	if tuple := reflect.TypeFor[T](); !mayBeObject(tuple) {
		t.refuse("%s writes tuples of %s to %s, but a row is a struct or a map", tuples.node.name, tuple, into)
	}
	tuples.outputs = append(tuples.outputs, t.output(into))
}

func mayBeObject(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct, reflect.Map, reflect.Interface, reflect.Pointer:
		return true
	default:
		return t.Implements(reflect.TypeFor[json.Marshaler]())
	}
}

// Grouping says which tasks of a bolt get each tuple of a stream.
type Grouping[T any] struct {
	stream *Stream[T]
	kind   groupingKind
	key    func(T) string
	choose func(tuple T, tasks int) []int
}

type groupingKind int

const (
	shuffle groupingKind = iota
	fields
	all
	direct
	custom
)

// Shuffle deals tuples to the tasks in turn.
func (s *Stream[T]) Shuffle() Grouping[T] { return Grouping[T]{stream: s, kind: shuffle} }

// Fields gives tuples with equal keys to the same task, and each key its own [Task.State].
func (s *Stream[T]) Fields(key func(T) string) Grouping[T] {
	return Grouping[T]{stream: s, kind: fields, key: key}
}

// Global gives every tuple to task 0. They share the state of the empty key.
func (s *Stream[T]) Global() Grouping[T] { return s.Fields(func(T) string { return "" }) }

// All gives every tuple to every task.
func (s *Stream[T]) All() Grouping[T] { return Grouping[T]{stream: s, kind: all} }

// Direct gives a tuple to the task that [Task.EmitDirect] named.
func (s *Stream[T]) Direct() Grouping[T] { return Grouping[T]{stream: s, kind: direct} }

// Custom gives a tuple to the tasks that a function chooses, counted from 0. It is called by many tasks at once.
func (s *Stream[T]) Custom(choose func(tuple T, tasks int) []int) Grouping[T] {
	return Grouping[T]{stream: s, kind: custom, choose: choose}
}

// keySeed may differ between processes, since state is stored by key and not by task.
var keySeed = maphash.MakeSeed()

func taskOf(key string, tasks int) int {
	if key == "" || tasks == 1 {
		return 0
	}
	return int(maphash.String(keySeed, key) % uint64(tasks))
}
