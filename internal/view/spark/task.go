package spark

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/blob/s3"
	"github.com/freshetdb/freshet/internal/fault"
)

// Task is one of a job's, as a worker sees it.
type Task struct {
	Description []byte
	Number      int
	Store       blob.Remote
	// Dir is its own, and is removed afterwards.
	Dir string
}

// Work does a task.
type Work func(context.Context, Task) (Output, error)

var errNoTask = fault.New(fault.Invalid, "the input is not a task").WithHint("Spark runs this command, for a node that has --spark")

var errOver = fault.New(fault.NotFound, "the task's job is over, or is in another store").
	WithHint("give Spark's workers the same AWS_ENDPOINT_URL as the nodes")

// Serve does the task of each line that Spark gives, and answers with a line once its output is in the store.
func Serve(ctx context.Context, in io.Reader, out io.Writer, work Work) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		t, number, err := readLine(lines.Text())
		if err != nil {
			return err
		}
		if err := serve(ctx, t, number, work); err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out, number); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errNoTask
	}
	return lines.Err()
}

func readLine(line string) (t ticket, number int, err error) {
	encoded, digits, _ := strings.Cut(line, " ")
	spelled, undecoded := base64.RawURLEncoding.DecodeString(encoded)
	number, err = strconv.Atoi(digits)
	switch {
	case errors.Join(err, undecoded, json.Unmarshal(spelled, &t)) != nil || number < 0:
		return t, 0, errNoTask
	case t.Release != release():
		return t, 0, fault.New(fault.Conflict, "the task is for %s, and this is %s", t.Release, release()).
			WithHint("put the nodes' release on Spark's workers")
	}
	return t, number, nil
}

func serve(ctx context.Context, t ticket, number int, work Work) error {
	store, err := s3.Open(t.Store)
	if err != nil {
		return err
	}
	task := Task{Number: number, Store: store}
	if task.Dir, err = os.MkdirTemp("", "freshet-task"); err != nil {
		return err
	}
	defer os.RemoveAll(task.Dir)
	if task.Description, err = describe(ctx, t, task); errors.Is(err, fs.ErrNotExist) {
		return errOver
	} else if err != nil {
		return err
	}
	output, err := work(ctx, task)
	if err != nil {
		return err
	}
	if err := deliver(ctx, task, header{Output: output, Ticket: t, Task: number}); err != nil {
		return err
	}
	// While the description is there the output's name is registered. After that, the sweeper may have been and gone.
	if wanted, err := store.Has(ctx, t.description()); wanted || err != nil {
		return err
	}
	return errors.Join(errOver, store.Remove(ctx, t.output(number)))
}

func describe(ctx context.Context, t ticket, task Task) ([]byte, error) {
	file, err := os.Create(filepath.Join(task.Dir, "description"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := task.Store.Download(ctx, t.description(), file, mostOutputBytes); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}

func deliver(ctx context.Context, task Task, h header) error {
	packed, err := os.Create(filepath.Join(task.Dir, "output"))
	if err != nil {
		return err
	}
	defer packed.Close()
	if err := pack(packed, h); err != nil {
		return err
	}
	size, err := packed.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return task.Store.Upload(ctx, h.Ticket.output(h.Task), packed, size)
}
