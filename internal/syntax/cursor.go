package syntax

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

// cursor walks one statement's tokens. After the first error it is at the end, and nothing matches.
type cursor struct {
	*Parser
	ctx   context.Context
	lexer lexer
	token token
}

func (c *cursor) advance() token {
	taken := c.token
	c.token = c.lexer.next()
	return taken
}

func (c *cursor) fail(err error) {
	if c.lexer.err == nil && err != nil {
		c.lexer.err = err
		c.advance()
	}
}

func (c *cursor) is(word string) bool { return c.token.is(word) }

// accept takes a phrase of keywords and symbols, if all of it comes next.
func (c *cursor) accept(phrase string) bool {
	before := *c
	for word := range strings.FieldsSeq(phrase) {
		if !c.is(word) {
			*c = before
			return false
		}
		c.advance()
	}
	return true
}

// expect takes one of some phrases, and returns it.
func (c *cursor) expect(phrases ...string) string {
	for _, phrase := range phrases {
		if c.accept(phrase) {
			return phrase
		}
	}
	c.fail(c.unexpected(strings.Join(phrases, " or ")).Suggest(c.token.text, phrases))
	return ""
}

func (c *cursor) unexpected(wanted string) *fault.Error {
	if c.token.kind == endToken {
		return fault.New(fault.Syntax, "expected %s, but the statement ends", wanted).At(len(c.lexer.source))
	}
	return fault.New(fault.Syntax, "expected %s, not %.40q", wanted, c.token.text).At(c.token.start)
}

func (c *cursor) name() Name {
	if c.token.kind != wordToken && c.token.kind != quotedName {
		c.fail(c.unexpected("a name"))
	}
	taken := c.advance()
	return Name{Text: taken.text, Offset: taken.start}
}

// objectName also takes a name in the one schema that users' objects are in, of a database by any name.
func (c *cursor) objectName() Name {
	path := []Name{c.name()}
	for len(path) < 3 && c.accept(".") {
		path = append(path, c.name())
	}
	if len(path) > 1 {
		if in := path[len(path)-2]; !strings.EqualFold(in.Text, "public") && !strings.EqualFold(in.Text, "main") {
			c.fail(fault.New(fault.Invalid, "streams and views cannot be in schema %q", in.Text).At(in.Offset))
		}
	}
	return path[len(path)-1]
}

func (c *cursor) number() int64 {
	n, err := strconv.ParseInt(c.token.text, 10, 64)
	if err != nil || c.token.kind != wordToken {
		c.fail(c.unexpected("a commit's number"))
	}
	c.advance()
	return n
}

// commaList reads "(item, item)", and allows a comma at the end.
func (c *cursor) commaList(item func()) {
	c.expect("(")
	for c.lexer.err == nil {
		item()
		if c.expect(",", ")") != "," || c.accept(")") {
			return
		}
	}
}

func (c *cursor) names() (names []Name) {
	c.commaList(func() { names = append(names, c.name()) })
	return names
}

func (c *cursor) options() Options {
	if c.accept("WITH") {
		return c.optionList()
	}
	return nil
}

// optionsWithSecrets is options, for a statement in which a value may be secret('name').
func (c *cursor) optionsWithSecrets() Options {
	if c.accept("WITH") {
		return c.readOptions(true)
	}
	return nil
}

func (c *cursor) optionList() Options { return c.readOptions(false) }

func (c *cursor) readOptions(allowSecrets bool) (options Options) {
	c.commaList(func() {
		name := c.name()
		c.expect("=")
		secret := allowSecrets && c.accept("secret (")
		c.joinNumber()
		if c.token.kind != textToken && c.token.kind != wordToken || secret && c.token.text == "" {
			c.fail(c.unexpected("a value"))
		}
		options = append(options, Option{Name: strings.ToLower(name.Text), Value: c.advance().text, Offset: name.Offset, Secret: secret})
		if secret {
			c.expect(")")
		}
	})
	return options
}

var numberAhead = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

// joinNumber makes one word of a number that the lexer cuts at its sign or its point.
func (c *cursor) joinNumber() {
	if number := numberAhead.FindString(c.lexer.source[c.token.start:]); c.lexer.err == nil && c.token.start+len(number) > c.token.end {
		c.token.kind, c.token.text, c.token.end = wordToken, number, c.token.start+len(number)
		c.lexer.at = c.token.end
	}
}

// until takes the text up to the end, or to a token outside all brackets at which to stop.
func (c *cursor) until(stop func(last token) bool) (text string, offset int) {
	offset = c.token.start
	last := token{end: offset}
	for depth := 0; c.token.kind != endToken && (depth > 0 || !stop(last)); last = c.advance() {
		if c.token.kind == symbolToken {
			depth += strings.Count("([{", c.token.text) - strings.Count(")]}", c.token.text)
		}
	}
	return c.lexer.source[offset:last.end], offset
}

// rest takes all that is left of the statement.
func (c *cursor) rest() (text string, offset int) {
	offset, c.lexer.at = c.token.start, len(c.lexer.source)
	if c.advance().kind == endToken {
		c.fail(c.unexpected("a query"))
	}
	return c.lexer.source[offset:], offset
}

// query reads the rest of the statement as a SELECT, after a prefix of ours.
func (c *cursor) query(prefix string) *Query {
	text, offset := c.rest()
	return c.queryOf(prefix, text, offset)
}

func (c *cursor) queryOf(prefix, text string, offset int) *Query {
	if c.lexer.err != nil {
		return nil
	}
	q, err := c.parseQuery(c.ctx, prefix+text, offset-len(prefix))
	c.fail(err)
	return q
}

func (c *cursor) atQuery() bool {
	return c.is("SELECT") || c.is("WITH") || c.is("FROM") || c.is("VALUES") || c.is("(") || c.is("PIVOT") || c.is("UNPIVOT") || c.is("TABLE")
}
