package view

import (
	"context"

	"github.com/freshetdb/freshet/internal/fault"
)

// Build returns when the partials cover every row that the streams have now.
func (f *Fold) Build(ctx context.Context) error {
	if f.direct.Load() {
		return nil
	}
	if err := f.shareHistory(ctx); err != nil {
		return err
	}
	for in, exist := f.newest(); exist; {
		// Each step takes a fresh snapshot, so that a long build holds nothing up.
		covered, err := f.buildStep(ctx, in.ends().total())
		if err != nil || covered {
			return err
		}
	}
	return nil
}

func (f *Fold) buildStep(ctx context.Context, end int64) (covered bool, err error) {
	defer f.keeper.log.Files.Hold()()
	defer f.keeper.Enter()()
	if err := ctx.Err(); err != nil {
		return false, err
	}
	in, exist := f.newest()
	if !exist {
		return false, fault.New(fault.NotFound, "a stream or table was dropped or altered during the build")
	}
	c := f.cover(in)
	if c.close(); c.reaches(end) {
		return true, nil
	}
	return false, f.foldFirstGap(ctx, in)
}
