package view

import (
	"fmt"

	"github.com/freshetdb/freshet/internal/duck"
)

// foldRanked folds a top in two passes: the keys alone are ranked, and then the winners are fetched.
// It returns no table if a join gives too many rows to hold.
func (f *Fold) foldRanked(rows *reader, source string) (*duck.Table, error) {
	db, most := f.keeper.log.DB, 2*f.keeper.tuning.LeafRows
	query, ranking := f.Plan.ContendersSQL(source)
	keys, err := db.Query(rows.ctx, fmt.Sprintf("%s LIMIT %d", query, most+1))
	if err != nil {
		return nil, err
	}
	defer keys.Close()
	if int64(keys.Len()) > most {
		return nil, nil
	}
	winners := duck.Choose(keys).Top(ranking)
	fetched, err := db.Query(rows.ctx, f.Plan.UnrankedSQL(source, rows.loans.MayContain(winners.Integers(0), "_id")))
	if err != nil || fetched.Len() == winners.Len() { // no others slipped through
		return fetched, err
	}
	defer fetched.Close()
	return duck.Choose(fetched).Top(*f.Plan.Ranking).Table(), nil
}

// chosen returns the rows that merging some parts leaves, or nil if that takes a query.
func (f *Fold) chosen(parts []part) *duck.Choice {
	var tables []*duck.Table
	for _, p := range parts {
		if p.table == nil {
			return nil
		}
		tables = append(tables, p.table.Table)
	}
	switch {
	case !f.Plan.Reduces():
		return duck.Choose(tables...)
	case f.Plan.Ranking != nil:
		return duck.Choose(tables...).Top(*f.Plan.Ranking)
	default:
		return nil
	}
}
