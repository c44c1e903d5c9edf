package syntax

import (
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

func (c *cursor) copyCommand() Command {
	if c.accept("(") {
		body := c.upTo(")")
		c.expect(")")
		return &CopyOut{Body: body, Options: c.copyClauses("TO", "STDOUT")}
	}
	ahead := *c
	relation := c.relation()
	var columns []Name
	if c.is("(") {
		columns = c.names()
	}
	if !c.is("FROM") {
		return &CopyOut{Body: selecting(relation, columns), Options: c.copyClauses("TO", "STDOUT")}
	}
	name := ahead.objectName()
	c.fail(ahead.lexer.err)
	return &CopyIn{Name: name, Columns: columns, Options: c.copyClauses("FROM", "STDIN")}
}

// copyClauses reads what follows the rows' name. Options come in brackets, or in Postgres's older form without.
// One that has no value is "true", and a list of columns is spelled for Option.Names.
func (c *cursor) copyClauses(direction, end string) (options Options) {
	if c.expect(direction); c.token.kind == textToken || c.is("PROGRAM") {
		c.fail(fault.New(fault.Forbidden, "COPY cannot reach the server's files or programs").
			WithHint(`use %s %s, as psql's \copy does`, direction, end).At(c.token.start))
	}
	c.expect(end)
	if c.accept("WITH"); c.is("(") {
		c.commaList(func() {
			name := c.name()
			options = append(options, Option{Name: strings.ToLower(name.Text), Value: "true", Offset: name.Offset})
			if c.accept("="); !c.is(",") && !c.is(")") {
				options[len(options)-1].Value = c.copyValue()
			}
		})
		return options
	}
	for c.token.kind != endToken {
		option := Option{Offset: c.token.start, Value: "true"}
		word := c.expect("CSV", "BINARY", "HEADER", "FREEZE", "DELIMITER", "NULL", "QUOTE", "ESCAPE", "ENCODING", "FORCE QUOTE", "FORCE NOT NULL", "FORCE NULL")
		switch option.Name = strings.ReplaceAll(strings.ToLower(word), " ", "_"); word {
		case "CSV", "BINARY":
			option.Name, option.Value = "format", option.Name
		case "HEADER", "FREEZE":
		case "FORCE QUOTE", "FORCE NOT NULL", "FORCE NULL":
			for option.Value = c.copyColumn(); c.accept(","); {
				option.Value += "," + c.copyColumn()
			}
		default:
			c.accept("AS")
			option.Value = c.copyValue()
		}
		options = append(options, option)
	}
	return options
}

func (c *cursor) copyColumn() string {
	if c.accept("*") {
		return "*"
	}
	return FormatName(c.name().Text)
}

func (c *cursor) copyValue() string {
	if c.is("(") {
		var names []string
		c.commaList(func() { names = append(names, c.copyColumn()) })
		return strings.Join(names, ",")
	}
	if c.token.kind == endToken || c.token.kind == symbolToken && !c.is("*") {
		c.fail(c.unexpected("a value"))
	}
	return c.advance().text
}
