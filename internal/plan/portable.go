package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/fault"
)

// Portable is all that another process needs to plan a fold again: a query's text, and what its names meant. It is sent as JSON.
type Portable struct {
	Query *script
	// Fold is its place among the query's, and Digest that of its SQL.
	Fold   int
	Digest string
}

// script is a query, and the catalog of the names that were looked up for it.
type script struct {
	Text  string
	Names []name
}

type name struct {
	Schema, Name string
	// Relation has no Body. That is made of the rest.
	Relation     Relation
	Body         *script `json:",omitempty"`
	Materialized bool    `json:",omitempty"`
}

func (s *script) find(schemaName, written string) int {
	return slices.IndexFunc(s.Names, func(n name) bool { return n.Schema == schemaName && n.Name == written })
}

// recorder notes a catalog's answers.
type recorder struct {
	Catalog
	into *script
}

// Lookup implements Catalog.
func (r recorder) Lookup(schemaName, written string) (Relation, error) {
	relation, err := r.Catalog.Lookup(schemaName, written)
	if err != nil {
		return relation, err
	}
	at := r.into.find(schemaName, written)
	if at < 0 {
		n := name{Schema: schemaName, Name: written, Relation: relation}
		if body := relation.Body; body != nil {
			n.Relation.Body, n.Body, n.Materialized = nil, &script{Text: body.Text}, body.Materialized
		}
		at, r.into.Names = len(r.into.Names), append(r.into.Names, n)
	}
	if relation.Body != nil {
		body := *relation.Body
		body.Catalog = recorder{body.Catalog, r.into.Names[at].Body}
		relation.Body = &body
	}
	return relation, nil
}

// replay gives a recorder's answers.
type replay struct {
	*Planner
	ctx  context.Context
	from *script
}

// Lookup implements Catalog.
func (r replay) Lookup(schemaName, written string) (relation Relation, err error) {
	at := r.from.find(schemaName, written)
	if at < 0 {
		return relation, fault.New(fault.NotFound, "there is no stream or view %q", written)
	}
	n := r.from.Names[at]
	if relation = n.Relation; n.Body != nil {
		relation.Body = &Body{Text: n.Body.Text, Catalog: replay{r.Planner, r.ctx, n.Body}, Materialized: n.Materialized}
		relation.Body.Query, err = r.parser.ParseQuery(r.ctx, n.Body.Text)
	}
	return relation, err
}

// PortableView is View, for folds that other processes may have to run.
func (p *Planner) PortableView(ctx context.Context, body Body) (*View, error) {
	recorded := &script{Text: body.Text}
	v, err := p.View(ctx, body.Query, recorder{body.Catalog, recorded})
	if err != nil {
		return nil, err
	}
	for i, fold := range v.Folds {
		fold.Portable = &Portable{Query: recorded, Fold: i, Digest: fold.digest()}
	}
	return v, nil
}

// Replan fails unless it arrives at the very same fold.
func (p *Planner) Replan(ctx context.Context, portable *Portable) (*Fold, error) {
	q, err := p.parser.ParseQuery(ctx, portable.Query.Text)
	if err != nil {
		return nil, err
	}
	v, err := p.View(ctx, q, replay{p, ctx, portable.Query})
	if err != nil {
		return nil, err
	}
	if portable.Fold >= len(v.Folds) || v.Folds[portable.Fold].digest() != portable.Digest {
		return nil, fault.New(fault.Conflict, "this build of Freshet plans the query otherwise than the node's does")
	}
	return v.Folds[portable.Fold], nil
}

func (f *Fold) digest() string {
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprint(f.ID, f.Streams, f.Tables, f.EmptySQL())).Bytes())
}
