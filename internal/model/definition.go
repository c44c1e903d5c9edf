package model

import (
	"encoding/json"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
)

// definition is what CREATE MODEL declares, with every default filled in. Its JSON form is stored in the catalog.
type definition struct {
	Version int `json:"version"`
	// ID is random, and changes when the model is replaced.
	ID     string `json:"id"`
	Name   string `json:"name"`
	Stream string `json:"stream"`
	// From is the first row that had not expired when the model was created.
	From int64 `json:"from"`

	Key *column `json:"key,omitempty"`
	// Inputs and Target are those of a learn.Row.
	Inputs   []column       `json:"inputs"`
	Target   *column        `json:"target,omitempty"`
	Settings learn.Settings `json:"settings"`
}

// reading is what a learner takes a column for.
type reading string

const (
	asNumber reading = "number"
	asText   reading = "text"
	asTime   reading = "time"
)

// column is one of the stream's. Its values go through Type, which no ALTER may change.
type column struct {
	Name string  `json:"name"`
	As   reading `json:"as"`
	Type string  `json:"type"`
}

func isNumber(kind schema.Kind) bool { return kind <= schema.Decimal }

// readAs has no Type if the column cannot be read so.
func readAs(as reading, declared schema.Column) column {
	c := column{Name: declared.Name, As: as}
	switch kind := declared.Type.Kind; {
	case as == asNumber && isNumber(kind):
		c.Type = "DOUBLE"
	case as == asTime && (kind == schema.Timestamp || kind == schema.TimestampTZ || kind == schema.Date):
		c.Type = "TIMESTAMPTZ"
	case as != asText || kind == schema.List || kind == schema.Blob || kind == schema.JSON:
	case kind == schema.Text:
		c.Type = "VARCHAR"
	case kind >= schema.TinyInt && kind <= schema.UInteger && kind != schema.HugeInt:
		c.Type = "BIGINT"
	default:
		c.Type = declared.Type.String()
	}
	return c
}

func (c column) argument() plan.Argument {
	return plan.Argument{Name: c.Name, Type: c.Type, Spelled: c.As == asText, Time: c.As == asTime}
}

// columns lists the key, the inputs and the target.
func (d *definition) columns() (columns []column) {
	if d.Key != nil {
		columns = append(columns, *d.Key)
	}
	if columns = append(columns, d.Inputs...); d.Target != nil {
		columns = append(columns, *d.Target)
	}
	return columns
}

func parseDefinition(stored catalog.View) (*definition, error) {
	var d definition
	if err := json.Unmarshal(stored.Model, &d); d.Version > learn.Version {
		return &d, fault.New(fault.Unsupported, "model %s has version %d, and this release reads up to %d", d.Name, d.Version, learn.Version).
			WithHint("use the release that created it, or replace it")
	} else if err != nil {
		return &d, fault.New(fault.Damaged, "the definition of %s cannot be read: %v", stored.Name, err)
	}
	return &d, nil
}

// Signature implements query.Learners.
func (*Manager) Signature(stored catalog.View, objects *query.Objects) (*plan.Signature, error) {
	d, err := parseDefinition(stored)
	if err != nil {
		return nil, err
	}
	stream := objects.Declared(d.Stream)
	if stream == nil {
		return nil, objects.NotFound("stream", d.Stream)
	}
	return d.signature(), d.fits(stream)
}

func (d *definition) fits(stream *eventlog.Stream) error {
	columns := stream.ScanColumns()
	for _, c := range d.columns() {
		if i := slices.Index(schema.Names(columns), c.Name); i < 0 {
			return fault.New(fault.Conflict, "it needs the column %s", c.Name)
		} else if readAs(c.As, columns[i]) != c {
			return fault.New(fault.Conflict, "it cannot read the column %s as %s", c.Name, columns[i].Type)
		}
	}
	return nil
}

func (d *definition) signature() *plan.Signature {
	s, arguments := &plan.Signature{ID: d.ID, Model: d.Name, Stream: d.Stream, Result: "DOUBLE"}, d.Inputs
	switch d.Settings.Algorithm {
	case learn.KMeans:
		s.Result = "INTEGER"
	case learn.Tree:
		s.Result, s.Spelled = d.Target.Type, true
	case learn.Bandit:
		s.Result, s.Spelled, s.Chooses, arguments = d.Inputs[0].Type, true, true, nil
	}
	if d.Key != nil {
		s.Arguments = append(s.Arguments, d.Key.argument())
	}
	for _, c := range arguments {
		s.Arguments = append(s.Arguments, c.argument())
	}
	return s
}
