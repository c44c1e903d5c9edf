package pgtypes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/pgtypes"
)

// formatType spells a type as Postgres's format_type does.
func formatType(t pgtypes.Type) string {
	if t.Modifier < 0 {
		return t.Title
	}
	digits := t.Modifier - 4
	return fmt.Sprintf("numeric(%d,%d)%s", digits>>16, digits&0xffff, strings.TrimPrefix(t.Title, "numeric"))
}

func TestOf(t *testing.T) {
	for spelling, want := range map[string]string{
		"TINYINT": "smallint", "UINTEGER": "bigint", "UBIGINT": "numeric(20,0)", "HUGEINT": "numeric(39,0)",
		"DECIMAL(12,2)": "numeric(12,2)", "DECIMAL(12,2)[]": "numeric(12,2)[]", "FLOAT[3]": "real[]",
		"TEXT": "text", "VARCHAR[]": "text[]", "TIMESTAMPTZ": "timestamp with time zone", "JSON[]": "json[]",
		"INTEGER[][]": "json", `STRUCT("a" INTEGER[])`: "json", "MAP(VARCHAR, INTEGER)[]": "json", "ENUM('a')": "text",
	} {
		if got := formatType(pgtypes.Of(spelling)); got != want {
			t.Errorf("%s is %s, want %s", spelling, got, want)
		}
	}
}

func TestOIDsAreThoseThatDriversKnow(t *testing.T) {
	known := pgtype.NewMap()
	for _, ours := range pgtypes.All() {
		if ours.OID == pgtypes.TimeTZ.OID || ours.Elem == pgtypes.TimeTZ.OID {
			continue // pgx has no codec for it
		}
		if theirs, found := known.TypeForName(ours.Name); !found || theirs.OID != ours.OID {
			t.Errorf("%s has the OID %d, and in pgx %v", ours.Name, ours.OID, theirs)
		}
	}
}
