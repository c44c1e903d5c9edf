package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// Restore makes a data directory of a new or empty one. Until its folder restoring goes, no server opens it.
func (b *Backup) Restore(ctx context.Context, dir string) error {
	lock, undoMaking, err := lockTarget(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer undoMaking()
	if !has(dir, restoring) {
		if foreign, err := FirstEntry(dir); err != nil {
			return err
		} else if foreign != "" {
			return fault.New(fault.Exists, "%s is not empty: it holds %q", dir, foreign).
				WithHint("name a new directory; to put back only a database's damaged files, add --repair")
		}
	}
	if err = b.fill(ctx, dir); err != nil {
		if left := unfill(dir); left != nil {
			return errors.Join(err, left)
		}
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(dir, restoring)), lock.Sync())
}

func (b *Backup) fill(ctx context.Context, dir string) error {
	if err := errors.Join(blob.MakeDir(filepath.Join(dir, restoring)), unfill(dir)); err != nil {
		return err
	}
	staged := filepath.Join(dir, restoring, "file")
	put := func(file blob.File, name string) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := b.copyOut(file, staged); err != nil {
			return err
		}
		return blob.Dir(dir).Put(ctx, blob.File{Name: name}, staged)
	}
	for _, file := range b.copied.Files {
		if err := put(file, file.Name); err != nil {
			return err
		}
	}
	return put(b.catalogFile, catalog.FileName)
}

// unfill removes what fill puts in place.
func unfill(dir string) (err error) {
	for _, name := range []string{catalog.FileName, blob.Segments, blob.Partials} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}
