package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/blob/s3"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/fault"
)

// requestsAtOnce hides the delay of S3.
const requestsAtOnce = 4

// RestoreCluster makes a cluster's catalog and store where there are none. The catalog comes last, in one transaction.
func (b *Backup) RestoreCluster(ctx context.Context, catalogURL, store string) error {
	bucket, err := s3.Open(store)
	if err != nil {
		return err
	}
	vacancy, err := catalog.FindVacancy(ctx, catalogURL)
	if err != nil {
		return err
	}
	defer vacancy.Close()
	if err := vacancy.Check(ctx); err != nil {
		return err
	}
	files := map[string]blob.File{}
	for _, file := range b.copied.Files {
		files[file.Name] = file
	}
	// Two clusters with the same files would sweep each other's. What a killed restore of this backup left does no harm.
	if foreign, err := bucket.Find(ctx, func(name string) bool { return files[name].Name == "" }); err != nil {
		return err
	} else if foreign != "" {
		return fault.New(fault.Exists, "%s is not empty: it holds %q", store, foreign).WithHint("name a prefix that is not in use")
	}
	id := catalog.NewClusterID()
	err = inParallel(ctx, b.copied.Files, func(ctx context.Context, file blob.File) error {
		if _, err := b.check(file); err != nil {
			return err
		}
		return blob.Upload(ctx, bucket, file.Name, b.path(file.Name))
	})
	var markers []blob.File
	for _, name := range cluster.Markers(id) {
		markers = append(markers, blob.File{Name: name})
	}
	if err == nil {
		err = inParallel(ctx, markers, func(ctx context.Context, file blob.File) error {
			return bucket.Upload(ctx, file.Name, strings.NewReader(""), 0)
		})
	}
	tidying := context.WithoutCancel(ctx)
	if err == nil {
		// A commit whose answer was lost may have made a catalog that needs the files.
		if err = vacancy.Fill(ctx, id, b.copied); err == nil {
			return nil
		} else if vacancy.Check(tidying) != nil {
			return fmt.Errorf("%w; the files stay in %s, since the catalog may have been made", err, store)
		}
	}
	uploads := slices.Concat(markers, b.copied.Files)
	if left := inParallel(tidying, uploads, func(ctx context.Context, file blob.File) error { return bucket.Remove(ctx, file.Name) }); left != nil {
		return errors.Join(err, fmt.Errorf("files may be left in %s: %w", store, left))
	}
	return err
}

// inParallel lets the requests under way finish, since an upload that is given up may yet arrive after its removal.
func inParallel(ctx context.Context, files []blob.File, do func(context.Context, blob.File) error) error {
	requests, running := errgroup.WithContext(ctx)
	requests.SetLimit(requestsAtOnce)
	for _, file := range files {
		requests.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			return do(context.WithoutCancel(ctx), file)
		})
	}
	return requests.Wait()
}
