package syntax

import "github.com/freshetdb/freshet/internal/schema"

// Command is a statement that only a Postgres connection understands. It is one of the pointer types below.
type Command interface{ isCommand() }

type command struct{}

func (command) isCommand() {}

// Modes are what BEGIN and SET TRANSACTION ask for. Isolation is in lower case, or empty.
type Modes struct {
	Isolation string
	ReadOnly  *bool
}

// All is the name in RESET ALL, DEALLOCATE ALL and CLOSE ALL, which no real name can be.
const All = "\x00"

type (
	// Set is SET or, with no Value, RESET. Name is in lower case.
	Set struct {
		command
		Name  string
		Value *string
		Local bool
	}
	// ShowSetting is SHOW of a name in lower case, which may instead be a kind of object.
	ShowSetting struct {
		command
		Name string
	}
	// Begin is BEGIN or START TRANSACTION.
	Begin struct {
		command
		Modes
	}
	// SetModes is SET TRANSACTION or, for the Session, SET SESSION CHARACTERISTICS.
	SetModes struct {
		command
		Modes
		Session bool
	}
	// End is COMMIT or ROLLBACK.
	End struct {
		command
		Rollback, Chain bool
	}
	// Savepoint is SAVEPOINT, RELEASE or ROLLBACK TO, as Verb says.
	Savepoint struct {
		command
		Verb, Name string
	}
	// Discard is DISCARD ALL, PLANS, SEQUENCES or TEMP.
	Discard struct {
		command
		What string
	}
	// Unlisten is UNLISTEN, which pools send to reset a connection.
	Unlisten struct{ command }
	// Prepare is PREPARE.
	Prepare struct {
		command
		Name  string
		Types []Source
		Body  Source
	}
	// Execute is EXECUTE. Args is the text between its brackets.
	Execute struct {
		command
		Name string
		Args Source
	}
	// Deallocate is DEALLOCATE.
	Deallocate struct {
		command
		Name string
	}
	// Declare is DECLARE ... CURSOR.
	Declare struct {
		command
		Name         string
		Binary, Hold bool
		Body         Source
	}
	// Fetch is FETCH or MOVE. A Count of 0 means all.
	Fetch struct {
		command
		Name    string
		Count   int64
		Move    bool
		Options Options
	}
	// CloseCursor is CLOSE.
	CloseCursor struct {
		command
		Name string
	}
	// CopyIn is COPY ... FROM STDIN.
	CopyIn struct {
		command
		Name    Name
		Columns []Name
		Options Options
	}
	// CopyOut is COPY ... TO STDOUT. The Offset of a Body that stands for a name is -1.
	CopyOut struct {
		command
		Body    Source
		Options Options
	}
	// Subscribe is SUBSCRIBE. Its Query is as CopyOut's Body.
	Subscribe struct {
		command
		Query   Source
		Options Options
	}
)

// selecting is the query of some columns of an object, or of all.
func selecting(object string, columns []Name) Source {
	list := "*"
	for i, column := range columns {
		if list += ", " + schema.QuoteName(column.Text); i == 0 {
			list = schema.QuoteName(column.Text)
		}
	}
	return Source{Text: "SELECT " + list + " FROM " + object, Offset: -1}
}
