package topology

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Bolt turns tuples into others. Each task has its own, which gets one tuple at a time.
//
// If Process returns an error, panics or times out, what it emitted and the state that it set are dropped, and the
// tuple is replayed to the same task. After a panic or a time-out the task opens a new Bolt.
// One that is an [io.Closer] is closed when it is replaced, and when the run ends.
type Bolt[In, Out any] interface {
	Process(task *Task[Out], tuple In) error
}

// Open makes the bolt of a task, counted from 0. Its error ends Run. The context ends when the bolt is no longer wanted.
type Open[In, Out any] func(ctx context.Context, task int) (Bolt[In, Out], error)

// Func makes a bolt of a function, which all tasks share.
func Func[In, Out any](process func(task *Task[Out], tuple In) error) Open[In, Out] {
	if process == nil {
		return nil
	}
	return func(context.Context, int) (Bolt[In, Out], error) { return boltFunc[In, Out](process), nil }
}

type boltFunc[In, Out any] func(*Task[Out], In) error

func (f boltFunc[In, Out]) Process(task *Task[Out], tuple In) error { return f(task, tuple) }

// AddBolt adds a bolt of some tasks that reads one or more streams, and returns its main stream.
// Its state is stored under its name, and follows its keys if the number of tasks is changed.
func AddBolt[In, Out any](t *Topology, name string, tasks int, open Open[In, Out], inputs ...Grouping[In]) *Stream[Out] {
	tuples, keyed := newStream[Out](t, name, true), true
	if len(inputs) == 0 {
		t.refuse("%s reads no stream", name)
	}
	if open == nil {
		t.refuse("the function of %s is nil", name)
	}
	for _, input := range inputs {
		if input.stream == nil || input.stream.node.topology != t {
			t.refuse("%s reads a stream that is not of this topology", name)
			continue
		}
		if input.kind == direct && !input.stream.node.isBolt {
			t.refuse("%s reads %s directly, but only bolts can name a task", name, input.stream.node.name)
		}
		if input.kind == fields && input.key == nil || input.kind == custom && input.choose == nil {
			t.refuse("%s groups by a function that is nil", name)
		}
		input.stream.readers, keyed = append(input.stream.readers, reader[In]{name, input}), keyed && input.kind == fields
	}
	t.add(name, tasks, func(r *run) { addWorkers(r, tuples, tasks, keyed, open) })
	return tuples
}

// Task is how a bolt emits and keeps state. It is good until Process returns, and for one goroutine.
// A mistake in emitting fails the try.
type Task[Out any] struct {
	ctx   context.Context
	index int
	main  *outlet[Out]
	named map[string]anyOutlet
	// outlets has the main one and the named.
	outlets []anyOutlet
	keyed   bool

	key     string
	state   json.RawMessage
	changed bool
	flaw    error
}

// Context ends when the try times out, or the run ends.
func (t *Task[Out]) Context() context.Context { return t.ctx }

// Index is the task's number among those of its bolt, from 0.
func (t *Task[Out]) Index() int { return t.index }

// Emit sends a tuple on the bolt's main stream.
func (t *Task[Out]) Emit(tuple Out) { t.note(t.main.add(tuple, anyTask)) }

// EmitTo sends a tuple on a stream that [Named] declared with the tuple's type.
func (t *Task[Out]) EmitTo(stream string, tuple any) { t.EmitDirect(stream, anyTask, tuple) }

// EmitDirect is EmitTo for a stream that some bolt reads by [Stream.Direct], and names that bolt's task.
// The main stream's name is empty.
func (t *Task[Out]) EmitDirect(stream string, task int, tuple any) {
	if out := t.outlet(stream); out != nil {
		t.note(out.addAny(tuple, task))
	}
}

func (t *Task[Out]) outlet(stream string) anyOutlet {
	out := t.named[stream]
	if out == nil {
		t.note(fmt.Errorf("the bolt has no stream named %q; declare it with Named", stream))
	}
	return out
}

func (t *Task[Out]) note(err error) {
	if t.flaw == nil {
		t.flaw = err
	}
}

var errNotKeyed = errors.New("only a bolt whose groupings are all Fields or Global has state")

// State decodes the state of the tuple's key through a pointer, as encoding/json does. If there is none it does nothing.
func (t *Task[Out]) State(into any) error {
	switch {
	case !t.keyed:
		return errNotKeyed
	case t.state == nil:
		return nil
	}
	return json.Unmarshal(t.state, into)
}

// SetState replaces the state of the tuple's key with a value as encoding/json spells it. With nil, it removes the key.
// The state is stored if the topology's spout is [Read], and else lasts as long as the run.
func (t *Task[Out]) SetState(value any) error {
	spelled, err := json.Marshal(value)
	switch {
	case err != nil:
		return err
	case !t.keyed:
		return errNotKeyed
	case !utf8.ValidString(t.key) || !utf8.Valid(spelled):
		return fmt.Errorf("the key %.80q cannot be stored: it or its state is not UTF-8", t.key)
	case len(t.key)+len(spelled) > mostStateBytes:
		return fmt.Errorf("the key %.80q and its state are larger than %d MiB", t.key, mostStateBytes>>20)
	case len(spelled) > 2*mostStateDepth && depthOf(spelled) > mostStateDepth:
		return fmt.Errorf("the state of the key %.80q nests more than %d deep", t.key, mostStateDepth)
	case string(spelled) == "null":
		spelled = nil
	}
	t.state, t.changed = spelled, true
	return nil
}

// These keep a key with its state within the server's limits on a record, however the key is escaped.
// Past them the server would refuse the whole batch, and again after every start.
const (
	mostStateBytes = 2 << 20
	mostStateDepth = 127
)

// depthOf says how deeply valid JSON nests.
func depthOf(spelled []byte) (deepest int) {
	for i, depth, quoted := 0, 0, false; i < len(spelled); i++ {
		switch char := spelled[i]; {
		case char == '\\':
			i++
		case char == '"':
			quoted = !quoted
		case quoted:
		case char == '[' || char == '{':
			depth++
			deepest = max(deepest, depth)
		case char == ']' || char == '}':
			depth--
		}
	}
	return deepest
}
