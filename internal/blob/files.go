package blob

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/grace"
)

// File is a published file, as the catalog records it.
type File struct {
	Name     string
	Bytes    int64
	Checksum string
}

// Files adds checksums and safe deletion to a Store. No path is handed out before the file has matched
// its checksum, and no file is deleted while a reader that could know its name is still at work.
type Files struct {
	store   Store
	tempDir string
	logger  *slog.Logger
	readers grace.Period

	mu sync.Mutex
	// sound holds the modification time at which each file last matched its checksum, or zero if it did not.
	sound map[string]time.Time
	// retiring has a channel for each call of Retire, which is closed when its files are gone.
	retiring map[chan struct{}]bool
}

// NewFiles prepares files in tempDir and publishes them to store.
func NewFiles(store Store, tempDir string, logger *slog.Logger) *Files {
	return &Files{store: store, tempDir: tempDir, logger: logger, sound: map[string]time.Time{}, retiring: map[chan struct{}]bool{}}
}

const extension = ".parquet"

// Stage returns a new local path at which to write a file. Its name begins with the label.
func (f *Files) Stage(label string) string {
	return filepath.Join(f.tempDir, label+"-"+strings.ToLower(rand.Text())+extension)
}

// Publish moves a staged file into a folder of the store, durably. The staged file is gone either way.
func (f *Files) Publish(ctx context.Context, folder, staged string) (File, error) {
	defer os.Remove(staged)
	file, modified, err := digest(staged)
	if err != nil {
		return File{}, err
	}
	return f.put(ctx, folder, staged, file, modified)
}

func (f *Files) put(ctx context.Context, folder, staged string, file File, modified time.Time) (File, error) {
	file.Name = path.Join(folder, filepath.Base(staged))
	if err := f.store.Put(ctx, file, staged); err != nil {
		return File{}, fmt.Errorf("store %s: %w", file.Name, err)
	}
	f.markSound(file.Name, modified)
	return file, nil
}

// KnownDamaged reports whether a file failed its latest check, without reading it.
func (f *Files) KnownDamaged(file File) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	modified, checked := f.sound[file.Name]
	return checked && modified.IsZero()
}

// RepairHint says what to do about a damaged file.
const RepairHint = "put it back from a backup, while the server runs: freshet restore BACKUP_DIR --repair --server URL (or --data DIR, with no server)"

func damaged(file File, how string) error {
	return fault.New(fault.Damaged, "the stored file %s %s", file.Name, how).WithHint(RepairHint)
}

func (f *Files) markSound(name string, modified time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sound[name] = modified
}

func digest(path string) (File, time.Time, error) {
	in, err := os.Open(path)
	if err != nil {
		return File{}, time.Time{}, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return File{}, time.Time{}, err
	}
	hash := xxh3.New()
	size, err := io.Copy(hash, in)
	if err != nil {
		return File{}, time.Time{}, err
	}
	return File{Bytes: size, Checksum: checksumOf(hash)}, info.ModTime(), nil
}

func checksumOf(hash *xxh3.Hasher) string { return fmt.Sprintf("%016x", hash.Sum64()) }

// Hold keeps every present file until release is called. Call it before learning files' names.
func (f *Files) Hold() (release func()) { return f.readers.Enter() }

// AfterReaders runs a function once every present Hold is released.
func (f *Files) AfterReaders(run func()) { f.readers.After(run) }

// Retire deletes files that the catalog no longer names, once their readers have left.
func (f *Files) Retire(names ...string) {
	if len(names) == 0 {
		return
	}
	gone := make(chan struct{})
	f.mu.Lock()
	f.retiring[gone] = true
	f.mu.Unlock()
	f.readers.After(func() {
		for _, name := range names {
			f.mu.Lock()
			delete(f.sound, name)
			f.mu.Unlock()
			if err := f.store.Delete(context.Background(), name); err != nil {
				f.logger.Warn("cannot delete an unused file", "file", name, "error", err)
			}
		}
		f.mu.Lock()
		delete(f.retiring, gone)
		f.mu.Unlock()
		close(gone)
	})
}

// Drain waits until every file retired so far is deleted. The caller must not Hold.
func (f *Files) Drain(ctx context.Context) error {
	f.mu.Lock()
	waiting := slices.Collect(maps.Keys(f.retiring))
	f.mu.Unlock()
	for _, gone := range waiting {
		select {
		case <-gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// TempDir is where files that need not outlive the process may be kept.
func (f *Files) TempDir() string { return f.tempDir }

// Sweep deletes the files of a folder that a crash left behind. Nothing may be writing meanwhile.
func (f *Files) Sweep(ctx context.Context, folder string, inUse map[string]bool) error {
	names, err := f.store.List(ctx, folder)
	for _, name := range names {
		if !inUse[name] && strings.HasSuffix(name, extension) {
			f.Retire(name)
		}
	}
	return err
}
