package blob

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"syscall"
	"testing"
)

func TestASyncThatFailsOnTheWayFailsTheFile(t *testing.T) {
	dir := t.TempDir()
	staged, err := NewFiles(Dir(dir), dir, slog.Default()).Create("test")
	var pipe [2]int
	if err = errors.Join(err, staged.out.Close(), syscall.Pipe(pipe[:])); err != nil {
		t.Fatal(err)
	}
	// A pipe cannot be synced, while the file of that name, which the store syncs at the end, can.
	staged.out = os.NewFile(uintptr(pipe[1]), staged.out.Name())
	drain := os.NewFile(uintptr(pipe[0]), "drain")
	defer drain.Close()
	go func() { _, _ = io.Copy(io.Discard, drain) }()
	if _, err := staged.Write(make([]byte, syncBytes)); err != nil {
		t.Fatal(err)
	}
	if file, err := staged.Publish(t.Context(), Segments); err == nil {
		t.Errorf("%s was published", file.Name)
	}
}
