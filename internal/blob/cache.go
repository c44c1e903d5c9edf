package blob

import (
	"container/list"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// Registry lists uploads that are not committed yet, for the sweeper that alone deletes from a Remote.
type Registry interface {
	Register(ctx context.Context, name string) error
	// Abandon does nothing to a file that has been committed.
	Abandon(ctx context.Context, name string) error
}

// Cache is a Store in a Remote, with local copies of the files that were used last. The copies exceed their limit only
// by those that are being read.
type Cache struct {
	remote   Remote
	registry Registry
	dir      Dir
	limit    int64

	mu     sync.Mutex
	copies map[string]*localCopy
	// idle has the *localCopy of each that nobody reads, the least recently used first.
	idle  list.List
	bytes int64
	// uploads holds the files that this process has registered, until it hears that they are committed.
	uploads map[string]bool
}

type localCopy struct {
	File
	readers int
	place   *list.Element
	deleted bool
	// filling is held by whoever downloads it, and guards present.
	filling chan struct{}
	present bool
}

// NewCache keeps copies in a directory that holds nothing else.
func NewCache(remote Remote, registry Registry, dir string, limit int64) (*Cache, error) {
	c := &Cache{remote: remote, registry: registry, dir: Dir(dir), limit: limit, copies: map[string]*localCopy{}, uploads: map[string]bool{}}
	var errs []error
	for _, folder := range []string{Segments, Partials, Scratch} {
		errs = append(errs, os.MkdirAll(filepath.Join(dir, folder), 0o750))
	}
	return c, errors.Join(errs...)
}

// Put implements Store.
func (c *Cache) Put(ctx context.Context, file File, localPath string) error {
	if path.Dir(file.Name) == Scratch {
		return os.Rename(localPath, c.dir.path(file.Name))
	}
	if err := c.registry.Register(ctx, file.Name); err != nil {
		return errors.Join(err, c.registry.Abandon(ctx, file.Name)) // it may have been registered all the same
	}
	c.mu.Lock()
	c.uploads[file.Name] = true
	c.mu.Unlock()
	local := c.pin(file)
	err := c.upload(ctx, file, localPath)
	local.present = err == nil
	if c.unpin(local); err != nil {
		_ = c.Delete(context.WithoutCancel(ctx), file.Name) // or else it is swept when this process is gone
	}
	return err
}

func (c *Cache) upload(ctx context.Context, file File, localPath string) error {
	if err := Upload(ctx, c.remote, file.Name, localPath); err != nil {
		return err
	}
	return os.Rename(localPath, c.dir.path(file.Name))
}

// Upload copies a local file to a Remote.
func Upload(ctx context.Context, remote Remote, name, localPath string) error {
	return withFile(localPath, func(in *os.File, size int64) error { return remote.Upload(ctx, name, in, size) })
}

// Replace implements Store. It registers nothing, which would hand a file in use to the sweeper.
func (c *Cache) Replace(ctx context.Context, file File, localPath string) error {
	defer c.Refresh(file.Name)
	return Upload(ctx, c.remote, file.Name, localPath)
}

// Committed says that the catalog names a file, so that it is no longer this process's to give up.
func (c *Cache) Committed(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.uploads, name)
}

// Fetch implements Store.
func (c *Cache) Fetch(ctx context.Context, file File) (string, func(), error) {
	if path.Dir(file.Name) == Scratch {
		return c.dir.Fetch(ctx, file)
	}
	local := c.pin(file)
	if err := c.fill(ctx, local); err != nil {
		c.unpin(local)
		return "", nil, err
	}
	return c.dir.path(file.Name), func() { c.unpin(local) }, nil
}

func (c *Cache) fill(ctx context.Context, local *localCopy) error {
	select {
	case local.filling <- struct{}{}:
		defer func() { <-local.filling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if local.present {
		return nil
	}
	out, err := os.Create(c.dir.path(local.Name))
	if err != nil {
		return err
	}
	err = errors.Join(c.remote.Download(ctx, local.Name, out, local.Bytes), out.Close())
	local.present = err == nil
	return err
}

func (c *Cache) pin(file File) *localCopy {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := c.copies[file.Name]
	if local == nil {
		local = &localCopy{File: file, filling: make(chan struct{}, 1)}
		c.copies[file.Name], c.bytes = local, c.bytes+file.Bytes
	} else if local.readers == 0 {
		c.idle.Remove(local.place)
	}
	local.readers++
	c.trim()
	return local
}

func (c *Cache) unpin(local *localCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if local.readers--; local.readers > 0 {
		return
	}
	if local.place = c.idle.PushBack(local); local.deleted || !local.present {
		c.evict(local)
	}
	c.trim()
}

func (c *Cache) trim() {
	for c.bytes > c.limit && c.idle.Len() > 0 {
		c.evict(c.idle.Front().Value.(*localCopy))
	}
}

func (c *Cache) evict(local *localCopy) {
	c.idle.Remove(local.place)
	delete(c.copies, local.Name)
	c.bytes -= local.Bytes
	_ = os.Remove(c.dir.path(local.Name)) // the directory is emptied at the next start
}

// Refresh implements Store. A copy that is being read goes when its readers have left.
func (c *Cache) Refresh(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := c.copies[name]
	if local == nil {
		return false
	}
	if local.deleted = true; local.readers == 0 {
		c.evict(local)
	}
	return true
}

// Delete implements Store. It drops the local copy, and leaves the rest to the sweeper.
func (c *Cache) Delete(ctx context.Context, name string) error {
	if path.Dir(name) == Scratch {
		return c.dir.Delete(ctx, name)
	}
	c.Refresh(name)
	c.mu.Lock()
	own := c.uploads[name]
	delete(c.uploads, name)
	c.mu.Unlock()
	if !own {
		return nil
	}
	return c.registry.Abandon(ctx, name)
}

// List implements Store. It names nothing, since the registry knows what a crash leaves.
func (c *Cache) List(context.Context, string) ([]string, error) { return nil, nil }

// Bytes is the size of the local copies.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}
