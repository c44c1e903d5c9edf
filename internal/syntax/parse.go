package syntax

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

var (
	verbs = []string{
		"SELECT", "CREATE", "ALTER", "DROP", "UNDROP", "INSERT", "UPDATE", "DELETE", "REVERT", "RETRY", "PURGE", "EXPLAIN", "SHOW",
		"DESCRIBE", "VERIFY", "COMPACT", "ACKNOWLEDGE", "RESOLVE", "PREVIEW", "CANCEL",
	}
	// forbiddenVerbs are DuckDB's statements that reach files or settings.
	forbiddenVerbs = []string{
		"ATTACH", "CALL", "CHECKPOINT", "COPY", "DETACH", "EXECUTE", "EXPORT", "FORCE", "IMPORT", "INSTALL", "LOAD", "PRAGMA",
		"PREPARE", "RESET", "SET", "USE", "VACUUM",
	}
	unsupportedVerbs = map[string]string{
		"BEGIN": "each statement is a commit of its own", "COMMIT": "each statement is a commit of its own",
		"ROLLBACK": "undo a write with REVERT", "TRUNCATE": "use DELETE FROM", "MERGE": "INSERT replaces a table's rows by key",
		"SUBSCRIBE": "", "DECLARE": "", "FETCH": "",
	}
	objectKinds = map[string]ObjectKind{
		"STREAM": KindStream, "TABLE": KindTable, "VIEW": KindView, "MATERIALIZED VIEW": KindMaterializedView,
		"STREAMS": KindStream, "VIEWS": KindView, "MATERIALIZED VIEWS": KindMaterializedView, "TABLES": KindTable, "ALL": KindAny,
		"SYSTEM TABLES": KindSystemTable,
	}
)

// Parse reads one statement, as Split returns it. Positions count from its start.
func (p *Parser) Parse(ctx context.Context, text string) (Statement, error) {
	c := &cursor{Parser: p, ctx: ctx, lexer: lexer{source: text}}
	c.advance()
	parsed := c.statement()
	if c.token.kind != endToken {
		c.fail(c.unexpected("the end of the statement"))
	}
	return parsed, c.lexer.err
}

func (c *cursor) statement() Statement {
	if s := c.connectorStatement(); s != nil {
		return s
	}
	if s := c.modelStatement(); s != nil {
		return s
	}
	if s := c.tokenStatement(); s != nil {
		return s
	}
	verb := strings.ToUpper(c.token.text)
	hint, unsupported := unsupportedVerbs[verb]
	switch {
	case c.atQuery():
		return &Select{Query: c.query("")}
	case c.atAlertStatement():
		return c.alertStatement()
	case c.accept("CREATE"):
		return c.create()
	case c.accept("DROP"):
		s := &Drop{Kind: c.objectKind(), IfExists: c.accept("IF EXISTS"), Name: c.objectName()}
		s.Cascade = !c.accept("RESTRICT") && c.accept("CASCADE")
		return s
	case c.accept("INSERT"):
		return c.insert()
	case c.accept("UPDATE"):
		return c.update()
	case c.accept("DELETE"):
		return c.delete()
	case c.accept("ALTER"):
		return c.alter()
	case c.accept("UNDROP"):
		return &Undrop{Kind: c.storedKind(), Name: c.objectName()}
	case c.accept("PURGE"):
		return &Purge{Name: c.nameAfterKind()}
	case c.accept("RETRY"):
		c.expect("REJECTS FROM")
		return &Retry{Name: c.objectName(), Options: c.options()}
	case c.accept("REVERT"):
		return c.revert(false)
	case c.accept("EXPLAIN REVERT"):
		return c.revert(true)
	case c.accept("PREVIEW"):
		return c.preview()
	case c.accept("EXPLAIN MATERIALIZED VIEW"), c.accept("EXPLAIN VIEW"):
		return &ExplainView{Name: c.objectName()}
	case c.accept("EXPLAIN"):
		text, offset := c.rest()
		return &Explain{Query: c.queryOf("", text, offset), Text: text}
	case c.accept("SHOW CREATE"):
		return &ShowCreate{Name: c.nameAfterKind()}
	case c.accept("SHOW"):
		return &Show{Kind: objectKinds[c.expect("STREAMS", "VIEWS", "MATERIALIZED VIEWS", "TABLES", "SYSTEM TABLES", "ALL")]}
	case c.accept("DESCRIBE"), c.accept("DESC"):
		if c.atQuery() && !c.is("TABLE") {
			return &Describe{Query: c.query("")}
		}
		if c.is("sys") {
			return &Describe{Query: c.query("FROM ")}
		}
		return &Describe{Name: c.nameAfterKind()}
	case c.accept("VERIFY"):
		if c.token.kind == endToken {
			return &Verify{}
		}
		return &Verify{Name: c.nameAfterKind()}
	case c.accept("COMPACT"):
		return &Compact{}
	case c.accept("CANCEL"):
		c.expect("QUERY")
		return &CancelQuery{IfExists: c.accept("IF EXISTS"), ID: c.id("a query's id", "sys.queries")}
	case slices.Contains(forbiddenVerbs, verb):
		c.fail(fault.New(fault.Forbidden, "%s is not allowed: SQL cannot reach files or settings", verb).
			WithHint("load files with freshet load, and save results with freshet sql --format csv").At(0))
	case unsupported:
		c.fail(fault.New(fault.Unsupported, "%s is not supported", verb).WithHint("%s", hint).At(0))
	default:
		c.fail(c.unexpected("a statement").WithHint("statements begin with %s", strings.Join(verbs, ", ")).Suggest(verb, verbs))
	}
	return nil
}

func (c *cursor) objectKind() ObjectKind {
	return objectKinds[c.expect("STREAM", "TABLE", "MATERIALIZED VIEW", "VIEW")]
}

// nameAfterKind reads a name, which its kind may precede.
func (c *cursor) nameAfterKind() Name {
	before := *c
	if (c.accept("STREAM") || c.accept("TABLE") || c.accept("MATERIALIZED VIEW") || c.accept("VIEW")) && c.token.kind == endToken {
		*c = before
	}
	return c.objectName()
}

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

func (c *cursor) insert() Statement {
	s, start := &Insert{}, c.token.start
	if c.expect("INTO", "OR REPLACE INTO", "OR IGNORE INTO") == "OR IGNORE INTO" {
		s.OnConflict = &OnConflict{Offset: start}
	}
	if s.Name = c.objectName(); c.atColumnList() {
		s.Columns = c.names()
	}
	text, offset := c.until(func(token) bool { return c.atOnConflict() })
	if text == "" {
		c.fail(c.unexpected("a query"))
	}
	if s.Query = c.queryOf("", text, offset); s.OnConflict == nil && c.token.kind != endToken {
		s.OnConflict = c.onConflict()
	}
	if s.Query != nil {
		// No column has a default, so DEFAULT means NULL.
		Visit(s.Query, func(e *Expr) {
			if e.Class == Default {
				*e = *Null()
			}
		}, func(*Table) {})
	}
	return s
}

// atColumnList tells "(a, b)" from a query in parentheses. A column may be called "values".
func (c *cursor) atColumnList() bool {
	inside := *c
	if !inside.accept("(") || !inside.atQuery() {
		return c.is("(")
	}
	inside.advance()
	return inside.is(",") || inside.is(")")
}
