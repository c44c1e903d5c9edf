package pgcatalog

import (
	"maps"
	"slices"
)

func RelationNames() (names []string) {
	for _, r := range relations() {
		names = append(names, r.schema+"."+r.name)
	}
	return names
}

func FunctionKeys() []string { return slices.Sorted(maps.Keys(functions)) }
