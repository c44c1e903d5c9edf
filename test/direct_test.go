package test

import (
	"fmt"
	"strings"
	"testing"
)

// lightView has five segments, each with ten rising ids and every k.
func lightView(t *testing.T) *database {
	config := tiny
	config.Log.InlineBytes, config.Views.StoreRows = 1, 20
	db := open(t, config)
	db.rows("CREATE STREAM s (id BIGINT, k BIGINT)")
	db.rows("CREATE MATERIALIZED VIEW v AS SELECT id, k, id * 0.5 AS half FROM s")
	for write := range 5 {
		var body strings.Builder
		for id := 10 * write; id < 10*write+10; id++ {
			fmt.Fprintf(&body, `{"id": %d, "k": %d}`+"\n", id, id%10)
		}
		db.write("s", "", body.String())
	}
	return db
}

const hasPartials = "SELECT partials > 0 FROM sys.views"

func TestALightViewIsCopiedWhenALookupNeedsIt(t *testing.T) {
	db := lightView(t)
	db.expect("SELECT count(*), sum(half) FROM v", "50 | 612.5")
	db.expect("FROM v WHERE id = 17", "17 | 7 | 8.5")
	db.expect("SELECT count(*) FROM v AT (VERSION => 2)", "20")
	db.rows("COMPACT")
	db.expect(hasPartials, "false")

	const lookup = "SELECT sum(id) FROM v WHERE k = 3"
	db.expect(lookup, "115")
	db.awaitRows(hasPartials, "true")
	db.rows("COMPACT")
	db.restart()
	db.expect(hasPartials, "true")
	db.rows("REVERT COMMIT 5")
	db.expect(lookup, "72")
	db.expectSound()
}

func TestALightViewIsCopiedWhenItIsScannedOften(t *testing.T) {
	db := lightView(t)
	for range 4 {
		db.rows("COMPACT")
		db.expect(hasPartials, "false")
		db.expect("SELECT id FROM v WHERE half > 24", "49")
	}
	db.rows("COMPACT")
	db.expect(hasPartials, "true")
}

func TestOnlyWhatCannotFailIsLight(t *testing.T) {
	db := open(t, tiny)
	db.rows("CREATE STREAM s (n BIGINT, u UTINYINT, x DOUBLE, d DECIMAL(18, 2), txt TEXT)")
	for value, light := range map[string]bool{
		"txt": true, "n % 7": true, "0.908 * n": true, "x / 3": true, "x + 1": true,
		"n * 2": false, "n + 1": false, "n - 1": false, "u - 1": false, "7 // n": false, "n + n": false, "d * 1000": false, "lower(txt)": false, "n % 7 * 2": false,
	} {
		db.rows("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT " + value + " AS y FROM s")
		if steps := strings.Join(db.rows("EXPLAIN MATERIALIZED VIEW v"), "\n"); strings.Contains(steps, "read them from the stream") != light {
			t.Errorf("%s:\n%s", value, steps)
		}
	}
}
