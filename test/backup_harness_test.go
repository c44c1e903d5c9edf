package test

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/engine"
)

func (db *database) check(err error) {
	db.t.Helper()
	if err != nil {
		db.t.Fatalf("%v", err)
	}
}

func (db *database) backUp(dir string) backup.Report {
	db.t.Helper()
	report, err := backup.Update(background, dir, false, db.next().Backup)
	db.check(err)
	return report
}

func fromBackup(dir string, use func(*backup.Backup) error) error {
	b, err := backup.Open(background, dir)
	if err != nil {
		return err
	}
	defer b.Close()
	return use(b)
}

func restore(dir, into string) error {
	return fromBackup(dir, func(b *backup.Backup) error { return b.Restore(background, into) })
}

// restorer opens what a backup restores to.
type restorer func(t *testing.T, dir string, config engine.Config) *database

func restored(t *testing.T, dir string, config engine.Config) *database {
	t.Helper()
	config.Dir = t.TempDir()
	if err := restore(dir, config.Dir); err != nil {
		t.Fatal(err)
	}
	db := openAt(t, config)
	t.Cleanup(db.close)
	return db
}

// afterTheCatalog runs a function when a backup has chosen its files, and has yet to read them.
func afterTheCatalog(e *engine.Engine, run func()) backup.Source {
	run = sync.OnceFunc(run)
	return func(ctx context.Context, held backup.Held, take blob.Take) error {
		return e.Backup(ctx, held, func(name string, size int64, content io.Reader) error {
			run()
			return take(name, size, content)
		})
	}
}
