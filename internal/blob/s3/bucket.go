// Package s3 reaches S3, and the stores that speak its protocol.
package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/retry"
)

const (
	// patience is how long failed requests are repeated.
	patience = 10 * time.Second
	// firstWait is what a request may take beyond its bytes at slowestRate a second. A repeat may take longer.
	firstWait   = 4 * time.Second
	slowestRate = 256 << 10
	// partBytes is more than a segment has, so that one is a single request.
	partBytes = 256 << 20
)

// Bucket is the objects under a prefix. It implements blob.Remote, and is safe for concurrent use.
type Bucket struct {
	client       minio.Core
	name, prefix string
	// Puts, Gets and Deletes count requests. Gets includes those that only ask whether an object exists.
	Puts, Gets, Deletes atomic.Int64
}

func (b *Bucket) key(name string) string { return path.Join(b.prefix, name) }

// Upload implements blob.Remote.
func (b *Bucket) Upload(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return b.persist(ctx, &b.Puts, size, func(ctx context.Context) error {
		_, err := b.client.Client.PutObject(ctx, b.name, b.key(name), io.NewSectionReader(content, 0, size), size, minio.PutObjectOptions{PartSize: partBytes})
		return err
	})
}

// Download implements blob.Remote.
func (b *Bucket) Download(ctx context.Context, name string, into io.WriterAt, size int64) error {
	return b.persist(ctx, &b.Gets, size, func(ctx context.Context) error {
		body, _, _, err := b.client.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		// One byte too many is enough to fail the checksum.
		_, err = io.Copy(io.NewOffsetWriter(into, 0), io.LimitReader(body, size+1))
		return err
	})
}

// Has implements blob.Remote. It asks by GET, since the answer to HEAD cannot tell a missing bucket or a wrong key.
func (b *Bucket) Has(ctx context.Context, name string) (bool, error) {
	err := b.persist(ctx, &b.Gets, 0, func(ctx context.Context) error {
		body, _, _, err := b.client.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		return body.Close()
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Remove implements blob.Remote.
func (b *Bucket) Remove(ctx context.Context, name string) error {
	return b.persist(ctx, &b.Deletes, 0, func(ctx context.Context) error {
		return b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{})
	})
}

// Find returns the name of some object that is wanted, or "".
func (b *Bucket) Find(ctx context.Context, wanted func(name string) bool) (found string, err error) {
	folder := strings.TrimPrefix(b.prefix+"/", "/")
	err = b.persist(ctx, &b.Gets, 0, func(context.Context) error { // a long list takes many requests
		for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: folder, Recursive: true}) {
			if object.Err != nil {
				return object.Err
			}
			// Consoles show an empty object whose name ends in a slash as a folder.
			if name := strings.TrimPrefix(object.Key, folder); !strings.HasSuffix(object.Key, "/") && wanted(name) {
				found = name
				break
			}
		}
		return ctx.Err()
	})
	return found, err
}

// persist repeats a request that may succeed later. The client's own retries would miss a body that breaks off.
func (b *Bucket) persist(ctx context.Context, count *atomic.Int64, size int64, request func(context.Context) error) error {
	transfer := time.Duration(size/slowestRate) * time.Second
	for began, pause := time.Now(), (retry.Backoff{Most: 2 * time.Second}); ; pause.Wait(ctx) {
		count.Add(1)
		attempt, cancel := context.WithTimeout(ctx, min(firstWait+time.Since(began), patience)+transfer)
		err := request(attempt)
		cancel()
		_, local := errors.AsType[*fs.PathError](err)
		switch answer := minio.ToErrorResponse(err); {
		case err == nil, local:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case answer.Code == minio.NoSuchKey:
			return fs.ErrNotExist
		case answer.StatusCode/100 == 4 && answer.StatusCode != http.StatusTooManyRequests && answer.Code != "RequestTimeout":
			return fault.New(fault.Unavailable, "S3 refuses a request to the bucket %q: %v", b.name, err).
				WithHint("check that the bucket exists, and AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION")
		case time.Since(began) > patience:
			return fault.New(fault.Unavailable, "S3 cannot be reached: %v", err).WithHint("retry when it is back")
		}
	}
}
