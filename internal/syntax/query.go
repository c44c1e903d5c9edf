package syntax

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
)

// Parser reads statements. It is safe for concurrent use.
type Parser struct {
	db *duck.DB
}

// NewParser returns a parser that has db parse queries.
func NewParser(db *duck.DB) *Parser { return &Parser{db: db} }

type serialized struct {
	Failed     bool     `json:"error"`
	Kind       string   `json:"error_type"`
	Message    string   `json:"error_message"`
	Position   string   `json:"position"`
	Statements []Nested `json:"statements"`
}

// ParseQuery reads one SELECT.
func (p *Parser) ParseQuery(ctx context.Context, text string) (*Query, error) {
	return p.parseQuery(ctx, text, 0)
}

// parseQuery adds shift to every position.
func (p *Parser) parseQuery(ctx context.Context, text string, shift int) (*Query, error) {
	if err := checkShape(text); err != nil {
		return nil, err.Shifted(shift)
	}
	if q := literalRows(text, shift); q != nil {
		return q, nil
	}
	table, err := p.db.Repeat(ctx, "SELECT json_serialize_sql($1::VARCHAR, skip_default := true, skip_null := true)", []duck.Param{duck.Text(text)}, duck.Unbounded)
	if err != nil {
		return nil, fault.From(err).At(-1)
	}
	tree := table.First().String()
	table.Close()
	var parsed serialized
	decoder := json.NewDecoder(strings.NewReader(tree))
	if !strings.HasPrefix(tree, `{"error":true`) {
		decoder.DisallowUnknownFields()
	}
	switch err := decoder.Decode(&parsed); {
	case err != nil && strings.Contains(tree, `_QUERY_NODE"`):
		return nil, fault.New(fault.Forbidden, "a query cannot hold a statement that writes")
	case err != nil && strings.Contains(tree, `"type":"SHOW_REF"`):
		return nil, fault.New(fault.Forbidden, "a query cannot hold DESCRIBE, SHOW or SUMMARIZE")
	case err != nil:
		return nil, fault.New(fault.Unsupported, "the query uses SQL that Freshet does not run (%s)", strings.TrimPrefix(err.Error(), "json: "))
	case parsed.Failed:
		if plainer := withPlainStars(text); plainer != text {
			return p.parseQuery(ctx, plainer, shift)
		}
		return nil, parsed.failure(shift)
	case len(parsed.Statements) != 1:
		return nil, fault.New(fault.Syntax, "expected one query").At(shift)
	}
	q := parsed.Statements[0].Query
	if shift != 0 {
		Visit(q, func(e *Expr) { e.shift(shift) }, func(t *Table) { t.shift(shift) })
	}
	if _, err = Print(q); err != nil {
		return q, err
	}
	return respell(q), nil
}

func (p Place) shift(by int) {
	if p.Location != nil {
		*p.Location += by
	}
}

func (s *serialized) failure(shift int) error {
	if strings.HasPrefix(s.Message, "Only SELECT") {
		return fault.New(fault.Unsupported, "expected a query").
			WithHint("a WITH goes inside a write, as in INSERT INTO name WITH ... SELECT; a PIVOT must list its values: ON column IN (...)").At(shift)
	}
	if strings.HasPrefix(s.Message, "Max expression depth") {
		return fault.New(fault.TooLarge, "expressions nest at most %d deep", MaxDepth)
	}
	message, hint, _ := strings.Cut(s.Message, "\n")
	err := &fault.Error{Code: fault.Syntax, Message: message, Hint: strings.TrimSpace(hint)}
	if offset, invalid := strconv.Atoi(s.Position); invalid == nil {
		return err.At(offset + shift)
	}
	return err
}
