package topology

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

const (
	// startPatience is how long a subprocess has to say that it is ready.
	startPatience = time.Minute
	// stopPatience is how long it has to exit once its input is closed.
	stopPatience  = time.Second
	mostLineBytes = 64 << 20
)

// Subprocess makes a bolt of a program that speaks JSON lines. Each task runs its own, and starts it again if it exits or times out.
//
// The program first prints {"ready":true}. For each line {"id":I,"tuple":T,"state":S} that it reads, it prints one
// line with any of {"id":I,"emit":[T],"emit_to":{"NAME":[T]},"task":N,"state":S,"error":"why"}. It exits at the end of its input.
// An answer with another request's id ends Run, and one with none is trusted.
// What it writes to standard error is passed on.
func Subprocess[In, Out any](program string, args ...string) Open[In, Out] {
	return func(ctx context.Context, task int) (Bolt[In, Out], error) {
		ctx, stop := context.WithCancel(ctx)
		s := &subprocess[In, Out]{command: exec.CommandContext(ctx, program, args...), stop: stop}
		s.command.Env = append(os.Environ(), fmt.Sprint("FRESHET_TASK=", task))
		if err := s.start(ctx); err != nil {
			stop()
			return nil, fmt.Errorf("start %s: %w", s.command, err)
		}
		return s, nil
	}
}

type subprocess[In, Out any] struct {
	command *exec.Cmd
	stop    context.CancelFunc
	input   io.WriteCloser
	output  *bufio.Scanner
	line    bytes.Buffer
	exited  chan struct{}
	asked   int64
	// busy is set while it owes an answer.
	busy atomic.Bool
}

type request[In any] struct {
	ID    int64           `json:"id"`
	Tuple In              `json:"tuple"`
	State json.RawMessage `json:"state,omitempty"`
}

type answer struct {
	Ready  bool                         `json:"ready"`
	ID     *int64                       `json:"id"`
	Emit   []json.RawMessage            `json:"emit"`
	EmitTo map[string][]json.RawMessage `json:"emit_to"`
	Task   *int                         `json:"task"`
	State  json.RawMessage              `json:"state"`
	Error  string                       `json:"error"`
}

func (s *subprocess[In, Out]) start(ctx context.Context) (err error) {
	if s.input, err = s.command.StdinPipe(); err != nil {
		return err
	}
	// This pipe is our own so that it outlives Wait, and an answer just before the exit is not lost.
	output, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	s.command.Stdout, s.command.Stderr = theirs, os.Stderr
	s.command.Cancel, s.command.WaitDelay = s.interrupt, stopPatience
	if err := errors.Join(s.command.Start(), theirs.Close()); err != nil {
		return errors.Join(err, output.Close())
	}
	s.output, s.exited = bufio.NewScanner(output), make(chan struct{})
	s.output.Buffer(nil, mostLineBytes)
	go func() {
		_ = s.command.Wait() // ProcessState tells how it went
		close(s.exited)
		// Any sooner, a program that is stuck would seem to have ended its output, and be given time to exit.
		context.AfterFunc(ctx, func() { _ = output.Close() })
	}()
	late := time.AfterFunc(startPatience, s.stop)
	greeting, err := s.read()
	switch {
	case !late.Stop():
		err = fmt.Errorf("it printed no line in %s; it must flush each one", startPatience)
	case err == nil && !greeting.Ready:
		err = errors.New(`its first line must be {"ready":true}`)
	}
	if err != nil {
		_ = s.Close()
	}
	return err
}

// interrupt gives no grace to a program that is stuck, since nothing waits for a try that has timed out.
func (s *subprocess[In, Out]) interrupt() error {
	if s.busy.Load() {
		return s.command.Process.Kill()
	}
	return s.input.Close()
}

func (s *subprocess[In, Out]) read() (a answer, err error) {
	for s.output.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(s.output.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		decoder := newDecoder(line)
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(&a); err == nil && decoder.InputOffset() < int64(len(line)) {
			err = errors.New("text follows the object")
		} else if err == nil && line[0] != '{' {
			err = errors.New("it is no object")
		}
		if err != nil {
			err = fmt.Errorf("it printed %.200q, which is no answer (%w); logs belong on standard error", line, err)
		}
		return a, err
	}
	if errors.Is(s.output.Err(), bufio.ErrTooLong) {
		return a, fmt.Errorf("it printed a line of more than %d MiB", mostLineBytes>>20)
	}
	return a, s.ended()
}

func (s *subprocess[In, Out]) ended() error {
	s.busy.Store(false) // so that its own exit status is told
	_ = s.Close()
	return fmt.Errorf("it ended without an answer (%s)", s.command.ProcessState)
}

func (s *subprocess[In, Out]) Process(task *Task[Out], tuple In) error {
	s.line.Reset()
	s.asked++
	if err := newEncoder(&s.line).Encode(request[In]{s.asked, tuple, task.state}); err != nil {
		return err
	}
	s.busy.Store(true)
	defer s.busy.Store(false)
	if _, err := s.input.Write(s.line.Bytes()); err != nil {
		return fmt.Errorf("%w: %w", errBroken, s.ended())
	}
	a, err := s.read()
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errBroken, err)
	case a.Ready:
		return fmt.Errorf("%w: it said again that it is ready", errBroken)
	case a.ID != nil && *a.ID != s.asked:
		return fmt.Errorf("%w: it printed the id %d when asked %d; print one line for each request, with all its tuples in a list", errOutOfStep, *a.ID, s.asked)
	case a.Error != "":
		return errors.New(a.Error)
	}
	to := anyTask
	if a.Task != nil {
		to = *a.Task
	}
	emitJSON(task, "", to, a.Emit)
	for stream, tuples := range a.EmitTo {
		emitJSON(task, stream, to, tuples)
	}
	if a.State == nil {
		return nil
	}
	return task.SetState(a.State)
}

func emitJSON[Out any](task *Task[Out], stream string, to int, tuples []json.RawMessage) {
	for _, tuple := range tuples {
		if out := task.outlet(stream); out != nil {
			task.note(out.addJSON(tuple, to))
		}
	}
}

// Close ends the program's input, and kills it if that does not end it.
func (s *subprocess[In, Out]) Close() error {
	s.stop()
	<-s.exited
	return nil
}
