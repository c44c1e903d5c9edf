package syntax

import "github.com/freshetdb/freshet/internal/fault"

type (
	// CreateModel is CREATE MODEL.
	CreateModel struct {
		statement
		Name, Stream           Name
		OrReplace, IfNotExists bool
		Options                Options
	}
	// DropModel is DROP MODEL.
	DropModel struct {
		statement
		Name              Name
		IfExists, Cascade bool
	}
	// ShowModels is SHOW MODELS.
	ShowModels struct{ statement }
	// ShowCreateModel is SHOW CREATE MODEL.
	ShowCreateModel struct {
		statement
		Name Name
	}
)

// modelStatement returns nil, and takes nothing, if the statement is about something else.
func (c *cursor) modelStatement() Statement {
	switch before := *c; {
	case c.accept("CREATE MODEL"):
		return c.createModel(false)
	case c.accept("CREATE OR REPLACE MODEL"):
		return c.createModel(true)
	case c.accept("DROP MODEL"):
		s := &DropModel{IfExists: c.accept("IF EXISTS"), Name: c.objectName()}
		s.Cascade = !c.accept("RESTRICT") && c.accept("CASCADE")
		return s
	case c.accept("SHOW MODELS"):
		return &ShowModels{}
	case c.accept("SHOW CREATE MODEL") && c.token.kind != endToken: // or else it is a stream's name
		return &ShowCreateModel{Name: c.objectName()}
	default:
		*c = before
		return nil
	}
}

func (c *cursor) createModel(orReplace bool) Statement {
	start := c.token.start
	s := &CreateModel{OrReplace: orReplace, IfNotExists: c.accept("IF NOT EXISTS"), Name: c.objectName()}
	if s.OrReplace && s.IfNotExists {
		c.fail(fault.New(fault.Syntax, "say either OR REPLACE or IF NOT EXISTS").At(start))
	}
	c.expect("FROM")
	s.Stream, s.Options = c.objectName(), c.options()
	return s
}

// FormatCreateModel spells the statement that declares a model.
func FormatCreateModel(name, stream string, with Options) string {
	return "CREATE MODEL " + FormatName(name) + " FROM " + FormatName(stream) + with.format()
}
