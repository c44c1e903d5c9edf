package spark

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
)

// mostOutputBytes is far more than a task's input can give.
const mostOutputBytes = 16 << 30

// Output is what a task gives.
type Output struct {
	Report json.RawMessage
	// File is a local path. A task may leave it empty.
	File string `json:"-"`
}

// header is the first line of an output in the store. The file follows.
type header struct {
	Output
	Ticket   ticket
	Task     int
	Bytes    int64
	Checksum uint64
}

// release names all that must be the same in a node and its tasks.
func release() string {
	version := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(build.Main.Version, version)
	}
	return fmt.Sprintf("freshet %s with storage format %d and DuckDB %s", version, catalog.FormatVersion, duck.Version())
}

// pack writes an output as the store holds it.
func pack(out io.Writer, h header) error {
	if h.File == "" {
		h.Checksum = xxh3.Hash(nil)
		return json.NewEncoder(out).Encode(h)
	}
	file, err := os.Open(h.File)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := xxh3.New()
	if h.Bytes, err = io.Copy(hash, file); err != nil {
		return err
	}
	h.Checksum = hash.Sum64()
	if err := json.NewEncoder(out).Encode(h); err != nil {
		return err
	}
	_, err = io.Copy(out, io.NewSectionReader(file, 0, h.Bytes))
	return err
}

// unpack writes the file of a task's output to a path.
func unpack(packed io.Reader, t ticket, task int, path string) (Output, error) {
	in := bufio.NewReader(packed)
	var h header
	switch line, err := in.ReadBytes('\n'); {
	case err != nil || json.Unmarshal(line, &h) != nil:
		return Output{}, errors.New("it cannot be read")
	case h.Ticket.Release != t.Release:
		return Output{}, fmt.Errorf("it is by %s, and this is %s", h.Ticket.Release, t.Release)
	case h.Ticket != t || h.Task != task:
		return Output{}, errors.New("it is that of another task")
	}
	file, err := os.Create(path)
	if err != nil {
		return Output{}, err
	}
	hash := xxh3.New()
	_, err = io.Copy(io.MultiWriter(file, hash), io.LimitReader(in, h.Bytes))
	if err = errors.Join(err, file.Close()); err == nil && hash.Sum64() != h.Checksum {
		err = errors.New("it does not match its checksum")
	}
	return Output{Report: h.Report, File: path}, err
}

func (c *Cluster) take(ctx context.Context, t ticket, job Job, task int) error {
	packed, err := os.Create(job.Stage())
	if err != nil {
		return err
	}
	path := job.Stage()
	defer func() { _, _, _ = packed.Close(), os.Remove(packed.Name()), os.Remove(path) }()
	var output Output
	if err = c.store.Download(ctx, t.output(task), packed, mostOutputBytes); err == nil {
		output, err = unpack(packed, t, task, path)
	}
	if err == nil {
		err = job.Take(ctx, task, output)
	}
	if err != nil {
		return fmt.Errorf("the output of task %d: %w", task, err)
	}
	return nil
}
