package model

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"reflect"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Draft is a model that is about to be stored.
type Draft struct {
	View catalog.View

	model *model
}

// Draft checks a statement. Positions in its error are in that.
func (m *Manager) Draft(name string, stream *eventlog.Stream, s *syntax.CreateModel) (*Draft, error) {
	d, err := define(name, stream, s)
	if err != nil {
		return nil, err
	}
	d.ID = rand.Text()
	view := catalog.View{Name: query.ModelName(name), Query: syntax.FormatCreateModel(name, stream.Name, s.Options)}
	view.Model, err = json.Marshal(d)
	return &Draft{view, m.newModel(d, stream.ID)}, err
}

func (d *Draft) means(other definition) bool {
	other.ID, other.From = d.model.ID, d.model.From
	return reflect.DeepEqual(*d.model.definition, other)
}

// Repeats reports whether the draft declares what a model already does.
func (d *Draft) Repeats(stored *query.View) bool {
	other, err := parseDefinition(stored.View)
	return err == nil && d.means(*other)
}

// SameAs reports whether two drafts learn the same from the same rows.
func (d *Draft) SameAs(other *Draft) bool {
	return d.means(*other.model.definition) && d.model.From == other.model.From && d.model.streamID == other.model.streamID
}

// Learn returns once the model knows every row that has been written. It does nothing for a model that is out of date.
func (d *Draft) Learn(ctx context.Context) error {
	defer d.model.log.Files.Hold()()
	stream := d.model.stream()
	if stream == nil || stream.Expired > d.model.From {
		return nil
	}
	_, err := d.model.at(ctx, stream)
	return err
}

// Adopt goes on from what a draft has learned, now that it is stored.
func (m *Manager) Adopt(d *Draft) {
	m.Reconcile()
	m.roster.Lock()
	adopted := m.models[d.model.ID]
	if m.roster.Unlock(); adopted != nil {
		if stream := adopted.stream(); stream != nil {
			adopted.keep(d.model.nearest(stream, nil))
		}
		d.model = adopted
	}
}
