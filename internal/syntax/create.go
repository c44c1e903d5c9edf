package syntax

import (
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

func (c *cursor) create() Statement {
	start := c.token.start
	replace, kind, ifNotExists, name := c.accept("OR REPLACE"), c.objectKind(), c.accept("IF NOT EXISTS"), c.objectName()
	switch {
	case replace && (kind == KindStream || kind == KindTable):
		c.fail(fault.New(fault.Invalid, "a stream or table cannot be replaced, as that would lose its rows").WithHint("use IF NOT EXISTS").At(start))
	case replace && ifNotExists:
		c.fail(fault.New(fault.Syntax, "say either OR REPLACE or IF NOT EXISTS").At(start))
	case kind == KindStream, kind == KindTable:
		return c.createStream(&CreateStream{Name: name, IfNotExists: ifNotExists}, kind)
	}
	s := &CreateView{Name: name, Materialized: kind == KindMaterializedView, OrReplace: replace, IfNotExists: ifNotExists, Options: c.options()}
	c.expect("AS")
	s.Text, _ = c.rest()
	return s
}

func (c *cursor) createStream(s *CreateStream, kind ObjectKind) Statement {
	setKey := func(start int, key ...Name) {
		switch {
		case kind == KindStream:
			c.fail(fault.New(fault.Unsupported, "a stream has no key").
				WithHint("CREATE TABLE keeps the latest row per key, and WITH (dedup_key = ...) leaves out a stream's repeats").At(start))
		case s.Key != nil:
			c.fail(fault.New(fault.Invalid, "a table has one primary key").WithHint("for several columns, write PRIMARY KEY (a, b)").At(start))
		}
		s.Key = key
	}
	c.commaList(func() {
		if start := c.token.start; c.accept("PRIMARY KEY") {
			setKey(start, c.names()...)
			return
		}
		s.Columns = append(s.Columns, c.column(func(name Name) { setKey(name.Offset, name) }))
	})
	if s.Options = c.options(); kind == KindTable && s.Key == nil {
		c.fail(fault.New(fault.Invalid, "a table needs a PRIMARY KEY").WithHint("for rows without one, use CREATE STREAM").At(s.Name.Offset))
	}
	return s
}

// column calls isKey if it says PRIMARY KEY.
func (c *cursor) column(isKey func(Name)) schema.Column {
	name := c.name()
	column := schema.Column{Name: name.Text, Type: c.columnType()}
	for {
		switch {
		case c.accept("NOT NULL"):
			column.NotNull = true
		case c.accept("NULL"):
		case c.is("WITH"):
			for _, option := range c.options() {
				c.setColumnOption(&column, option)
			}
			column.Field = withoutRoot(column.Field)
		case c.accept("PRIMARY KEY"):
			isKey(name)
		case c.is("UNIQUE") || c.is("DEFAULT") || c.is("REFERENCES") || c.is("CHECK"):
			c.fail(fault.New(fault.Unsupported, "a column has no default, and no constraint but NOT NULL and PRIMARY KEY").At(c.token.start))
		default:
			return column
		}
	}
}

func (c *cursor) setColumnOption(column *schema.Column, option Option) {
	var names []string
	for _, known := range columnOptions(column) {
		if names = append(names, known.name); known.name == option.Name {
			*known.value = option.Value
			return
		}
	}
	c.fail(fault.New(fault.Invalid, "a column has no option %q", option.Name).
		WithHint("the options are %s", strings.Join(names, ", ")).Suggest(option.Name, names).At(option.Offset))
}

func (c *cursor) columnType() schema.Type {
	if c.token.kind != wordToken {
		c.fail(c.unexpected("a type"))
	}
	first := c.advance()
	text := first.text
	for _, phrase := range []string{"PRECISION", "VARYING", "WITH TIME ZONE", "WITHOUT TIME ZONE"} {
		if c.accept(phrase) {
			text += " " + phrase
		}
	}
	for depth := 0; c.token.kind != endToken && (depth > 0 || c.is("(") || c.is("[")); text += c.advance().text {
		if c.is("(") || c.is("[") {
			depth++
		} else if c.is(")") || c.is("]") {
			depth--
		}
		if len(text) > schema.MaxNameBytes {
			break
		}
	}
	columnType, err := schema.ParseType(text)
	if err != nil {
		c.fail(fault.From(err).At(first.start))
	}
	return columnType
}
