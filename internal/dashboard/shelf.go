package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

const recordKind = "dashboard"

// Shelf holds the dashboards. A change names the version that it replaces, so that none is overwritten unseen.
type Shelf struct {
	Catalog catalog.Catalog
}

func (s *Shelf) read(ctx context.Context, within catalog.RecordRange) (found []Dashboard, err error) {
	records, err := s.Catalog.FindRecords(ctx, within, maxDashboards)
	if err != nil {
		return nil, err
	}
	found = make([]Dashboard, len(records))
	for i, record := range records {
		if err := json.Unmarshal(record.Value, &found[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// List is in the order of the names.
func (s *Shelf) List(ctx context.Context) ([]Summary, error) {
	all, err := s.read(ctx, catalog.RecordsWithPrefix(recordKind, ""))
	list := make([]Summary, len(all))
	for i, d := range all {
		list[i] = Summary{Name: d.Name, UpdatedAt: d.UpdatedAt, Author: d.Author, Panels: len(d.Panels)}
	}
	return list, err
}

// Get fails if there is no such dashboard.
func (s *Shelf) Get(ctx context.Context, name string) (*Dashboard, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	found, err := s.read(ctx, catalog.OneRecord(recordKind, name))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.New(fault.NotFound, "there is no dashboard %q", name).WithHint("it may have been renamed or deleted")
	}
	return &found[0], nil
}

func (s *Shelf) getVersion(ctx context.Context, name, version string) (*Dashboard, error) {
	found, err := s.Get(ctx, name)
	if err == nil && version != "" && found.Version != version {
		return nil, fault.New(fault.Conflict, "the dashboard %q has changed since you read it", name).WithHint("read it again, and repeat your change")
	}
	return found, err
}

// Put creates the dashboard if d has no version, and else replaces that version. If d has another name, it takes that name.
func (s *Shelf) Put(ctx context.Context, name string, d Dashboard) (*Dashboard, error) {
	d.Name = cmp.Or(d.Name, name)
	if err := d.check(); err != nil {
		return nil, err
	}
	var change catalog.Change
	if d.Version != "" {
		if _, err := s.getVersion(ctx, name, d.Version); err != nil {
			return nil, err
		}
		change.DropRecords = []catalog.RecordRange{catalog.OneRecord(recordKind, name)}
	} else if d.Name != name {
		return nil, fault.New(fault.Invalid, "the address names %.120q, and the body %q", name, d.Name).
			WithHint("to rename a dashboard, send its version; to create one, leave the name out")
	}
	if d.Version == "" || d.Name != name {
		if err := s.checkRoom(ctx, d.Name, len(change.DropRecords)); err != nil {
			return nil, err
		}
	}
	d.Version, d.UpdatedAt, d.Panels = rand.Text(), time.Now().UTC().Truncate(time.Microsecond), append([]Panel{}, d.Panels...)
	value, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	change.Records = []catalog.Record{{Kind: recordKind, Key: d.Name, Value: value}}
	return &d, s.Catalog.Apply(ctx, &change)
}

func (s *Shelf) checkRoom(ctx context.Context, name string, leaving int) error {
	list, err := s.List(ctx)
	for _, other := range list {
		if other.Name == name {
			return fault.New(fault.Exists, "there is already a dashboard %q", name).WithHint("choose another name, or send its version to replace it")
		}
	}
	if len(list)-leaving >= maxDashboards {
		return fault.New(fault.TooLarge, "there can be %d dashboards", maxDashboards).WithHint("delete one first")
	}
	return err
}

// Delete returns what it removed. An empty version matches any.
func (s *Shelf) Delete(ctx context.Context, name, version string) (*Dashboard, error) {
	found, err := s.getVersion(ctx, name, version)
	if err != nil {
		return nil, err
	}
	return found, s.Catalog.Apply(ctx, &catalog.Change{DropRecords: []catalog.RecordRange{catalog.OneRecord(recordKind, name)}})
}
