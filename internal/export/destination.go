package export

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/blob/s3"
)

type directory struct {
	path string
	made bool
}

func openDirectory(_ context.Context, path string) (destination, error) {
	if found, err := backup.FirstEntry(path); err != nil {
		return nil, err
	} else if found != "" {
		return nil, notEmpty(path, found)
	}
	_, err := os.Stat(path)
	d := directory{path: path, made: errors.Is(err, fs.ErrNotExist)}
	if err := blob.MakeDir(path); err != nil {
		return nil, err
	}
	// Of two exports that start together, this fails for one.
	return d, os.Mkdir(d.scratch(), 0o750)
}

func (d directory) scratch() string { return filepath.Join(d.path, "_temporary") }

func (d directory) put(ctx context.Context, name, localPath string) error {
	return blob.Dir(d.path).Put(ctx, blob.File{Name: name}, localPath)
}

func (d directory) remove(ctx context.Context, name string) error {
	return blob.Dir(d.path).Delete(ctx, name)
}

func (d directory) close() {
	if _ = os.RemoveAll(d.scratch()); d.made {
		_ = os.Remove(d.path) // if it is still empty
	}
}

type bucket struct {
	*s3.Bucket
	tempDir string
}

func openBucket(ctx context.Context, address string) (_ destination, err error) {
	var b bucket
	if b.Bucket, err = s3.Open(address); err != nil {
		return nil, err
	}
	if found, err := b.Find(ctx, func(string) bool { return true }); err != nil {
		return nil, err
	} else if found != "" {
		return nil, notEmpty(address, found)
	}
	b.tempDir, err = os.MkdirTemp("", "freshet-export")
	return b, err
}

func (b bucket) scratch() string { return b.tempDir }

func (b bucket) put(ctx context.Context, name, localPath string) error {
	return blob.Upload(ctx, b, name, localPath)
}

func (b bucket) remove(ctx context.Context, name string) error { return b.Remove(ctx, name) }

func (b bucket) close() { _ = os.RemoveAll(b.tempDir) }
