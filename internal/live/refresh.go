package live

import (
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
)

// fewMembers are quicker to read one by one, each by its own constants, than from the whole common result.
const fewMembers = 8

// imageOverhead is about what a row takes while it is in an image and in the change that is made of that.
const imageOverhead = keyOverhead + 3*rowOverhead

// image is what an evaluation found for a member.
type image struct {
	rows  map[string][]held
	order []string
	bytes int64
	// refused says why it has no rows.
	refused error
}

func (h *Hub) tooLarge(what string) error {
	return fault.New(fault.TooLarge, "%s is larger than %s", what, humanize.IBytes(uint64(h.maxBytes))).
		WithHint("add a WHERE, or select fewer columns; a query of raw rows can also do without its snapshot")
}

func (f *feed) refreshTouched(reading *query.Reading, now *query.Moment) error {
	touched, err := reading.Touched(f.wanted, f.standing, f.moment, now)
	if err != nil {
		return err
	}
	defer touched.Close()
	if touched != nil && len(touched.Keys) == 0 {
		return nil
	}
	images := map[*member]*image{}
	if touched == nil || len(f.members) == 1 {
		for _, m := range f.members {
			images[m] = &image{}
		}
	}
	work := f.hub.newWorkspace()
	defer work.close()
	if err := f.evaluate(reading, touched, images, work); err != nil {
		return err
	}
	f.apply(now.Commit, touched, images)
	return nil
}

// admit reads the whole result of each new subscription's member, which gives the snapshot its order.
func (f *feed) admit(reading *query.Reading, joining []*seat) error {
	images := map[*member]*image{}
	for _, s := range joining {
		images[f.add(s)] = &image{}
	}
	if len(images) == 0 {
		return nil
	}
	work := f.hub.newWorkspace()
	defer work.close()
	if err := f.evaluate(reading, nil, images, work); err != nil {
		return err
	}
	f.apply(f.moment.Commit, nil, images)
	snapshots := map[*member]*parcel{}
	for _, s := range joining {
		m := s.member
		if m == nil {
			continue
		}
		if s.wantsSnapshot && snapshots[m] == nil {
			if found := images[m]; s.hasRoom(found.bytes, found.bytes, roomForNew) {
				snapshots[m] = f.hub.snapshotOf(found.order, found.bytes)
			} else {
				f.release(s, f.hub.noRoom())
				continue
			}
		}
		s.update(func() {
			s.seated, s.born, s.start, s.commit = true, &m.born, f.moment.Commit, f.moment.Commit
			if m.settled = true; s.wantsSnapshot && !s.vacated {
				s.snapshot, s.snapshotAt = snapshots[m].hold(), s.commit
			}
		})
	}
	return nil
}

// keep adds a row to an image, and its size to that of all the images.
func (f *feed) keep(found *image, key string, row held, all *int64) {
	if found.refused != nil {
		return
	}
	size := int64(len(row.row) + len(key) + rowOverhead)
	if found.bytes, *all = found.bytes+size, *all+size; found.bytes > f.hub.maxBytes {
		*all, *found = *all-found.bytes, image{refused: f.hub.tooLarge("the result")}
		return
	} else if f.hub.crowded(*all, found.bytes, roomForAll) {
		*all, *found = *all-found.bytes, image{refused: f.hub.noRoom()}
		return
	}
	if found.rows == nil {
		found.rows = map[string][]held{}
	}
	found.rows[key], found.order = append(found.rows[key], row), append(found.order, row.row)
}

// evaluate fills the images that it is given. If given none, it makes one for each member that wants a touched row.
// It lets go of the members whose own rows fail.
func (f *feed) evaluate(reading *query.Reading, touched *query.Touched, images map[*member]*image, work *workspace) error {
	members := slices.Collect(maps.Keys(images))
	if len(members) == 0 || len(members) > fewMembers {
		if err := f.evaluateTogether(reading, touched, images, work); !f.mayBeOneRow(err) {
			return err
		}
		if len(members) == 0 {
			members = slices.Collect(maps.Values(f.members))
		}
	}
	var all int64
	for _, m := range members {
		found := &image{}
		images[m] = found
		err := reading.Rows(f.wanted, f.standing, m.bounds, touched, func(row query.Row) error {
			if key, at := row.Place(); touched.Holds(key, at) {
				text := row.JSON()
				if f.keep(found, key, held{text, at}, &all); found.refused == nil {
					return work.add(f.wanted, len(text)+len(key)+imageOverhead)
				}
			}
			return found.refused
		})
		if f.mayBeOneRow(err) {
			delete(images, m)
			f.releaseAll(m, f.explain(err))
		} else if err != nil && found.refused == nil {
			return err
		}
	}
	return nil
}

func (f *feed) evaluateTogether(reading *query.Reading, touched *query.Touched, images map[*member]*image, work *workspace) error {
	anyMember := len(images) == 0
	var wanting []*member
	var all int64
	return reading.Rows(f.wanted, f.standing, nil, touched, func(row query.Row) error {
		if wanting = f.index.matching(wanting[:0], row); len(wanting) == 0 {
			return nil
		}
		key, at := row.Place()
		if !touched.Holds(key, at) {
			return nil
		}
		text, before := row.JSON(), all
		for _, m := range wanting {
			if images[m] == nil && anyMember {
				images[m] = &image{}
			}
			if images[m] != nil {
				f.keep(images[m], key, held{text, at}, &all)
			}
		}
		if all <= before {
			return nil
		}
		return work.add(f.wanted, len(text)+len(key)+len(wanting)*imageOverhead)
	})
}

// apply replaces the touched rows of members by their images, and pushes the differences.
func (f *feed) apply(commit int64, touched *query.Touched, images map[*member]*image) {
	// The old image says who held a touched row, whether or not they still want it.
	had := map[*member][]string{}
	if touched != nil {
		for key := range touched.Keys {
			for _, m := range f.holders[key] {
				if had[m] = append(had[m], key); images[m] == nil {
					images[m] = &image{}
				}
			}
		}
	}
	for m, found := range images {
		if touched == nil {
			had[m] = slices.Collect(maps.Keys(m.rows))
		}
		before, room := m.weight(), int64(roomForAll)
		if !m.settled {
			room = roomForNew
		}
		change := f.replace(m, had[m], touched, found)
		switch all := f.hub.kept.Add(m.weight() - before); {
		case found.refused != nil:
			f.releaseAll(m, found.refused)
		case m.bytes > f.hub.maxBytes:
			f.releaseAll(m, f.hub.tooLarge("the result"))
		case m.weight() > before && f.hub.crowded(all, m.weight(), room):
			f.releaseAll(m, f.hub.noRoom())
		}
		if commit == f.moment.Commit && !change.isEmpty() {
			m.born.Store(commit) // floats were added in another order, so the commit now names two results
		}
		f.offer(m, commit, change)
	}
}

func (f *feed) replace(m *member, keys []string, touched *query.Touched, found *image) *diff {
	change := &diff{}
	for i := 0; i < len(found.order) && m.settled; i++ {
		change.add(found.order[i], 1)
	}
	for _, key := range keys {
		m.rows[key] = slices.DeleteFunc(m.rows[key], func(old held) bool {
			if touched.HoldsTime(old.at) {
				change.add(old.row, -1)
				m.bytes -= int64(len(old.row) + len(key) + rowOverhead)
			}
			return touched.HoldsTime(old.at)
		})
		if len(m.rows[key])+len(found.rows[key]) == 0 {
			delete(m.rows, key)
			removeFrom(f.holders, key, m)
		}
	}
	for key, rows := range found.rows {
		if _, holds := m.rows[key]; !holds {
			f.holders[key] = append(f.holders[key], m)
		}
		m.rows[key] = append(m.rows[key], rows...)
	}
	m.bytes += found.bytes
	return change
}
