package schema

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

// Column is one column of a stream. Its JSON form is stored in the catalog.
type Column struct {
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	NotNull bool   `json:"not_null,omitempty"`
	// Field is the dotted path that feeds the column, when that is not its name.
	Field string `json:"field,omitempty"`
	// TimeFormat and TimeZone override a write's options of the same names.
	TimeFormat string `json:"time_format,omitempty"`
	TimeZone   string `json:"time_zone,omitempty"`
}

// The columns that every stream has and that * leaves out.
var (
	ID         = Column{Name: "_id", Type: Of(BigInt)}
	Commit     = Column{Name: "_commit", Type: Of(BigInt)}
	CommitTime = Column{Name: "_time", Type: Of(TimestampTZ)}
	Extra      = Column{Name: "_extra", Type: Of(JSON)}

	Hidden = []Column{ID, Commit, CommitTime, Extra}
)

// Deleted is true in the row that records the removal of a table's key. No query sees it.
var Deleted = Column{Name: "_deleted", Type: Of(Boolean)}

// fileColumns are what DuckDB calls a row's place in the files that it reads. A column would shadow them.
var fileColumns = []string{"file_index", "file_row_number"}

// Limits on a stream's definition.
const (
	MaxColumns   = 1000
	MaxNameBytes = 255
)

// WithExtra returns the columns of a batch of a stream's rows: the declared ones, then _extra.
func WithExtra(declared []Column) []Column {
	return slices.Concat(declared, []Column{Extra})
}

// Find returns the index of the column with a name in any letter case, or -1.
func Find(columns []Column, name string) int {
	key := NameKey(name)
	return slices.IndexFunc(columns, func(c Column) bool { return NameKey(c.Name) == key })
}

// Pick returns the columns with some names, which they all have, and their indexes.
func Pick(columns []Column, names []string) (picked []Column, indexes []int) {
	for _, name := range names {
		i := Find(columns, name)
		picked, indexes = append(picked, columns[i]), append(indexes, i)
	}
	return picked, indexes
}

// Names lists the columns' names.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// NameKey is equal for names that differ only in letter case.
func NameKey(name string) string { return strings.ToLower(name) }

// ShareName reports whether two lists have a name in common, in any letter case.
func ShareName(some, others []string) bool {
	return slices.ContainsFunc(some, func(name string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return NameKey(name) == NameKey(other) })
	})
}

// CheckName refuses a name that no stream, view or column may have.
func CheckName(name string) error {
	if name == "" || len(name) > MaxNameBytes || strings.ToValidUTF8(name, "") != name ||
		strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return fault.New(fault.Invalid, "%.80q cannot be a name", name).
			WithHint("a name is 1 to %d bytes of UTF-8 without control characters", MaxNameBytes)
	}
	return nil
}

// Check refuses columns that cannot define a stream.
func Check(declared []Column) error {
	if len(declared) == 0 || len(declared) > MaxColumns {
		return fault.New(fault.Invalid, "a stream has 1 to %d columns, not %d", MaxColumns, len(declared))
	}
	seen := make(map[string]bool, len(declared))
	for _, column := range declared {
		if err := CheckName(column.Name); err != nil {
			return err
		}
		if Find(Hidden, column.Name) >= 0 {
			return fault.New(fault.Invalid, "every stream already has a column %s", column.Name).
				WithHint("read a field of that name into another column: source%[1]s TEXT WITH (field = '%[1]s')", column.Name)
		}
		if slices.Contains(fileColumns, NameKey(column.Name)) {
			return fault.New(fault.Invalid, "the column name %s is reserved", column.Name).
				WithHint("read a field of that name into another column: source_%[1]s TEXT WITH (field = '%[1]s')", column.Name)
		}
		if seen[NameKey(column.Name)] {
			return fault.New(fault.Invalid, "column %q is declared twice", column.Name)
		}
		seen[NameKey(column.Name)] = true
	}
	return nil
}
