package duck

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Each draws on a number n from 0 to 9.
var rankedValues = []string{
	"(n - 5)::TINYINT", "n::BIGINT * 1e18::BIGINT - 4e18::BIGINT", "n::UBIGINT * 2e18::UBIGINT", "n::UINTEGER * 400000000::UINTEGER", "n > 4", "(n - 5)::HUGEINT * 1e25::HUGEINT + n % 3",
	"((n - 5) / 4)::DECIMAL(4,2)", "((n - 5) * 1e20)::DECIMAL(38,2)", "md5(n::TEXT)::UUID", "repeat('é', n * 2 % 9) || repeat('z', n % 2)", "unhex(md5(n::TEXT))",
	"['-inf', '-1', '-0.0', '0', '1e-30', '2', 'inf', 'nan', '-nan', '-2'][n + 1]::DOUBLE", "['-inf', '-1', '-0.0', '0', '1', '2', 'inf', 'nan', '-nan', '-2'][n + 1]::FLOAT",
	"DATE '1970-01-05' - n::INT", "CASE n WHEN 0 THEN 'infinity' ELSE make_timestamp(n - 5) END",
}

func TestChoicesRankAndSortAsDuckDBDoes(t *testing.T) {
	db, err := Open(Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	query := func(sql string) *Table {
		table, err := db.Query(t.Context(), sql)
		if err != nil {
			t.Fatal(sql, err)
		}
		t.Cleanup(table.Close)
		return table
	}
	values := []string{"i"}
	for c, value := range rankedValues {
		values = append(values, fmt.Sprintf("(SELECT CASE WHEN hash(i, %d, 1) %% 7 > 0 OR i < 2500 THEN %s END FROM (SELECT (hash(i, %[1]d) %% 10)::INT AS n)) AS c%[1]d", c+1, value))
	}
	rows := func(from, to int) *Table {
		return query(fmt.Sprintf("SELECT %s FROM range(%d, %d) t(i) ORDER BY i", strings.Join(values, ", "), from, to))
	}
	first, second, random := rows(0, 2100), rows(2100, 5000), rand.New(rand.NewPCG(1, 2))
	loan := Lend(first.Whole(), second.Whole())
	defer loan.Close()
	same := func(got *Choice, sql string) {
		t.Helper()
		if want := slices.Collect(Choose(query(sql)).Integers(0)); !slices.Equal(slices.Collect(got.Integers(0)), want) {
			t.Fatalf("%d rows differ from the %d of %s", got.Len(), len(want), sql)
		}
	}
	for c := 1; c <= len(rankedValues); c++ {
		if !first.Columns()[c].Rankable() {
			t.Fatalf("%s is not ranked", first.Columns()[c].Type)
		}
		same(Choose(first, second).Sort(c), fmt.Sprintf("SELECT i FROM %s ORDER BY c%d, i", loan.From(), c))
	}
	for range 120 {
		r, partition, orders := Ranking{N: 1 << random.IntN(9), Ties: random.IntN(2) == 0}, []string{"true"}, []string(nil)
		for range random.IntN(4) {
			r.Partition = append(r.Partition, 1+random.IntN(len(rankedValues)))
			partition = append(partition, fmt.Sprint("c", r.Partition[len(r.Partition)-1]))
		}
		for range 1 + random.IntN(3) {
			descending, nullsFirst := random.IntN(2), random.IntN(2)
			by := Order{1 + random.IntN(len(rankedValues)), descending == 1, nullsFirst == 1}
			r.Orders, orders = append(r.Orders, by), append(orders, fmt.Sprintf("c%d %s NULLS %s", by.Column, []string{"ASC", "DESC"}[descending], []string{"LAST", "FIRST"}[nullsFirst]))
		}
		if !r.Ties {
			orders = append(orders, "i")
		}
		copied := Choose(first, second).Top(r).Table()
		same(Choose(copied), fmt.Sprintf("SELECT i FROM %s QUALIFY rank() OVER (PARTITION BY %s ORDER BY %s) <= %d ORDER BY i",
			loan.From(), strings.Join(partition, ", "), strings.Join(orders, ", "), r.N))
		copied.Close()
	}
}
