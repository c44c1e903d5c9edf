package syntax

import (
	"strconv"

	"github.com/freshetdb/freshet/internal/fault"
)

const usualPreviewRows, mostPreviewRows = 100, 100_000

func (c *cursor) revert(explain bool) *Revert {
	s := &Revert{Explain: explain, Single: c.expect("COMMIT", "COMMITS") == "COMMIT"}
	if !s.Single && c.is("WHERE") {
		text, start := c.until(func(token) bool { return c.is("FOR") || c.atExpect() })
		s.Where = c.conditionOf(`SELECT "commit" FROM sys.commits `, text, start, 0)
	} else if s.From = c.number(); !s.Single {
		c.expect("TO")
		s.To = c.number()
	}
	if c.accept("EXPECT") {
		if c.token.kind != textToken {
			c.fail(c.unexpected("a preview's fingerprint in quotes"))
		}
		s.Expect = new(c.advance().text)
	}
	return s
}

// atExpect tells the clause from a name in a condition.
func (c *cursor) atExpect() bool {
	ahead := *c
	return ahead.accept("EXPECT") && ahead.token.kind == textToken
}

func (c *cursor) preview() Statement {
	c.expect("REVERT")
	s := &Preview{Revert: c.revert(false), Limit: usualPreviewRows}
	if !c.accept("FOR") {
		return s
	}
	if s.For = new(c.objectName()); c.accept("LIMIT") {
		var err error
		if s.Limit, err = strconv.ParseInt(c.token.text, 10, 64); err != nil || c.token.kind != wordToken {
			c.fail(c.unexpected("a number of rows"))
		} else if s.Limit > mostPreviewRows {
			c.fail(fault.New(fault.TooLarge, "a preview gives at most %d rows", mostPreviewRows).At(c.token.start))
		}
		c.advance()
	}
	return s
}
