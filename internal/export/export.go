// Package export puts the files of an export in a directory or in S3, all of them or none.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
)

// success comes last, and holds the Report's commit and rows. Readers of Parquet skip names that begin so.
const success = "_SUCCESS"

var partName = regexp.MustCompile(`^part-\d+\.parquet$`)

// Report says what was exported.
type Report struct {
	Commit, Rows int64
	Files, Bytes int64 `json:"-"`
}

// destination is a place that held nothing.
type destination interface {
	// scratch is a local directory for files on their way in.
	scratch() string
	// put takes over a file in scratch.
	put(ctx context.Context, name, localPath string) error
	remove(ctx context.Context, name string) error
	close()
}

// Write stores the files that give passes on, at the path of a directory or at s3://BUCKET/PREFIX.
func Write(ctx context.Context, address string, give func(blob.Take) error) (report Report, err error) {
	open := openDirectory
	if strings.Contains(address, "://") {
		open = openBucket
	}
	to, err := open(ctx, address)
	if err != nil {
		return report, err
	}
	defer to.close()
	var written []string
	staged := filepath.Join(to.scratch(), "part")
	err = give(func(name string, size int64, content io.Reader) error {
		if name != success && !partName.MatchString(name) {
			return fault.New(fault.Unsupported, "the server sent %.200q, which is no part of an export", name).WithHint("use the server's release of freshet")
		}
		if _, err := blob.Save(staged, content); err != nil {
			return err
		}
		if err := report.count(name, size, staged); err != nil {
			return err
		}
		written = append(written, name)
		return to.put(ctx, name, staged)
	})
	for i := 0; err != nil && i < len(written); i++ {
		if left := to.remove(context.WithoutCancel(ctx), written[i]); left != nil {
			return report, errors.Join(err, fmt.Errorf("files may be left in %s: %w", address, left))
		}
	}
	return report, err
}

func (r *Report) count(name string, size int64, localPath string) error {
	if name != success {
		r.Files, r.Bytes = r.Files+1, r.Bytes+size
		return nil
	}
	summary, err := os.ReadFile(localPath)
	if err != nil {
		return err
	}
	return json.Unmarshal(summary, r)
}

func notEmpty(address, found string) error {
	return fault.New(fault.Exists, "%s is not empty: it holds %q", address, found).
		WithHint("name a new place, since readers would take every file in it for a part of the export")
}
