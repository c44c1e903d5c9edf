package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
)

// Held is what a directory has already.
type Held struct {
	// Database, Commit and CommitTime are those of its backup, if it has a whole one.
	Database   string `json:"database"`
	Commit     int64  `json:"commit"`
	CommitTime int64  `json:"commit_time"`
	// Files has the checksum of each, by name.
	Files map[string]string `json:"files"`
}

// Send gives the files of a backup that are not held, and its manifest last.
func Send(ctx context.Context, log *eventlog.Log, held Held, take blob.Take) (err error) {
	m := Manifest{Format: catalog.FormatVersion, Catalog: path.Join(catalogs, strings.ToLower(rand.Text())+".db")}
	if m.Database, err = identify(ctx, log); err != nil {
		return err
	}
	// A blank server after a disaster, or a mistyped address, must not cost the only backup.
	if held.Database != "" && held.Database != m.Database {
		return fault.New(fault.Conflict, "the directory holds the backup of another database").WithHint("check --server or --data, or name another directory")
	}
	defer log.Files.Hold()()
	staged := log.Files.Stage("catalog")
	defer os.Remove(staged)
	m.MadeAt = time.Now().UTC().Truncate(time.Second)
	if err := log.Catalog.CopyTo(ctx, staged); err != nil {
		return err
	}
	copied, err := catalog.OpenCopy(ctx, staged)
	if err != nil {
		return err
	}
	if err := copied.Close(); err != nil {
		return err
	}
	m.Commit, m.CommitTime = copied.Head.Commit, copied.Head.Time
	if err := checkDescent(ctx, log, m.Commit, held); err != nil {
		return err
	}
	whole, err := blob.Digest(staged)
	if err != nil {
		return err
	}
	m.Checksum = whole.Checksum
	// It goes first, so as not to lie where queries keep their files.
	if err := errors.Join(blob.Give(take, m.Catalog, staged), os.Remove(staged)); err != nil {
		return err
	}
	for _, file := range copied.Files {
		if held.Files[file.Name] == file.Checksum {
			continue
		}
		if err := sendFile(ctx, log.Files, file, take); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return take(manifestName, int64(len(text)+1), bytes.NewReader(append(text, '\n')))
}

// checkDescent refuses to replace a backup that has commits which the database lacks.
func checkDescent(ctx context.Context, log *eventlog.Log, newest int64, held Held) error {
	if newest < held.Commit {
		return fault.New(fault.Conflict, "the directory's backup is of commit %d, and the database is only at %d", held.Commit, newest).
			WithHint("it was restored from an earlier backup; name another directory")
	}
	if held.CommitTime == 0 {
		return nil
	}
	snapshot, err := log.Settled(ctx)
	if err != nil {
		return err
	}
	before, failed := log.CommitAt(ctx, snapshot, held.CommitTime-1)
	at, err := log.CommitAt(ctx, snapshot, held.CommitTime)
	switch err = cmp.Or(failed, err); {
	case fault.Is(err, fault.Damaged):
		return nil // the run fails at that file, unless the backup has it
	case err == nil && (before == at || at != held.Commit):
		return fault.New(fault.Conflict, "the directory's backup is of a commit %d that this database never had", held.Commit).
			WithHint("two databases have gone their own ways since a restore or a copy; give each its own directory")
	}
	return err
}

func sendFile(ctx context.Context, files *blob.Files, file blob.File, take blob.Take) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	local, release, err := files.Open(ctx, file)
	if err != nil {
		return err
	}
	defer release()
	return blob.Give(take, file.Name, local)
}

// identify returns the database's id, which its first backup makes.
func identify(ctx context.Context, log *eventlog.Log) (id string, err error) {
	const kind, key = "database", "id"
	for {
		found, err := log.Catalog.FindRecords(ctx, catalog.OneRecord(kind, key), 1)
		if err != nil {
			return "", err
		}
		if len(found) > 0 {
			err := json.Unmarshal(found[0].Value, &id)
			return id, err
		}
		record := catalog.Record{Kind: kind, Key: key, Value: []byte(`"` + strings.ToLower(rand.Text()) + `"`)}
		if err := log.Swap(ctx, []eventlog.Swap{{Record: record}}); err != nil && !errors.Is(err, eventlog.ErrMoved) {
			return "", err
		}
	}
}
