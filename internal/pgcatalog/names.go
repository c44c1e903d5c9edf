package pgcatalog

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/pgtypes"
)

// ownerOID is the session's user, who is the only role and owns everything.
const ownerOID = 10

// arrayFunctions are in pg_proc because drivers tell arrays from other types by them.
var arrayFunctions = map[string]int64{"array_in": 750, "array_out": 751, "array_recv": 2400, "array_send": 2401}

var typeAliases = map[string]pgtypes.Type{"int": pgtypes.Int4, "decimal": pgtypes.Numeric, "float": pgtypes.Float8}

// name is one way to write an OID as a regclass or its kind.
type name struct {
	spelling string
	oid      int64
	// label is how the OID is shown.
	label string
}

// spellingOf is equal for texts that name the same thing. Freshet's names ignore letter case, even in quotes.
func spellingOf(text string) string { return strings.ToLower(strings.ReplaceAll(text, `"`, "")) }

// names lists the spellings of one of oidTypes, each once.
func (f *facts) names(oidType string) []name {
	var names []name
	taken := map[string]bool{}
	add := func(oid int64, label string, spellings ...string) {
		for _, text := range append(spellings, label) {
			if spelling := spellingOf(text); !taken[spelling] {
				names, taken[spelling] = append(names, name{spelling, oid, label}), true
			}
		}
	}
	switch oidType {
	case "regclass":
		for _, o := range f.allObjects() {
			label := quoteName(o.name)
			if !o.isVisible() {
				label = o.schema + "." + label
			}
			add(o.oid, label, o.schema+"."+o.name)
		}
	case "regtype":
		for _, t := range pgtypes.All() {
			add(int64(t.OID), t.Title, t.Name, catalogSchema+"."+t.Name)
			if t.Array != 0 {
				add(int64(t.Array), t.ArrayOf().Title, t.Name+"[]")
			}
		}
		for alias, t := range typeAliases {
			add(int64(t.OID), t.Title, alias)
		}
	case "regnamespace":
		for _, schemaName := range slices.Sorted(maps.Keys(schemaOIDs)) {
			add(schemaOIDs[schemaName], schemaName)
		}
	case "regrole":
		add(ownerOID, quoteName(f.session.User))
	case "regproc":
		for _, function := range slices.Sorted(maps.Keys(arrayFunctions)) {
			add(arrayFunctions[function], function, catalogSchema+"."+function)
		}
	}
	return names
}

func oidText(t pgtypes.Type) string { return strconv.Itoa(int(t.OID)) }
