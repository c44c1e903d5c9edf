package test

import (
	"fmt"
	"strings"
	"testing"
)

func TestALightViewIsCopiedOnlyWhenLookupsNeedIt(t *testing.T) {
	config := tiny
	config.Log.InlineBytes, config.Views.StoreRows = 1, 20
	db := open(t, config)
	db.rows("CREATE STREAM s (id BIGINT, k BIGINT, n BIGINT)")
	db.rows("CREATE MATERIALIZED VIEW v AS SELECT id, k, n * 2 AS twice FROM s")
	for write := range 5 {
		var body strings.Builder
		for id := 10 * write; id < 10*write+10; id++ {
			fmt.Fprintf(&body, `{"id": %d, "k": %d, "n": %[1]d}`+"\n", id, id%10)
		}
		db.write("s", "", body.String())
	}
	db.rows("INSERT INTO s VALUES (50, 3, 9223372036854775807)")
	const partials, lookup = "SELECT partials > 0 FROM sys.views", "SELECT sum(twice) FROM v WHERE k = 3"
	isRight := func() {
		t.Helper()
		db.expect("SELECT count(*), sum(twice) FROM v", "50 | 2450")
		db.expect("FROM v WHERE id = 17", "17 | 7 | 34")
		db.expect("SELECT id FROM v WHERE twice > 96", "49")
		db.expect("SELECT view, raw->>'id' FROM sys.rejects", "v | 50")
		db.expect("SELECT count(*) FROM v AT (VERSION => 2)", "20")
		db.expectSound()
	}
	isRight()
	db.expect(partials, "false")

	db.expect(lookup, "230")
	db.awaitRows(partials, "true")
	isRight()
	db.rows("COMPACT")
	db.restart()
	db.expect(partials, "true")
	db.rows("REVERT COMMIT 5")
	db.expect(lookup, "144")
}
