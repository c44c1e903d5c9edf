package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/schema"
)

// rounding is the share by which two sums of the same doubles may differ, having been added in another order.
const rounding = 1e-11

// difference spells how two SELECTs with the same columns differ. In its SQL they are c0, c1..., and n counts
// the copies of a row that are gained, or lost if it is negative.
type difference struct {
	columns       []duck.Column
	before, after string
	// key has the columns by which a lost row is paired with a gained one.
	key []int
	// touched, if not empty, is a SELECT of the only values of the reached columns that are worth comparing.
	reached []int
	touched string
	// disjoint says that no row is on both sides.
	disjoint bool
}

func columnName(column int) string { return fmt.Sprint("c", column) }

// list spells some columns, each by a pattern in which %[1]s is its name.
func list(pattern string, columns []int) (spelled []string) {
	for _, column := range columns {
		spelled = append(spelled, fmt.Sprintf(pattern, columnName(column)))
	}
	return spelled
}

func commas(lists ...[]string) string { return strings.Join(slices.Concat(lists...), ", ") }

func (d difference) where(test func(column int) bool) (columns []int) {
	for column := range d.columns {
		if test(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

func (d difference) all() []int { return d.where(func(int) bool { return true }) }

func (d difference) rowsSQL() string {
	all := commas(list("%s", d.all()))
	side := func(rows string, n int) string {
		rows = fmt.Sprintf("SELECT *, %d::BIGINT AS n FROM (%s) AS side(%s)", n, rows, all)
		if d.touched == "" {
			return rows
		}
		return fmt.Sprintf("%s SEMI JOIN (%s) AS touched ON %s", rows, d.touched,
			strings.Join(list("side.%[1]s IS NOT DISTINCT FROM touched.%[1]s", d.reached), " AND "))
	}
	rows := side(d.before, -1) + " UNION ALL " + side(d.after, 1)
	if d.disjoint {
		return rows
	}
	return d.withoutNoise(fmt.Sprintf("SELECT %s, sum(n)::BIGINT AS n FROM (%s) GROUP BY %[1]s HAVING sum(n) <> 0", all, rows))
}

// withoutNoise drops each lost row that has a gained twin, which differs from it only by rounding.
func (d difference) withoutNoise(rows string) string {
	inexact := func(column int) bool { return d.columns[column].Plain == "DOUBLE" && !slices.Contains(d.key, column) }
	doubles, exact := d.where(inexact), d.where(func(column int) bool { return !inexact(column) })
	if len(doubles) == 0 {
		return rows
	}
	// Twins are sought among rows that agree to about 7 digits. Dividing by pi keeps round numbers off the edges between those.
	alike := commas(list("%s", exact), list("TRY_CAST(%s / pi() AS FLOAT)", doubles))
	near := list(fmt.Sprintf("(max(%%[1]s) OVER twins IS NOT DISTINCT FROM min(%%[1]s) OVER twins AND count(%%[1]s) OVER twins <> 1 OR "+
		"count(%%[1]s) OVER twins = 2 AND isfinite(%%[1]s) AND abs(max(%%[1]s) OVER twins / min(%%[1]s) OVER twins - 1) <= %g)", rounding), doubles)
	return fmt.Sprintf(`SELECT * EXCLUDE (place) FROM (SELECT *, row_number() OVER (PARTITION BY %[2]s, n > 0 ORDER BY %[3]s) AS place FROM (%[1]s))
		WINDOW twins AS (PARTITION BY %[2]s, place) QUALIFY (sum(n) OVER twins = 0 AND %[4]s) IS NOT TRUE`,
		rows, alike, commas(list("%s", doubles)), strings.Join(near, " AND "))
}

// countSQL gives the rows that are removed, added and changed.
func (d difference) countSQL() string {
	return fmt.Sprintf(`SELECT sum(lost - paired)::BIGINT, sum(gained - paired)::BIGINT, sum(paired)::BIGINT FROM (
		SELECT sum(greatest(-n, 0)) AS lost, sum(greatest(n, 0)) AS gained, (lost = 1 AND gained = 1)::INTEGER AS paired FROM (%s) GROUP BY (%s))`,
		d.rowsSQL(), commas(list("%s", d.key)))
}

// sampleSQL gives the first rows by key, and one more if that completes a pair.
func (d difference) sampleSQL(limit int64) string {
	order := commas(list("%s", d.key), []string{"n > 0"}, list("%s", d.all()))
	named := make([]string, len(d.columns))
	for i, column := range d.columns {
		named[i] = "sample." + columnName(i) + " AS " + schema.QuoteName(column.Name)
	}
	completes := append(list("%[1]s IS NOT DISTINCT FROM lag(%[1]s) OVER sorted", d.key), "n > 0", "lag(n) OVER sorted < 0")
	return fmt.Sprintf(`SELECT sample.n AS _diff, %[1]s FROM (
		SELECT *, row_number() OVER sorted AS place FROM (FROM (%[2]s) ORDER BY %[3]s LIMIT %[4]d + 1)
		WINDOW sorted AS (ORDER BY %[3]s) QUALIFY place <= %[4]d OR %[5]s) AS sample ORDER BY sample.place`,
		commas(named), d.rowsSQL(), order, limit, strings.Join(completes, " AND "))
}
