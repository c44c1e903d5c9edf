package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// Source reaches Send, however that is done.
type Source func(ctx context.Context, held Held, take blob.Take) error

// update is one run on a directory.
type update struct {
	dir    string
	held   Held
	report Report
}

// Update makes a directory a backup, or brings the one in it up to date. It reads the files that are there
// to find any that have decayed, unless it is to be quick.
func Update(ctx context.Context, dir string, quick bool, source Source) (Report, error) {
	if err := checkIsNotData(dir); err != nil {
		return Report{}, err
	}
	lock, undoMaking, err := lockTarget(dir)
	if err != nil {
		return Report{}, err
	}
	defer lock.Close()
	defer undoMaking()
	u := &update{dir: dir, held: Held{Files: map[string]string{}}}
	earlier, err := u.claim(ctx)
	if err != nil {
		return Report{}, err
	}
	defer u.release()
	if earlier != nil {
		u.held.Database, u.held.Commit, u.held.CommitTime = earlier.Database, earlier.Commit, earlier.CommitTime
	}
	if earlier != nil && quick {
		u.trust(ctx, earlier)
	}
	if err := u.survey(ctx, earlier); err != nil {
		return Report{}, err
	}
	err = source(ctx, u.held, func(name string, _ int64, content io.Reader) error { return u.receive(ctx, name, content) })
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		full := fault.NoRoom("the backup does not fit in " + dir).
			WithHint("free some space there: until a run ends, the new files lie beside the earlier backup")
		return Report{}, errors.Join(full, u.withdraw(ctx, earlier))
	} else if err != nil {
		return Report{}, err
	}
	return u.report, u.commit(ctx)
}

// lockTarget makes a directory if need be. The function that it returns removes one that was made and is still empty.
func lockTarget(dir string) (lock *os.File, undoMaking func(), err error) {
	existed := has(dir, ".")
	if err := blob.MakeDir(dir); err != nil {
		return nil, nil, err
	}
	lock, err = blob.Dir(dir).Lock(blob.Exclusive, "wait for it to finish, or name another directory")
	return lock, func() {
		if !existed {
			_ = os.Remove(dir)
		}
	}, err
}

func (u *update) path(name string) string { return filepath.Join(u.dir, filepath.FromSlash(name)) }

// claim returns the directory's backup, if it has one.
func (u *update) claim(ctx context.Context) (*Manifest, error) {
	earlier, err := readManifest(u.dir)
	var foreign string
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && has(u.dir, incoming):
		err = nil
	case missing:
		foreign, err = FirstEntry(u.dir)
	}
	if foreign != "" {
		return nil, fault.New(fault.Exists, "%s is not a backup, and holds %q", u.dir, foreign).WithHint("name a new or empty directory")
	} else if err != nil {
		return nil, err
	}
	return earlier, errors.Join(blob.MakeDir(u.path(incoming)), blob.Dir(u.path(incoming)).Delete(ctx, manifestName))
}

// release leaves the folder incoming only where nothing else says whose the files are.
func (u *update) release() {
	for _, name := range []string{"file", manifestName} {
		_ = os.Remove(u.path(incoming + "/" + name)) // or else the next run does
	}
	if has(u.dir, manifestName) || !has(u.dir, catalogs) {
		_ = os.RemoveAll(u.path(incoming))
	}
}

// trust takes the files of a backup for sound if they have their sizes.
func (u *update) trust(ctx context.Context, earlier *Manifest) {
	copied, err := catalog.OpenCopy(ctx, u.path(earlier.Catalog))
	if err != nil {
		return // they are read instead
	}
	defer copied.Close()
	for _, file := range copied.Files {
		if info, err := os.Stat(u.path(file.Name)); err == nil && info.Size() == file.Bytes {
			u.held.Files[file.Name] = file.Checksum
		}
	}
}

// stored lists the files of any backup, those of interrupted runs too.
func (u *update) stored(ctx context.Context) (names []string, err error) {
	for _, folder := range folders {
		listed, err := blob.Dir(u.dir).List(ctx, folder)
		if err != nil {
			return nil, err
		}
		for _, name := range listed {
			if fileName.MatchString(name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func (u *update) survey(ctx context.Context, earlier *Manifest) error {
	names, err := u.stored(ctx)
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch {
		case earlier != nil && name == earlier.Catalog, u.held.Files[name] != "":
		case path.Dir(name) == catalogs: // of a run that failed, and there may be many
			err = errors.Join(err, blob.Dir(u.dir).Delete(ctx, name))
		default:
			if file, err := blob.Digest(u.path(name)); err == nil { // one that cannot be read is sent again
				u.held.Files[name] = file.Checksum
			}
		}
	}
	return err
}

func (u *update) receive(ctx context.Context, name string, content io.Reader) error {
	if name == manifestName {
		_, err := blob.Save(u.path(incoming+"/"+manifestName), content)
		return err
	}
	if !fileName.MatchString(name) {
		return fault.New(fault.Unsupported, "the server sent %.200q, which is no part of a backup", name).WithHint("use the server's release of freshet")
	}
	staged := u.path(incoming + "/file")
	file, err := blob.Save(staged, content)
	if err != nil {
		return err
	}
	file.Name, u.held.Files[name] = name, file.Checksum
	u.report.move(file)
	return blob.Dir(u.dir).Put(ctx, file, staged)
}

// commit makes what has come the backup, if it is whole.
func (u *update) commit(ctx context.Context) error {
	m, err := readManifest(u.path(incoming))
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Unavailable, "the backup was cut off").WithHint("run it again")
	} else if err != nil {
		return err
	}
	if err := u.check(m.catalog()); err != nil {
		return err
	}
	copied, err := catalog.OpenCopy(ctx, u.path(m.Catalog))
	if err != nil {
		return err
	}
	defer copied.Close()
	info, err := os.Stat(u.path(m.Catalog))
	if err != nil {
		return err
	}
	u.report.Manifest = *m
	u.report.hold(blob.File{Bytes: info.Size()})
	needed := map[string]bool{m.Catalog: true}
	for _, file := range copied.Files {
		if err := u.check(file); err != nil {
			return err
		}
		needed[file.Name] = true
		u.report.hold(file)
	}
	if err := blob.Dir(u.dir).Put(ctx, blob.File{Name: manifestName}, u.path(incoming+"/"+manifestName)); err != nil {
		return err
	}
	return u.prune(ctx, needed)
}

func (u *update) check(file blob.File) error {
	if u.held.Files[file.Name] != file.Checksum {
		return fault.New(fault.Damaged, "%s, as it came from the server, does not match its checksum", file.Name).
			WithHint("run it again; if that fails too, run freshet verify")
	}
	return nil
}

// withdraw deletes what unfinished runs have brought. Much of it may be outdated, and would keep every later run from fitting.
func (u *update) withdraw(ctx context.Context, earlier *Manifest) error {
	if earlier == nil {
		return u.prune(ctx, nil)
	}
	b := &Backup{dir: u.dir}
	if err := b.open(ctx); err != nil { // so nothing says which files are its own
		return err
	}
	needed := map[string]bool{b.Catalog: true}
	for _, file := range b.copied.Files {
		needed[file.Name] = true
	}
	return errors.Join(b.copied.Close(), u.prune(ctx, needed))
}

// prune is what takes purged rows out of a backup.
func (u *update) prune(ctx context.Context, needed map[string]bool) error {
	names, err := u.stored(ctx)
	for _, name := range names {
		if !needed[name] {
			err = errors.Join(err, blob.Dir(u.dir).Delete(ctx, name))
		}
	}
	return err
}
