package test

import (
	"slices"
	"strconv"
	"strings"
)

// preview asks what a revert would do to a view and to the table. Once it is done, check compares that with what it did.
func (r *trial) preview(statement string) (check func()) {
	predicted := map[string][]string{}
	// The choice leaves the trial's random numbers alone.
	for _, name := range []string{r.views[r.model.head()%len(r.views)].name, "t"} {
		rows, unreadable := r.db.try("FROM " + name)
		if unreadable != nil {
			continue
		}
		ask := "PREVIEW " + statement + " FOR " + name + " LIMIT 100000"
		for _, change := range r.do(ask) {
			diff, row, _ := strings.Cut(change, " | ")
			copies, _ := strconv.Atoi(diff)
			for ; copies < 0; copies++ {
				var had bool
				if rows, had = without(rows, row); !had {
					r.t.Fatalf("%s removes %q, which is not there", ask, row)
				}
			}
			rows = append(rows, slices.Repeat([]string{row}, copies)...)
		}
		predicted[name] = rows
	}
	return func() {
		for name, rows := range predicted {
			for _, row := range r.db.rows("FROM " + name) {
				var had bool
				if rows, had = without(rows, row); !had {
					r.t.Fatalf("the preview of %s did not foresee %q in %s", statement, row, name)
				}
			}
			if len(rows) > 0 {
				r.t.Fatalf("the preview of %s wrongly leaves %q in %s", statement, rows, name)
			}
		}
	}
}

func without(rows []string, row string) (rest []string, had bool) {
	at := slices.IndexFunc(rows, func(other string) bool { return nearlyEqual(row, other) })
	if at < 0 {
		return rows, false
	}
	return slices.Delete(rows, at, at+1), true
}
