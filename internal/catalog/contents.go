package catalog

import (
	"encoding/json"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/span"
)

// Head is the newest commit. Times are microseconds since 1970 throughout.
type Head struct {
	Commit, Time int64
}

// Stream is a stream's definition. Its ID is never used again.
type Stream struct {
	ID         int64
	Name       string
	Definition json.RawMessage
	DroppedAt  int64 // 0 while it exists
}

// View is a view's definition.
type View struct {
	Name         string
	Materialized bool
	Query        string
	ViewTerms
}

// ViewTerms is what a view's query alone does not say.
type ViewTerms struct {
	// Available is set if the view settles for the rows that had not expired. It tells such views' states apart.
	Available string `json:"available,omitempty"`
	// Sees lists, by the ID of each stream or table, the columns that it had when the view was created.
	Sees map[int64][]string `json:"sees,omitempty"`
	// Model is set if this is a model, which is stored as a view is. Query is then its statement.
	Model json.RawMessage `json:"model,omitempty"`
}

// Extent places a run of a stream's rows. The first and last commits and times are both included.
type Extent struct {
	IDs                     span.Range
	FirstCommit, LastCommit int64
	FirstTime, LastTime     int64
}

// Segment is a file of a stream's rows.
type Segment struct {
	blob.File
	Extent
	Stream        int64
	SchemaVersion int64
	// Stamped says that the file holds _id, _commit and _time. One that does not is part of a single commit.
	Stamped bool
	// Rows counts those in the file, which lacks any that were purged or had expired when it was written.
	Rows int64
	// Bounds is an encoded batch of two rows: each column's lower and upper bound.
	Bounds []byte
}

// Inline is an encoded, stamped batch of rows that await sealing.
type Inline struct {
	Stream, FirstID int64
	SchemaVersion   int64
	Rows            []byte
}

// Sealed says that a stream's inline rows in a range are now in segments.
type Sealed struct {
	Stream int64
	IDs    span.Range
}

// Revert is a commit that hides rows while it is live. A REVERT names earlier commits, and the rows that they
// wrote. A DELETE names rows alone, and so does a retry, whose rows are the rejects that it mended.
type Revert struct {
	Commit  int64              `json:"-"`
	Commits span.Set           `json:"commits"`
	Rows    map[int64]span.Set `json:"rows"` // by stream
	// Wrote holds the rows that a retry made of its rejects, by stream.
	Wrote map[int64]span.Range `json:"wrote,omitempty"`
	// Origins cuts those rows by the commits that had rejected them.
	Origins []Origin `json:"origins,omitempty"`
	Rewind  *Rewind  `json:"rewind,omitempty"`
}

// Rewind is the commits of topologies that a revert or a delete outdated, and their rows by stream.
// They are never live again: the topologies read their Inputs once more instead.
type Rewind struct {
	Commits span.Set           `json:"commits"`
	Rows    map[int64]span.Set `json:"rows"`
	Inputs  []int64            `json:"inputs"`
}

// Origin is the rows that a retry made of one commit's rejects. They are live only while that commit is.
type Origin struct {
	Commit int64      `json:"commit"`
	Stream int64      `json:"stream"`
	IDs    span.Range `json:"ids"`
}

// Erasure says which of a stream's rows are gone for good.
type Erasure struct {
	Stream int64    `json:"-"`
	Purged span.Set `json:"purged,omitempty"`
	// PurgedRemovals holds the purged rows that had removed a table's keys.
	PurgedRemovals span.Set `json:"purged_removals,omitempty"`
	// Covers holds the rows of a table that had replaced purged versions of their keys.
	Covers span.Set `json:"covers,omitempty"`
	// Expired counts the first rows, which retention has taken. The last of them was written by
	// ExpiredCommit, and ExpiredAt was the head when it expired.
	Expired       int64 `json:"expired,omitempty"`
	ExpiredCommit int64 `json:"expired_commit,omitempty"`
	ExpiredAt     int64 `json:"expired_at,omitempty"`
	// ExpiredTimes has, by the name of each column of timestamps, the latest among the expired rows.
	ExpiredTimes map[string]int64 `json:"expired_times,omitempty"`
}

// Key remembers the answer to a write with an idempotency key.
type Key struct {
	Stream       int64
	Key, Digest  string
	Commit, Time int64
	Answer       []byte
	// Errors is the part of the answer that quotes rejects, and is purged with them.
	Errors []byte
}

// Load remembers that a commit loaded a file with some content.
type Load struct {
	Stream int64
	Digest string
	Commit int64
}

// Partial is a file of a fold's states over some rows.
type Partial struct {
	blob.File `json:"-"`
	// Fold identifies the definition and the streams.
	Fold string `json:"-"`
	// Layout is the release of DuckDB that made the states.
	Layout string `json:"layout"`
	// Base says that its rows have expired, so that it cannot be folded again.
	Base bool `json:"base,omitempty"`
	// Inputs has an entry for each stream that the fold reads.
	Inputs []Portion `json:"inputs"`
	// Mask identifies which of the rows that it depends on were not live when it was folded.
	Mask string `json:"mask,omitempty"`
	// Rows counts its own rows, and Failed those on which an expression failed.
	Rows   int64 `json:"rows"`
	Failed int64 `json:"failed,omitempty"`
	// Poisoned holds rows that it leaves out although no guard can tell them.
	Poisoned span.Set `json:"poisoned,omitempty"`
	// Times spans the values of its first key that is a timestamp.
	Times span.Range `json:"times,omitzero"`
}

// Portion is what a partial took of one stream: its own rows, and the others that a join met them with.
type Portion struct {
	IDs span.Range `json:"ids"`
	Met span.Range `json:"met,omitzero"`
}

// Contents is what Load returns. Segments and inline rows rise by id, and reverts by commit.
type Contents struct {
	Head     Head
	Streams  []Stream
	Views    []View
	Segments []Segment
	Inline   []Inline
	Reverts  []Revert
	Erasures []Erasure
	Partials []Partial
}

// Change is one transaction. Removals come first; streams, erasures and views replace those of the same ID or name.
type Change struct {
	// Contents is what to add. If its Head is set, the change fails unless the head is still After.
	Contents
	After int64
	Keys  []Key
	Loads []Load
	// Records replace those of the same kind and key.
	Records []Record

	DropViews    []string
	DropSegments []string
	DropPartials []string
	DropRecords  []RecordRange
	Sealed       []Sealed
	// EraseStreams forgets the rows, keys and loads of dropped streams.
	EraseStreams []int64
	// DropErrors empties the Errors of keys.
	DropErrors []Key
	// ExpireKeys forgets the keys made before this time.
	ExpireKeys int64
}
