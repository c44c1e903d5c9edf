package syntax

import "github.com/freshetdb/freshet/internal/schema"

// Statement is one of the pointer types below.
type Statement interface{ isStatement() }

type statement struct{}

func (statement) isStatement() {}

// Name is an object's or a column's name, and where it stood.
type Name struct {
	Text   string
	Offset int
}

// Option is one entry of WITH (name = value, ...). The name is in lower case.
type Option struct {
	Name, Value string
	Offset      int
	// Secret says that Value is the name in secret('name').
	Secret bool
}

// Options is a WITH clause.
type Options []Option

// ObjectKind is what DROP and SHOW act on.
type ObjectKind uint8

// The kinds of object.
const (
	KindStream ObjectKind = iota + 1
	KindView
	KindMaterializedView
	KindTable
	// KindAny is for SHOW ALL.
	KindAny
	// KindSystemTable is for SHOW SYSTEM TABLES.
	KindSystemTable
)

type (
	// Select is a query.
	Select struct {
		statement
		Query *Query
	}
	// CreateStream is CREATE STREAM or, with a Key, CREATE TABLE.
	CreateStream struct {
		statement
		Name        Name
		IfNotExists bool
		Columns     []schema.Column
		Key         []Name
		Options     Options
	}
	// CreateView is CREATE [MATERIALIZED] VIEW. Text is its query as typed, which ends the statement.
	CreateView struct {
		statement
		Name                                 Name
		Materialized, OrReplace, IfNotExists bool
		Options                              Options
		Text                                 string
	}
	// Drop is DROP of any kind of object.
	Drop struct {
		statement
		Kind              ObjectKind
		Name              Name
		IfExists, Cascade bool
	}
	// Insert is INSERT with VALUES or a query.
	Insert struct {
		statement
		Name    Name
		Columns []Name
		Query   *Query
		// OnConflict is nil unless a clause says what a key that is taken does.
		OnConflict *OnConflict
	}
	// Delete is DELETE.
	Delete struct {
		statement
		Target
	}
	// Update is UPDATE.
	Update struct {
		statement
		Target
		Set []Assignment
	}
	// Alter is ALTER STREAM or ALTER TABLE.
	Alter struct {
		statement
		Kind     ObjectKind
		Name     Name
		IfExists bool
		Changes  []Change
	}
	// Undrop is UNDROP STREAM or UNDROP TABLE.
	Undrop struct {
		statement
		Kind ObjectKind
		Name Name
	}
	// Purge is PURGE.
	Purge struct {
		statement
		Name Name
	}
	// Retry is RETRY REJECTS.
	Retry struct {
		statement
		Name    Name
		Options Options
	}
	// Revert names one commit (Single), a range with both ends, or those that Where selects.
	Revert struct {
		statement
		Explain, Single bool
		From, To        int64
		Where           *Query
		// Expect, if not nil, is the fingerprint that a preview gave.
		Expect *string
	}
	// Preview is PREVIEW REVERT. It lists what would change or, with For, up to Limit of one object's rows.
	Preview struct {
		statement
		Revert *Revert
		For    *Name
		Limit  int64
	}
	// Explain is EXPLAIN of a query.
	Explain struct {
		statement
		Query *Query
		Text  string
	}
	// ExplainView is EXPLAIN [MATERIALIZED] VIEW.
	ExplainView struct {
		statement
		Name Name
	}
	// Show lists the objects of a kind.
	Show struct {
		statement
		Kind ObjectKind
	}
	// ShowCreate is SHOW CREATE.
	ShowCreate struct {
		statement
		Name Name
	}
	// Describe lists the columns of a named object, or else of Query.
	Describe struct {
		statement
		Name  Name
		Query *Query
	}
	// Verify checks one object, or all if the name is empty.
	Verify struct {
		statement
		Name Name
	}
	// CancelQuery is CANCEL QUERY.
	CancelQuery struct {
		statement
		ID       int64
		IfExists bool
	}
	// Compact is COMPACT.
	Compact struct{ statement }
)
