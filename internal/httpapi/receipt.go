package httpapi

import "github.com/freshetdb/freshet/internal/engine"

// appendReceipt appends a receipt's fields, without the braces.
func appendReceipt(out []byte, r *engine.Receipt) []byte {
	if r.Commit == 0 {
		out = append(out, `"commit":null`...)
	} else {
		out = appendNumber(out, `"commit":`, r.Commit)
	}
	out = appendNumber(out, `,"rows":`, r.Rows)
	out = appendNumber(out, `,"duplicates":`, r.Duplicates)
	out = appendNumber(out, `,"rejected":`, r.Rejected)
	out = append(out, `,"errors":[`...)
	for i, row := range r.Errors {
		out = appendNumber(separate(out, i), `{"line":`, row.Line)
		if row.Column != "" {
			out = appendString(out, `,"column":`, row.Column)
		}
		out = append(appendString(out, `,"cause":`, row.Cause), '}')
	}
	out = append(out, ']')
	if r.Skipped {
		out = append(out, `,"skipped":true`...)
	}
	if r.Definition != "" {
		out = appendString(out, `,"definition":`, r.Definition)
	}
	if r.Sample != nil {
		out = appendSample(append(out, `,"sample":`...), r.Sample)
	}
	return out
}

func appendSample(out []byte, sample *engine.Sample) []byte {
	table := sample.Table()
	defer table.Close()
	columns, index := table.Columns(), 0
	out = append(appendColumns(append(out, '{'), columns), `"rows":[`...)
	for row := range table.Rows() {
		out = appendArray(separate(out, index), row, len(columns))
		index++
	}
	return append(out, "]}"...)
}
