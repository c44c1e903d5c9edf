package connector

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Definition is what CREATE SOURCE or CREATE SINK declares. It never changes, and its JSON form is stored.
type Definition struct {
	Role syntax.Role `json:"-"`
	// ID is random, and outlasts OR REPLACE.
	ID   string `json:"-"`
	Name string `json:"name"`
	// Object is the stream, table or view after INTO or FROM. A sink may have a Query instead.
	Object  string   `json:"object,omitempty"`
	Query   string   `json:"query,omitempty"`
	Options []Option `json:"options"`
	// Uses names the objects that cannot be dropped without the connector.
	Uses   []string `json:"uses"`
	Paused bool     `json:"paused,omitempty"`
	// CreatedOn names the node of a cluster that took the statement.
	CreatedOn string `json:"created_on,omitempty"`
}

// Option is one of a connector's. Of a secret it has only the name.
type Option struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Secret bool   `json:"secret,omitempty"`
	Offset int    `json:"-"`
}

func (o Option) isCredential() bool { return o.Name == "password" || o.Name == "authorization" }

func define(s *syntax.CreateConnector) *Definition {
	d := &Definition{Role: s.Role, Name: s.Name.Text, Object: s.Object.Text, Query: s.Query}
	for _, option := range s.Options {
		d.Options = append(d.Options, Option{option.Name, option.Value, option.Secret, option.Offset})
	}
	return d
}

// Option returns an option as it was typed, or one with no name.
func (d *Definition) Option(name string) Option {
	if i := slices.IndexFunc(d.Options, func(o Option) bool { return o.Name == name }); i >= 0 {
		return d.Options[i]
	}
	return Option{Offset: -1}
}

// Connector is the kind of system on the other side, such as "kafka".
func (d *Definition) Connector() string { return strings.ToLower(d.Option("connector").Value) }

func (d *Definition) sameAs(other *Definition) bool {
	return strings.EqualFold(d.Object, other.Object) && d.Query == other.Query && len(d.Options) == len(other.Options) &&
		!slices.ContainsFunc(d.Options, func(o Option) bool {
			theirs := other.Option(o.Name)
			return o.Name != theirs.Name || o.Value != theirs.Value || o.Secret != theirs.Secret
		})
}

// statement spells the definition, but for passwords that were typed into it.
func (d *Definition) statement() string {
	var options syntax.Options
	for _, option := range d.Options {
		if !option.Secret {
			option.Value = withoutPassword(option)
		}
		options = append(options, syntax.Option{Name: option.Name, Value: option.Value, Secret: option.Secret})
	}
	return syntax.FormatCreateConnector(d.Role, d.Name, d.Object, d.Query, options)
}

func withoutPassword(option Option) string {
	if option.isCredential() {
		return hidden
	}
	address, err := url.Parse(option.Value)
	if err != nil || len(passwordsOf(address)) == 0 {
		return option.Value
	}
	if query := address.Query(); query.Has("password") {
		query.Set("password", hidden)
		address.RawQuery = query.Encode()
	}
	return address.Redacted()
}

func (d *Definition) record() catalog.Record {
	value, _ := json.Marshal(d) // text and flags always encode
	return catalog.Record{Kind: string(d.Role), Key: d.ID, Value: value}
}

// State is the range of the connector's own records whose keys go on with a prefix. They are dropped with it.
func (d *Definition) State(prefix string) catalog.RecordRange {
	return catalog.RecordsWithPrefix(string(d.Role)+".state", d.ID+"/"+prefix)
}

// StateRecord is one of the connector's own records.
func (d *Definition) StateRecord(key string, value json.RawMessage) catalog.Record {
	within := d.State(key)
	return catalog.Record{Kind: within.Kind, Key: within.From, Value: value}
}

const rowsKey = "rows"

// StoredRows returns the count that RowsRecord last kept.
func (d *Definition) StoredRows(ctx context.Context, c catalog.Catalog) (int64, error) {
	rows, err := Load[int64](ctx, c, d.State(rowsKey))
	return rows[""], err
}

// RowsRecord keeps the count of rows that Status.Rows starts from.
func (d *Definition) RowsRecord(rows int64) catalog.Record {
	return d.StateRecord(rowsKey, strconv.AppendInt(nil, rows, 10))
}
