package engine

import (
	"context"
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
)

// Backup implements backup.Source.
func (e *Engine) Backup(ctx context.Context, held backup.Held, take blob.Take) error {
	return e.call(ctx, access.Admin, func(ctx context.Context) error {
		return e.queries.watchCopy(ctx, "backup", func(ctx context.Context) error { return backup.Send(ctx, e.log, held, take) })
	})
}

// withFiles keeps the segments and bases for an administrator's use.
func (e *Engine) withFiles(ctx context.Context, use func(context.Context, []blob.File) error) error {
	return e.call(ctx, access.Admin, func(ctx context.Context) error {
		defer e.log.Files.Hold()()
		files, err := e.log.Catalog.Files(ctx)
		if err != nil {
			return err
		}
		return use(ctx, files)
	})
}

// Damaged reads every segment and base, and returns those that are missing or do not match their checksums.
func (e *Engine) Damaged(ctx context.Context) (damaged []blob.File, err error) {
	err = e.withFiles(ctx, func(ctx context.Context, files []blob.File) error {
		for _, file := range files {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := e.log.Files.Audit(ctx, file); fault.Is(err, fault.Damaged) {
				damaged = append(damaged, file)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return damaged, err
}

// Repair puts back the files that give passes on. Each must match the checksum that the catalog has.
func (e *Engine) Repair(ctx context.Context, give func(blob.Take) error) error {
	return e.withFiles(ctx, func(ctx context.Context, files []blob.File) error {
		return give(func(name string, _ int64, content io.Reader) error {
			i := slices.IndexFunc(files, func(file blob.File) bool { return file.Name == name })
			if i < 0 {
				return fault.New(fault.NotFound, "the database has no segment or base partial %.200q", name)
			}
			return e.log.Files.Repair(ctx, files[i], content)
		})
	})
}
