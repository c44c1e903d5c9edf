package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// Dir is a Store in a local directory.
type Dir string

// Put implements Store. The local file must be on the directory's file system.
func (d Dir) Put(_ context.Context, file File, localPath string) error {
	target := d.path(file.Name)
	if err := MakeDir(filepath.Dir(target)); err != nil {
		return err
	}
	if err := syncPath(localPath); err != nil {
		return err
	}
	if err := os.Rename(localPath, target); err != nil {
		return err
	}
	return syncPath(filepath.Dir(target))
}

// Replace implements Store.
func (d Dir) Replace(ctx context.Context, file File, localPath string) error {
	return d.Put(ctx, file, localPath)
}

// Fetch implements Store.
func (d Dir) Fetch(_ context.Context, file File) (string, func(), error) {
	return d.path(file.Name), func() {}, nil
}

// Refresh implements Store.
func (d Dir) Refresh(string) bool { return false }

// Delete implements Store.
func (d Dir) Delete(_ context.Context, name string) error {
	return ignoreMissing(os.Remove(d.path(name)))
}

// List implements Store.
func (d Dir) List(_ context.Context, folder string) ([]string, error) {
	entries, err := os.ReadDir(d.path(folder))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = path.Join(folder, entry.Name())
	}
	return names, ignoreMissing(err)
}

func (d Dir) path(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

var making sync.Mutex

// MakeDir creates a directory and its parents so that they survive a crash.
func MakeDir(dir string) error {
	// Otherwise a second caller could find the directory made but not yet synced.
	making.Lock()
	defer making.Unlock()
	return makeDir(dir)
}

func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(parent)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
