package syntax

import "github.com/freshetdb/freshet/internal/fault"

type (
	// CreateToken is CREATE TOKEN.
	CreateToken struct {
		statement
		Name        Name
		IfNotExists bool
		Options     Options
	}
	// DropToken is DROP TOKEN.
	DropToken struct {
		statement
		Name     Name
		IfExists bool
	}
	// ShowTokens is SHOW TOKENS.
	ShowTokens struct{ statement }
)

// tokenStatement returns nil, and takes nothing, if the statement is about something else.
func (c *cursor) tokenStatement() Statement {
	switch {
	case c.accept("CREATE TOKEN"):
		return &CreateToken{IfNotExists: c.accept("IF NOT EXISTS"), Name: c.objectName(), Options: c.options()}
	case c.accept("CREATE OR REPLACE TOKEN"):
		c.fail(fault.New(fault.Invalid, "a token cannot be replaced").WithHint("for a new secret or role, drop it and create it again").At(0))
		return &CreateToken{}
	case c.accept("DROP TOKEN"):
		s := &DropToken{IfExists: c.accept("IF EXISTS"), Name: c.objectName()}
		_ = c.accept("RESTRICT") || c.accept("CASCADE") // nothing depends on a token
		return s
	case c.accept("SHOW TOKENS"):
		return &ShowTokens{}
	}
	return nil
}
