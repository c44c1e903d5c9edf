package topology

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
)

// anyTask is the task of a tuple that was not emitted directly.
const anyTask = -1

// outlet is one task's end of a stream. What a try emits waits here, and goes on only if the try succeeds.
type outlet[T any] struct {
	routes  []route[T]
	parcels []parcel[T]

	outbox  *outbox
	outputs []int
	rows    bytes.Buffer
	encoder *json.Encoder
}

type route[T any] struct {
	reader[T]
	inboxes []*queue[envelope[T]]
	turn    int
}

type parcel[T any] struct {
	envelope[T]
	inbox *queue[envelope[T]]
}

// anyOutlet is an outlet, whatever its type.
type anyOutlet interface {
	addAny(tuple any, task int) error
	addJSON(tuple []byte, task int) error
	// send passes on what was added, as parts of a tree.
	send(tree)
	// count is how many parts that is.
	count() int
	discard()
}

type outletMaker interface{ newOutlet(*run) anyOutlet }

func (s *Stream[T]) newOutlet(r *run) anyOutlet { return s.outlet(r) }

func (s *Stream[T]) outlet(r *run) *outlet[T] {
	o := &outlet[T]{outbox: r.outbox, outputs: s.outputs}
	o.encoder = newEncoder(&o.rows)
	for _, reader := range s.readers {
		inboxes := r.inboxes[reader.bolt].([]*queue[envelope[T]])
		o.routes = append(o.routes, route[T]{reader, inboxes, rand.N(len(inboxes))})
	}
	return o
}

// newEncoder leaves < and > alone, since a JSON column keeps the spelling.
func newEncoder(out *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

func (o *outlet[T]) add(tuple T, task int) error {
	for i := range o.routes {
		if err := o.address(&o.routes[i], tuple, task); err != nil {
			return err
		}
	}
	if len(o.outputs) == 0 {
		return nil
	}
	start := o.rows.Len()
	err := o.encoder.Encode(tuple)
	if err == nil && o.rows.Bytes()[start] != '{' {
		err = errors.New("a tuple that is written to Freshet must be a struct or a map")
	}
	return err
}

func (o *outlet[T]) address(r *route[T], tuple T, task int) error {
	switch r.kind {
	case shuffle:
		r.turn = (r.turn + 1) % len(r.inboxes)
		return o.wrap(r, r.turn, tuple, "")
	case fields:
		key := r.key(tuple)
		return o.wrap(r, taskOf(key, len(r.inboxes)), tuple, key)
	case all:
		for _, inbox := range r.inboxes {
			o.parcels = append(o.parcels, parcel[T]{envelope[T]{tuple: tuple}, inbox})
		}
	case direct:
		if task == anyTask {
			return fmt.Errorf("%s reads the stream directly, so its tuples need EmitDirect", r.bolt)
		}
		return o.wrap(r, task, tuple, "")
	case custom:
		for _, task := range r.choose(tuple, len(r.inboxes)) {
			if err := o.wrap(r, task, tuple, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *outlet[T]) wrap(r *route[T], task int, tuple T, key string) error {
	if task < 0 || task >= len(r.inboxes) {
		return fmt.Errorf("%s has no task %d: they count from 0 to %d", r.bolt, task, len(r.inboxes)-1)
	}
	o.parcels = append(o.parcels, parcel[T]{envelope[T]{tuple: tuple, key: key}, r.inboxes[task]})
	return nil
}

func (o *outlet[T]) addAny(tuple any, task int) error {
	typed, ok := tuple.(T)
	if !ok {
		return fmt.Errorf("a %T was emitted to a stream of %T", tuple, typed)
	}
	return o.add(typed, task)
}

func (o *outlet[T]) addJSON(tuple []byte, task int) error {
	typed, err := decode[T](tuple)
	if err != nil {
		return err
	}
	return o.add(typed, task)
}

func (o *outlet[T]) count() int {
	if o.rows.Len() > 0 {
		return len(o.parcels) + len(o.outputs)
	}
	return len(o.parcels)
}

func (o *outlet[T]) send(tree tree) {
	for i := range o.parcels {
		p := &o.parcels[i]
		p.tree = tree
		p.inbox.put(p.envelope)
	}
	if o.rows.Len() > 0 {
		for _, output := range o.outputs {
			o.outbox.add(output, o.rows.Bytes(), tree)
		}
	}
	o.discard()
}

func (o *outlet[T]) discard() {
	clear(o.parcels)
	o.parcels = o.parcels[:0]
	o.rows.Reset()
}
