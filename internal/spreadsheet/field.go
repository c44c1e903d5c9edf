// Package spreadsheet spells CSV that spreadsheets read as it was meant.
package spreadsheet

import (
	"bytes"
	"slices"
	"strings"
)

// IsFormula reports whether a spreadsheet would run a field.
func IsFormula(field []byte) bool {
	return len(field) > 0 && strings.IndexByte("=+-@\t\r", field[0]) >= 0
}

// AppendField spells a field of CSV, with an apostrophe before what would run as a formula if that is asked for.
// It also quotes empty text, to tell it from NULL; spaces at the ends, which readers trim;
// and the semicolons and tabs at which some spreadsheets would start a new cell.
func AppendField(out, field []byte, escapeFormula bool) []byte {
	if escapeFormula && IsFormula(field) {
		field = slices.Insert(field, 0, '\'')
	}
	if len(field) > 0 && field[0] != ' ' && field[len(field)-1] != ' ' && !bytes.ContainsAny(field, ",\"\r\n;\t") {
		return append(out, field...)
	}
	out = append(out, '"')
	for _, b := range field {
		if out = append(out, b); b == '"' {
			out = append(out, '"')
		}
	}
	return append(out, '"')
}
