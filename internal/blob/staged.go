package blob

import (
	"context"
	"errors"
	"os"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
)

// syncBytes is how much is written before the disk is asked to start on it.
const syncBytes = 1 << 20

// Staged is a file that is being written. It is hashed and synced as it grows, so that little is
// left to do when it is published.
type Staged struct {
	files         *Files
	out           *os.File
	hash          *xxh3.Hasher
	size, started int64
	// syncing keeps the first failure, which the system reports only once.
	syncing errgroup.Group
}

// Create starts a file whose name begins with a label. Publish or Discard it.
func (f *Files) Create(label string) (*Staged, error) {
	out, err := os.OpenFile(f.Stage(label), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	s := &Staged{files: f, out: out, hash: xxh3.New()}
	s.syncing.SetLimit(1)
	return s, err
}

func (s *Staged) Write(data []byte) (int, error) {
	n, err := s.out.Write(data)
	_, _ = s.hash.Write(data[:n]) // a hash cannot fail
	s.size += int64(n)
	if _, isLocal := s.files.store.(Dir); isLocal && s.size-s.started >= syncBytes && s.syncing.TryGo(s.out.Sync) {
		s.started = s.size
	}
	return n, err
}

// Publish is Files.Publish.
func (s *Staged) Publish(ctx context.Context, folder string) (File, error) {
	defer os.Remove(s.out.Name())
	info, err := s.out.Stat()
	if err = errors.Join(err, s.syncing.Wait(), s.out.Close()); err != nil {
		return File{}, err
	}
	return s.files.put(ctx, folder, s.out.Name(), File{Bytes: s.size, Checksum: checksumOf(s.hash)}, info.ModTime())
}

// Discard removes the file. What is left of it goes when the temporary directory is next emptied.
func (s *Staged) Discard() { _, _ = s.out.Close(), os.Remove(s.out.Name()) }
