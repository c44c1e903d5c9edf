// Package blob keeps immutable files: segments and partials.
package blob

import (
	"context"
	"io"
)

// Store is where files live. Names are "folder/file". A file is whole or absent.
type Store interface {
	// Put takes over a finished local file. When it returns, the file survives a crash.
	Put(ctx context.Context, file File, localPath string) error
	// Replace is Put for a file that the catalog names already, and that is damaged or missing.
	Replace(ctx context.Context, file File, localPath string) error
	// Fetch returns a local path at which the file can be read until it is released. It may fail with fs.ErrNotExist.
	Fetch(ctx context.Context, file File) (path string, release func(), err error)
	// Refresh makes the next Fetch read the store itself, and reports whether it would otherwise have used a copy.
	Refresh(name string) bool
	// Delete removes a file that the catalog does not name, if it exists.
	Delete(ctx context.Context, name string) error
	// List names the files in a folder that a crash may have left behind.
	List(ctx context.Context, folder string) ([]string, error)
}

// The folders of a Store.
const (
	Segments = "segments"
	Partials = "partials"
	// Scratch, in a cluster, holds what only this process uses. It is never uploaded.
	Scratch = "scratch"
)

// Remote is storage that every node of a cluster reaches. Its calls try again for a while before they fail.
type Remote interface {
	Upload(ctx context.Context, name string, content io.ReaderAt, size int64) error
	// Download writes a file of a known size. It may fail with fs.ErrNotExist.
	Download(ctx context.Context, name string, into io.WriterAt, size int64) error
	Has(ctx context.Context, name string) (bool, error)
	Remove(ctx context.Context, name string) error
}
