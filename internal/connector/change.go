package connector

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Create adds or replaces a connector. A replaced one keeps its state and its node, and stays paused if it was.
func (m *Manager) Create(ctx context.Context, s *syntax.CreateConnector) error {
	d := define(s)
	if err := schema.CheckName(d.Name); err != nil {
		return fault.From(err).At(s.Name.Offset)
	}
	d.ID, d.CreatedOn = rand.Text(), m.Node.Name()
	j, _ := m.find(s.Name)
	switch {
	case j == nil:
		j, err := m.checkAndStore(ctx, s, d, nil)
		if err == nil {
			m.awaitNews(j)
		}
		return err
	case s.IfNotExists:
		return nil
	case !s.OrReplace:
		return fault.New(fault.Exists, "%s %q already exists", m.Role, d.Name).WithHint("CREATE OR REPLACE changes it").At(s.Name.Offset)
	case d.sameAs(j.definition.Load()):
		return nil
	}
	replaced := j.definition.Load()
	d.ID, d.Name, d.Paused, d.CreatedOn = replaced.ID, replaced.Name, replaced.Paused, cmp.Or(replaced.CreatedOn, d.CreatedOn)
	return m.alter(ctx, j, func(ctx context.Context) error {
		_, err := m.checkAndStore(ctx, s, d, replaced)
		return err
	})
}

func (m *Manager) checkAndStore(ctx context.Context, s *syntax.CreateConnector, d, replaced *Definition) (j *job, err error) {
	change := &catalog.Change{}
	if err = m.Driver.Check(ctx, s, d, replaced, change); err == nil {
		j, err = m.store(ctx, d, change)
	}
	if err != nil {
		return nil, d.Scrub(err)
	}
	return j, nil
}

func (m *Manager) store(ctx context.Context, d *Definition, change *catalog.Change) (*job, error) {
	change.Records = append(change.Records, d.record())
	if err := m.Catalog.Apply(ctx, change); err != nil {
		return nil, err
	}
	m.roster.Lock()
	defer m.roster.Unlock()
	return m.admit(d), nil
}

// Pause stops a connector until it is resumed, across restarts too, or resumes it.
func (m *Manager) Pause(ctx context.Context, s *syntax.PauseConnector) error {
	j, err := m.find(s.Name)
	if err != nil || j.definition.Load().Paused == s.Paused {
		return err
	}
	d := *j.definition.Load()
	d.Paused = s.Paused
	return m.alter(ctx, j, func(ctx context.Context) error {
		_, err := m.store(ctx, &d, &catalog.Change{})
		return err
	})
}

// Drop removes a connector and its state, but nothing that it has moved.
func (m *Manager) Drop(ctx context.Context, s *syntax.DropConnector) error {
	j, err := m.find(s.Name)
	if err != nil && s.IfExists {
		return nil
	} else if err != nil {
		return err
	}
	ctx, resume, err := j.duty.Halt(ctx)
	if err != nil {
		return err
	}
	defer resume()
	d := j.definition.Load()
	own := []catalog.RecordRange{catalog.OneRecord(string(m.Role), d.ID), d.State("")}
	if err := m.Catalog.Apply(ctx, &catalog.Change{DropRecords: own}); err != nil {
		return err
	}
	m.roster.Lock()
	defer m.roster.Unlock()
	m.forget(j)
	return nil
}
