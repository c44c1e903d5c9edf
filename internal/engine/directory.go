package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// directory is a data directory that this process has locked.
type directory struct {
	path string
	lock *os.File
}

func openDirectory(path string) (*directory, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := blob.MakeDir(path); err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	lock, err := blob.Dir(path).Lock(blob.Exclusive, "stop that one, or talk to it with --server")
	if err != nil {
		return nil, err
	}
	if err := backup.CheckIsData(path); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &directory{path: path, lock: lock}, nil
}

func (d *directory) catalog() string   { return filepath.Join(d.path, catalog.FileName) }
func (d *directory) temp() string      { return filepath.Join(d.path, "freshet-tmp") }
func (d *directory) spill() string     { return filepath.Join(d.temp(), "spill") }
func (d *directory) cache() string     { return filepath.Join(d.temp(), "cache") }
func (d *directory) store() blob.Store { return blob.Dir(d.path) }
func (d *directory) close() error      { return d.lock.Close() }

// readable lists the folders that DuckDB may use. The catalog is not in them.
func (d *directory) readable() []string {
	return []string{filepath.Join(d.path, blob.Segments), filepath.Join(d.path, blob.Partials), d.temp()}
}

// checkCatalog refuses a catalog that does not belong with the files.
func (d *directory) checkCatalog(ctx context.Context, contents *catalog.Contents) error {
	segments, err := d.store().List(ctx, blob.Segments)
	if err != nil {
		return err
	}
	if len(contents.Streams) == 0 && len(segments) > 0 {
		// Recovery would take every segment for the leftover of a crash.
		return fault.New(fault.Damaged, "%s has segments, but its catalog is missing or empty", d.path).
			WithHint("put back catalog.db and catalog.db-wal; the segments have not been touched")
	}
	return nil
}

// checkIsCache keeps a user from taking a cluster for the data that a single machine left here.
func (d *directory) checkIsCache() error {
	if _, err := os.Stat(d.catalog()); err == nil {
		return fault.New(fault.Conflict, "%s holds a single machine's data, which a cluster would not use", d.path).
			WithHint("give the node another --data for its cache; freshet backup and freshet restore move data into a cluster")
	}
	return nil
}

func (d *directory) emptyTemp() error {
	if err := os.RemoveAll(d.temp()); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(d.temp(), 0o750), d.lock.Sync())
}
