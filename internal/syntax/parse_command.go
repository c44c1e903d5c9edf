package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// ParseCommand reads one statement, as Split returns it. It returns nil for one that is not a Command.
func ParseCommand(text string) (Command, error) {
	c := &cursor{lexer: lexer{source: text}}
	c.advance()
	parsed := c.command()
	if parsed == nil {
		return nil, nil
	}
	if c.token.kind != endToken {
		c.fail(c.unexpected("the end of the statement"))
	}
	return parsed, c.lexer.err
}

func (c *cursor) command() Command {
	verb := c.advance()
	if verb.kind != wordToken {
		return nil
	}
	switch strings.ToUpper(verb.text) {
	case "SET":
		return c.set()
	case "RESET":
		if c.accept("ALL") {
			return &Set{Name: All}
		}
		return &Set{Name: c.settingName()}
	case "SHOW":
		if s := (&ShowSetting{Name: c.settingName()}); c.token.kind == endToken && c.lexer.err == nil {
			return s
		}
	case "BEGIN", "START":
		_ = c.accept("TRANSACTION") || c.accept("WORK")
		return &Begin{Modes: c.modes()}
	case "COMMIT", "END":
		return c.end(false)
	case "ROLLBACK", "ABORT":
		return c.end(true)
	case "SAVEPOINT":
		return &Savepoint{Verb: "SAVEPOINT", Name: c.foldedName()}
	case "RELEASE":
		c.accept("SAVEPOINT")
		return &Savepoint{Verb: "RELEASE", Name: c.foldedName()}
	case "DISCARD":
		return &Discard{What: c.expect("ALL", "PLANS", "SEQUENCES", "TEMP", "TEMPORARY")}
	case "UNLISTEN":
		c.advance()
		return &Unlisten{}
	case "PREPARE":
		return c.prepare()
	case "EXECUTE":
		s := &Execute{Name: c.foldedName()}
		if c.accept("(") {
			s.Args = c.upTo(")")
			c.expect(")")
		}
		return s
	case "DEALLOCATE":
		c.accept("PREPARE")
		return &Deallocate{Name: c.nameOrAll()}
	case "DECLARE":
		return c.declare()
	case "FETCH", "MOVE":
		return c.fetch(verb.is("MOVE"))
	case "CLOSE":
		return &CloseCursor{Name: c.nameOrAll()}
	case "COPY":
		return c.copyCommand()
	case "SUBSCRIBE":
		return c.subscribe()
	}
	return nil
}

// foldedName reads a name as Postgres does, since the protocol's own messages name the same things by exact text.
func (c *cursor) foldedName() string {
	if c.token.kind == wordToken {
		return strings.ToLower(c.name().Text)
	}
	if c.token.kind == quotedName && c.token.text == "" {
		c.fail(c.unexpected("a name"))
	}
	return c.name().Text
}

func (c *cursor) nameOrAll() string {
	if c.accept("ALL") {
		return All
	}
	return c.foldedName()
}

// upTo takes the text before the first of some symbols that is outside all brackets.
func (c *cursor) upTo(symbols ...string) (s Source) {
	s.Text, s.Offset = c.until(func(token) bool { return c.token.kind == symbolToken && slices.Contains(symbols, c.token.text) })
	return s
}

func (c *cursor) body() (s Source) {
	s.Text, s.Offset = c.rest()
	return s
}

var settingPhrases = map[string]string{
	"TIME ZONE": "timezone", "TRANSACTION ISOLATION LEVEL": "transaction_isolation", "SESSION AUTHORIZATION": "session_authorization",
	"NAMES": "client_encoding", "SCHEMA": "search_path",
}

func (c *cursor) settingName() string {
	for phrase, name := range settingPhrases {
		if c.accept(phrase) {
			return name
		}
	}
	name := c.name().Text
	for c.accept(".") {
		name += "." + c.name().Text
	}
	return strings.ToLower(name)
}

func (c *cursor) set() Command {
	if c.accept("SESSION CHARACTERISTICS AS TRANSACTION") {
		return &SetModes{Modes: c.modes(), Session: true}
	}
	s := &Set{Local: c.accept("LOCAL")}
	if ahead := *c; !ahead.accept("SESSION AUTHORIZATION") {
		c.accept("SESSION")
	}
	if c.accept("TRANSACTION") {
		return &SetModes{Modes: c.modes()}
	}
	s.Name = c.settingName()
	if _ = c.accept("TO") || c.accept("="); c.accept("DEFAULT") || s.Name == "timezone" && c.accept("LOCAL") {
		return s
	}
	var values []string
	for more := true; more; more = c.accept(",") {
		first := c.token
		value := c.upTo(",")
		if value.Text == "" {
			c.fail(c.unexpected("a value"))
		} else if len(value.Text) == first.end-first.start {
			value.Text = first.text
		}
		values = append(values, value.Text)
	}
	s.Value = new(strings.Join(values, ", "))
	return s
}

func (c *cursor) modes() (modes Modes) {
	for c.token.kind != endToken {
		switch mode := c.expect("ISOLATION LEVEL", "READ ONLY", "READ WRITE", "DEFERRABLE", "NOT DEFERRABLE"); mode {
		case "ISOLATION LEVEL":
			modes.Isolation = strings.ToLower(c.expect("READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SERIALIZABLE"))
		case "READ ONLY", "READ WRITE":
			modes.ReadOnly = new(mode == "READ ONLY")
		}
		c.accept(",")
	}
	return modes
}

func (c *cursor) end(rollback bool) Command {
	if _ = c.accept("TRANSACTION") || c.accept("WORK"); rollback && c.accept("TO") {
		c.accept("SAVEPOINT")
		return &Savepoint{Verb: "ROLLBACK", Name: c.foldedName()}
	}
	return &End{Rollback: rollback, Chain: !c.accept("AND NO CHAIN") && c.accept("AND CHAIN")}
}

func (c *cursor) prepare() Command {
	s := &Prepare{Name: c.foldedName()}
	if c.is("(") {
		c.commaList(func() { s.Types = append(s.Types, c.upTo(",", ")")) })
	}
	c.expect("AS")
	s.Body = c.body()
	return s
}

func (c *cursor) forwardOnly(words ...string) {
	if slices.ContainsFunc(words, c.is) {
		c.fail(fault.New(fault.Unsupported, "a cursor only moves forward").WithHint("FETCH takes NEXT, a count above 0, or ALL").At(c.token.start))
	}
}

func (c *cursor) declare() Command {
	s := &Declare{Name: c.foldedName()}
	for c.lexer.err == nil && !c.accept("CURSOR") {
		c.forwardOnly("SCROLL")
		s.Binary = c.expect("CURSOR", "BINARY", "NO SCROLL", "INSENSITIVE", "ASENSITIVE") == "BINARY" || s.Binary
	}
	s.Hold = !c.accept("WITHOUT HOLD") && c.accept("WITH HOLD")
	c.expect("FOR")
	s.Body = c.body()
	return s
}

func (c *cursor) fetch(move bool) Command {
	s := &Fetch{Count: 1, Move: move}
	c.forwardOnly("PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE", "BACKWARD")
	_ = c.accept("NEXT") || c.accept("FORWARD")
	c.forwardOnly("-")
	if count, err := strconv.ParseInt(c.token.text, 10, 64); err == nil && c.token.kind == wordToken {
		if s.Count = count; count == 0 {
			c.forwardOnly(c.token.text)
		}
		c.advance()
	} else if c.accept("ALL") {
		s.Count = 0
	}
	_ = c.accept("FROM") || c.accept("IN")
	s.Name, s.Options = c.foldedName(), c.options()
	return s
}

// subscribe takes its options before a query, and after a name or a query in brackets too.
func (c *cursor) subscribe() Command {
	s := &Subscribe{}
	atOptions := func() bool { ahead := *c; return ahead.accept("WITH (") }
	if c.accept("TO"); atOptions() {
		s.Options = c.options()
	}
	if c.atQuery() {
		s.Query.Text, s.Query.Offset = c.until(func(token) bool { return atOptions() })
	} else {
		s.Query = selecting(c.relation(), nil)
	}
	s.Options = append(s.Options, c.options()...)
	return s
}

// relation reads a name that may have a schema, and spells it for a query.
func (c *cursor) relation() string {
	if c.accept("sys .") {
		return "sys." + schema.QuoteName(c.name().Text)
	}
	return schema.QuoteName(c.objectName().Text)
}
