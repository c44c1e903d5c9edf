package syntax

import (
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/internal/fault"
)

type (
	// CreateAlert is CREATE ALERT. Text is its query as typed, which begins at TextOffset.
	CreateAlert struct {
		statement
		Name                   Name
		OrReplace, IfNotExists bool
		Options                Options
		Text                   string
		TextOffset             int
	}
	// DropAlert is DROP ALERT.
	DropAlert struct {
		statement
		Name     Name
		IfExists bool
	}
	// ShowAlerts is SHOW ALERTS.
	ShowAlerts struct{ statement }
	// ShowCreateAlert is SHOW CREATE ALERT.
	ShowCreateAlert struct {
		statement
		Name Name
	}
	// HandleIncident is ACKNOWLEDGE ALERT or RESOLVE ALERT.
	HandleIncident struct {
		statement
		Resolve bool
		ID      int64
		Options Options
	}
)

func (c *cursor) atAlertStatement() bool {
	ahead := *c
	if ahead.accept("SHOW CREATE ALERT") {
		return ahead.token.kind != endToken // or else it is a stream's name
	}
	return slices.ContainsFunc([]string{"CREATE ALERT", "CREATE OR REPLACE ALERT", "DROP ALERT", "SHOW ALERTS", "ACKNOWLEDGE", "RESOLVE"}, ahead.accept)
}

func (c *cursor) alertStatement() Statement {
	switch {
	case c.accept("CREATE"):
		return c.createAlert()
	case c.accept("DROP ALERT"):
		s := &DropAlert{IfExists: c.accept("IF EXISTS"), Name: c.objectName()}
		_ = c.accept("RESTRICT") || c.accept("CASCADE") // nothing reads an alert
		return s
	case c.accept("SHOW ALERTS"):
		return &ShowAlerts{}
	case c.accept("SHOW CREATE ALERT"):
		return &ShowCreateAlert{Name: c.objectName()}
	}
	s := &HandleIncident{Resolve: c.expect("ACKNOWLEDGE", "RESOLVE") == "RESOLVE"}
	c.expect("ALERT")
	s.ID = c.id("an incident's id", "sys.incidents")
	s.Options = c.options()
	return s
}

// id reads a number that a system table lists.
func (c *cursor) id(what, table string) int64 {
	id, err := strconv.ParseInt(c.token.text, 10, 64)
	if err != nil {
		c.fail(c.unexpected(what).WithHint("%s lists them", table))
	}
	c.advance()
	return id
}

func (c *cursor) createAlert() Statement {
	start := c.token.start
	s := &CreateAlert{OrReplace: c.accept("OR REPLACE")}
	c.expect("ALERT")
	if s.IfNotExists = c.accept("IF NOT EXISTS"); s.OrReplace && s.IfNotExists {
		c.fail(fault.New(fault.Syntax, "say either OR REPLACE or IF NOT EXISTS").At(start))
	}
	s.Name, s.Options = c.objectName(), c.optionsWithSecrets()
	c.expect("AS")
	s.Text, s.TextOffset = c.rest()
	return s
}

// FormatCreateAlert spells the statement that declares an alert.
func FormatCreateAlert(name string, with Options, query string) string {
	return "CREATE ALERT " + FormatName(name) + with.format() + " AS " + query
}
