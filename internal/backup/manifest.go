// Package backup copies a database to a directory, and back.
//
// A backup is its manifest, the copy of the catalog that this names, and the files that the copy names. Each is durable
// before what names it, and the manifest is replaced by a rename, so the directory holds a whole backup at every moment.
// Nothing in it is changed in place, and what the manifest no longer leads to is deleted last.
package backup

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

const (
	manifestName = "freshet-backup.json"
	catalogs     = "catalogs"
	// incoming holds a backup's files on their way in, and restoring those of a restore. Each also tells whose directory it is.
	incoming, restoring = "freshet-incoming", "freshet-restoring"

	busyHint    = "wait for it to finish"
	salvageHint = "use another backup directory, or copy by hand what is sound, as docs/backup.md describes"
)

// folders hold the files of a backup, whose names match fileName.
var (
	folders  = []string{catalogs, blob.Segments, blob.Partials}
	fileName = regexp.MustCompile(`^((segments|partials)/\w[\w.-]*\.parquet|catalogs/\w+\.db)$`)
)

// Manifest describes a backup.
type Manifest struct {
	Format int `json:"format"`
	// Database is random, and is the same in whatever was restored from this.
	Database string `json:"database"`
	Commit   int64  `json:"commit"`
	// CommitTime, in microseconds, tells that commit from one with its number in a database that has gone its own way.
	CommitTime int64     `json:"commit_time"`
	MadeAt     time.Time `json:"made_at"`
	Catalog    string    `json:"catalog"`
	Checksum   string    `json:"checksum"`
}

func (m *Manifest) catalog() blob.File { return blob.File{Name: m.Catalog, Checksum: m.Checksum} }

// readManifest fails with fs.ErrNotExist if a directory has none.
func readManifest(dir string) (*Manifest, error) {
	name := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	m := &Manifest{}
	// A later format may have fields of other types, which leave the rest readable.
	err = json.Unmarshal(text, m)
	if err := catalog.CheckFormat(m.Format); err != nil {
		return nil, err
	}
	if err == nil && (m.Format < 1 || m.Database == "" || m.Checksum == "" || path.Dir(m.Catalog) != catalogs || !fileName.MatchString(m.Catalog)) {
		err = errors.New("a field is missing or wrong")
	}
	if err != nil {
		return nil, fault.New(fault.Damaged, "%s cannot be read: %v", name, err).WithHint(salvageHint)
	}
	return m, nil
}

// Report says what a backup holds, and how much of that was moved.
type Report struct {
	Manifest
	Files, Bytes, MovedFiles, MovedBytes int64
}

func (r *Report) hold(file blob.File) { r.Files, r.Bytes = r.Files+1, r.Bytes+file.Bytes }
func (r *Report) move(file blob.File) {
	r.MovedFiles, r.MovedBytes = r.MovedFiles+1, r.MovedBytes+file.Bytes
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// CheckIsData refuses a directory that only resembles a data directory.
func CheckIsData(dir string) error {
	switch {
	case has(dir, manifestName) || has(dir, incoming):
		return fault.New(fault.Conflict, "%s is a backup, not a data directory", dir).WithHint("freshet restore %s --data NEW makes one of it", dir)
	case has(dir, restoring):
		return fault.New(fault.Conflict, "%s holds a restore that was cut short", dir).WithHint("run freshet restore again")
	}
	return nil
}

// checkIsNotData comes before any lock, since a running server's would pass for another backup's.
func checkIsNotData(dir string) error {
	if has(dir, catalog.FileName) {
		return fault.New(fault.Exists, "%s is not a backup, and holds %q", dir, catalog.FileName).
			WithHint("it is a data directory; DIR is the backup, and --server or --data names the database")
	}
	return nil
}

// FirstEntry names something that a directory holds, or nothing if it is missing or as good as empty.
func FirstEntry(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"lost+found", ".DS_Store"}, entry.Name()) {
			return entry.Name(), nil
		}
	}
	return "", err
}
