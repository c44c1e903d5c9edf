// Package catalog is the only mutable state: what exists, which files hold it, and the rows that are not
// in files yet. A change to it is atomic and durable, and is the commit point of whatever it records.
package catalog

import (
	"context"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
)

// FormatVersion numbers the layout of a data directory; docs/storage.md describes it.
const FormatVersion = 1

// CheckFormat refuses what a later release has written.
func CheckFormat(version int) error {
	if version > FormatVersion {
		return fault.New(fault.Unsupported, "the data has format %d, and this release reads up to %d", version, FormatVersion).
			WithHint("use the release that wrote it, or a later one")
	}
	return nil
}

// Catalog is safe for concurrent use.
type Catalog interface {
	// Load reads everything but keys, loads and records, as of one moment.
	Load(ctx context.Context) (*Contents, error)
	// Apply makes a change whole or not at all. After an error it may be either.
	Apply(ctx context.Context, change *Change) error
	// FindKey returns an idempotency key's record, or nil.
	FindKey(ctx context.Context, stream int64, key string) (*Key, error)
	// FindLoads returns the commits that loaded some content into a stream.
	FindLoads(ctx context.Context, stream int64, digest string) ([]int64, error)
	// ReloadedAcross reports whether any content was loaded into a stream both before a commit and after it.
	ReloadedAcross(ctx context.Context, stream, commit int64) (bool, error)
	// FindKeysWithErrors returns a stream's keys that hold Errors, with only their names and commits.
	FindKeysWithErrors(ctx context.Context, stream int64) ([]Key, error)
	// FindRecords returns the first records of a range, in order.
	FindRecords(ctx context.Context, within RecordRange, limit int) ([]Record, error)
	// Files lists the segments and the base partials, which nothing could make again.
	Files(ctx context.Context) ([]blob.File, error)
	// CopyTo writes the catalog as of one moment to a new file, for OpenCopy. Changes go on meanwhile.
	CopyTo(ctx context.Context, path string) error
	// Scrub leaves no byte of what was removed in the catalog's files.
	Scrub(ctx context.Context) error
	// Shrink gives unused space back to the system.
	Shrink(ctx context.Context) error
	Close() error
}
