package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/fault"
)

// fetchedAtOnce hides the delay of a remote store.
const fetchedAtOnce = 8

// Open returns where to read a file until it is released. It reads the whole file once, and again if it was touched since.
func (f *Files) Open(ctx context.Context, file File) (path string, release func(), err error) {
	return f.open(ctx, file, false)
}

// OpenAll is Open for several files. If it fails it says at which.
func (f *Files) OpenAll(ctx context.Context, files []File) (paths []string, release func(), failed int, err error) {
	paths, releases, errs := make([]string, len(files)), make([]func(), len(files)), make([]error, len(files))
	release = func() {
		for _, release := range releases {
			if release != nil {
				release()
			}
		}
	}
	fetches, running := errgroup.WithContext(ctx)
	fetches.SetLimit(fetchedAtOnce)
	_, isLocal := f.store.(Dir)
	for i, file := range files {
		fetch := func() error {
			paths[i], releases[i], errs[i] = f.Open(running, file)
			return errs[i]
		}
		if !isLocal && len(files) > 1 {
			fetches.Go(fetch)
		} else if err = fetch(); err != nil {
			break
		}
	}
	if first := fetches.Wait(); first != nil {
		err = first
	}
	if err != nil {
		release()
		for !errors.Is(errs[failed], err) {
			failed++
		}
	}
	return paths, release, failed, err
}

// Verify reads a file, or its local copy, and compares it with its checksum.
func (f *Files) Verify(ctx context.Context, file File) error {
	_, release, err := f.open(ctx, file, true)
	if err == nil {
		release()
	}
	return err
}

// Audit is Verify, but trusts no local copy.
func (f *Files) Audit(ctx context.Context, file File) error {
	f.store.Refresh(file.Name)
	return f.Verify(ctx, file)
}

func (f *Files) open(ctx context.Context, file File, afresh bool) (path string, release func(), err error) {
	path, release, err = f.fetchSound(ctx, file, afresh)
	if fault.Is(err, fault.Damaged) && f.store.Refresh(file.Name) { // it may be only the copy
		return f.fetchSound(ctx, file, afresh)
	}
	return path, release, err
}

func (f *Files) fetchSound(ctx context.Context, file File, afresh bool) (string, func(), error) {
	path, release, err := f.store.Fetch(ctx, file)
	if err == nil && (afresh || !f.isUntouched(file, path)) {
		if err = f.check(file, path); err != nil {
			release()
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		f.markSound(file.Name, time.Time{})
		err = damaged(file, "is missing")
	}
	if err != nil {
		return "", nil, err
	}
	return path, release, nil
}

func (f *Files) isUntouched(file File, path string) bool {
	f.mu.Lock()
	modified := f.sound[file.Name]
	f.mu.Unlock()
	info, err := os.Stat(path)
	return err == nil && info.Size() == file.Bytes && info.ModTime().Equal(modified)
}

func (f *Files) check(file File, path string) error {
	found, modified, err := digest(path)
	if err == nil && found.Checksum != file.Checksum {
		modified, err = time.Time{}, damaged(file, "does not match its checksum")
	}
	f.markSound(file.Name, modified)
	return err
}
