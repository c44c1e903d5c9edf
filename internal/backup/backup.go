package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// Backup is a directory that is open for reading, and that no Update changes meanwhile. Nothing is written to it.
type Backup struct {
	Manifest
	dir    string
	lock   *os.File
	copied *catalog.Copy
	// catalogFile has the copy's size, too.
	catalogFile blob.File
}

// Open checks the manifest and the catalog. The other files are checked as they are read.
func Open(ctx context.Context, dir string) (*Backup, error) {
	if err := checkIsNotData(dir); err != nil {
		return nil, err
	}
	lock, err := blob.Dir(dir).Lock(blob.Shared, busyHint)
	if err != nil {
		return nil, err
	}
	b := &Backup{dir: dir, lock: lock}
	if err := b.open(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Backup) open(ctx context.Context) error {
	m, err := readManifest(b.dir)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && has(b.dir, incoming):
		return fault.New(fault.NotFound, "%s holds a first backup that was cut short", b.dir).WithHint("run freshet backup again")
	case missing && has(b.dir, catalogs):
		return fault.New(fault.Damaged, "the backup's file %s is missing", b.path(manifestName)).WithHint(salvageHint)
	case missing:
		return fault.New(fault.NotFound, "%s is not a backup: it has no %s", b.dir, manifestName).WithHint("name a directory that freshet backup wrote")
	case err != nil:
		return err
	}
	b.Manifest = *m
	if b.catalogFile, err = b.check(m.catalog()); err != nil {
		return err
	}
	if b.copied, err = catalog.OpenCopy(ctx, b.path(m.Catalog)); err != nil {
		return err
	}
	for _, file := range b.copied.Files {
		if !fileName.MatchString(file.Name) {
			return fault.New(fault.Damaged, "the backup's catalog names %.200q, which is no segment or partial", file.Name)
		}
	}
	return nil
}

// Close lets go of the directory.
func (b *Backup) Close() (err error) {
	if b.copied != nil {
		err = b.copied.Close()
	}
	return errors.Join(err, b.lock.Close())
}

func (b *Backup) path(name string) string { return filepath.Join(b.dir, filepath.FromSlash(name)) }

// check reads a file, and returns it with its size.
func (b *Backup) check(file blob.File) (blob.File, error) {
	found, err := blob.Digest(b.path(file.Name))
	file.Bytes = found.Bytes
	return file, b.compare(file, found, err)
}

// copyOut checks the bytes that it writes.
func (b *Backup) copyOut(file blob.File, localPath string) error {
	in, err := os.Open(b.path(file.Name))
	if err != nil {
		return b.compare(file, blob.File{}, err)
	}
	defer in.Close()
	written, err := blob.Save(localPath, in)
	if err != nil {
		return err
	}
	return b.compare(file, written, nil)
}

func (b *Backup) compare(file, found blob.File, reading error) error {
	const hint = "if the database still has its data, freshet backup mends the backup; or else " + salvageHint
	switch {
	case errors.Is(reading, fs.ErrNotExist):
		return fault.New(fault.Damaged, "the backup's file %s is missing", b.path(file.Name)).WithHint(hint)
	case reading == nil && found.Checksum != file.Checksum:
		return fault.New(fault.Damaged, "the backup's file %s does not match its checksum", b.path(file.Name)).WithHint(hint)
	}
	return reading
}

// Check reads every file.
func (b *Backup) Check(ctx context.Context) error {
	var damage []error
	for _, file := range b.copied.Files {
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err := b.check(file)
		damage = append(damage, err)
	}
	return errors.Join(damage...)
}

// Report says what the backup holds.
func (b *Backup) Report() Report {
	report := Report{Manifest: b.Manifest}
	report.hold(b.catalogFile)
	for _, file := range b.copied.Files {
		report.hold(file)
	}
	return report
}

// Give passes on a file that a database has lost, if the backup has it.
func (b *Backup) Give(lost blob.File, take blob.Take) error {
	if !fileName.MatchString(lost.Name) || !has(b.dir, lost.Name) {
		return fault.New(fault.NotFound, "the backup has no %s", lost.Name).
			WithHint("use a backup that was made while the database had that file, or else restore this one to a new directory")
	}
	if _, err := b.check(lost); err != nil {
		return fault.From(err).WithHint("try another backup")
	}
	return blob.Give(take, lost.Name, b.path(lost.Name))
}
