package syntax

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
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
