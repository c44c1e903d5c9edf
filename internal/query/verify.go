package query

import (
	"cmp"
	"context"
	"fmt"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
)

// VerifyStream reads each of a stream's segments, and returns those that do not match their checksums.
func (r *Reading) VerifyStream(ctx context.Context, stream *eventlog.Stream) (damage []error, err error) {
	var files []blob.File
	for _, segment := range stream.Segments() {
		files = append(files, segment.File)
	}
	for _, file := range r.keeper.Suspects(ctx, files) {
		if err := r.log.Files.Audit(ctx, file); fault.Is(err, fault.Damaged) {
			damage = append(damage, err)
		} else if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	return damage, nil
}

// VerifyView computes a view's folds again from the log, without states, and compares them with its
// partials. It says what it found, and fails if they differ.
func (r *Reading) VerifyView(ctx context.Context, v *View) (string, error) {
	if v.Broken != nil {
		return "", v.Broken
	}
	if len(v.Folds) == 0 {
		return "it keeps no state of its own", nil
	}
	var files, rebuilt int
	verdict := "it equals its query"
	for own, fold := range v.Folds {
		in, exist := fold.Inputs(r.Snapshot)
		if !exist {
			return "", r.Objects.NotFound("view", v.Name)
		}
		checked, damaged, err := fold.CheckFiles(ctx, in)
		if err != nil {
			return "", err
		}
		// By the view's own plan, not by that of whichever view opened the fold.
		if different, onSpark, err := fold.Differences(ctx, in, own); err != nil {
			return "", err
		} else if different > 0 {
			return "", fmt.Errorf("%d rows differ from what the log gives; drop the view and create it again", different)
		} else if onSpark {
			verdict = "it equals its query, as run on Spark"
		}
		files, rebuilt = files+checked, rebuilt+damaged
	}
	if rebuilt > 0 {
		return fmt.Sprintf("%s; %d of its %d files were damaged, and were folded again", verdict, rebuilt, files), nil
	}
	return verdict, nil
}
