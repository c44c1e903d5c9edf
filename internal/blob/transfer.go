package blob

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/fault"
)

// Take receives one file of several. The content is valid during the call.
type Take = func(name string, size int64, content io.Reader) error

// Give passes a local file to take, under a name.
func Give(take Take, name, localPath string) error {
	return withFile(localPath, func(in *os.File, size int64) error { return take(name, size, in) })
}

func withFile(localPath string, use func(in *os.File, size int64) error) error {
	in, err := os.Open(localPath)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	return use(in, info.Size())
}

// Save writes a local file, which it does not sync, and returns its size and checksum.
func Save(localPath string, content io.Reader) (File, error) {
	out, err := os.OpenFile(localPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return File{}, err
	}
	hash := xxh3.New()
	size, err := io.Copy(io.MultiWriter(out, hash), content)
	return File{Bytes: size, Checksum: checksumOf(hash)}, errors.Join(err, out.Close())
}

// Digest returns a local file's size and checksum.
func Digest(localPath string) (File, error) {
	file, _, err := digest(localPath)
	return file, err
}

// Repair puts back a stored file, if the content is what it was. The caller holds the file.
func (f *Files) Repair(ctx context.Context, file File, content io.Reader) error {
	staged := f.Stage("repair")
	defer os.Remove(staged)
	given, err := Save(staged, io.LimitReader(content, file.Bytes+1))
	if err != nil {
		return err
	}
	if given.Checksum != file.Checksum {
		return fault.New(fault.BadData, "the copy of %s does not match its checksum either", file.Name).WithHint("try another backup")
	}
	if err := f.store.Replace(ctx, file, staged); err != nil {
		return err
	}
	return f.Verify(ctx, file)
}
