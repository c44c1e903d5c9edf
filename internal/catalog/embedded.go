package catalog

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/freshetdb/freshet/internal/fault"
)

// embedded is a single machine's catalog. Its file changes only at checkpoints, so between two it can be copied
// while changes gather in the write-ahead log.
type embedded struct {
	*database
	path string

	// checkpointing is held to make a checkpoint, or to keep any from being made.
	checkpointing sync.Mutex
	// file outlasts the connection, since closing it would drop SQLite's lock.
	file *os.File
}

func (e *embedded) Close() error {
	err := e.database.Close()
	if e.file != nil {
		err = errors.Join(err, e.file.Close())
	}
	return err
}

func (e *embedded) Shrink(ctx context.Context) error {
	e.checkpointing.Lock()
	defer e.checkpointing.Unlock()
	return e.database.Shrink(ctx)
}

func (e *embedded) Scrub(ctx context.Context) error {
	e.checkpointing.Lock()
	defer e.checkpointing.Unlock()
	return e.database.Scrub(ctx)
}

var errCheckpointed = fault.New(fault.Unavailable, "the catalog's file kept changing while it was copied").WithHint("try again")

func (e *embedded) CopyTo(ctx context.Context, path string) (err error) {
	const attempts = 5
	for range attempts {
		if err = e.copyFile(context.WithoutCancel(ctx), path); !errors.Is(err, errCheckpointed) {
			break
		}
	}
	if err != nil {
		return err
	}
	return writeCopy(ctx, path, func(*sql.Tx) error { return nil })
}

func (e *embedded) copyFile(ctx context.Context, path string) (err error) {
	e.checkpointing.Lock()
	defer e.checkpointing.Unlock()
	if e.file == nil {
		if e.file, err = os.Open(e.path); err != nil {
			return err
		}
	}
	defer func() {
		_, resumed := e.db.ExecContext(ctx, "PRAGMA wal_autocheckpoint = 1000") // SQLite's default
		err = errors.Join(err, resumed)
	}()
	if _, err := e.db.ExecContext(ctx, "PRAGMA wal_autocheckpoint = 0; PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		return err
	}
	if _, err := e.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, e.file)
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	// An interrupted query ends the connection, which makes a checkpoint. The next one has the default setting.
	var pages int
	if err := e.db.QueryRowContext(ctx, "PRAGMA wal_autocheckpoint").Scan(&pages); err != nil || pages == 0 {
		return err
	}
	return errCheckpointed
}
