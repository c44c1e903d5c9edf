package httpapi

import (
	"cmp"
	"mime"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/spreadsheet"
)

const (
	jsonMedia   = "application/json"
	ndjsonMedia = "application/x-ndjson"
	csvMedia    = "text/csv"

	// sendBytes of an answer are gathered before they are sent.
	sendBytes = 64 << 10
)

// accepted picks the form of an answer that an Accept header likes best, or "" if it names none.
func accepted(header string) (best string) {
	bestWeight := 0.0
	for choice := range strings.SplitSeq(header, ",") {
		media, parameters, _ := mime.ParseMediaType(choice)
		weight, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
		if weight > bestWeight && (media == jsonMedia || media == ndjsonMedia || media == csvMedia) {
			best, bestWeight = media, weight
		}
	}
	return best
}

// answer sends a result in pieces. Once it has begun it cannot fail, except by the client's leaving.
type answer struct {
	*exchange
	*engine.Result
	columns []duck.Column
	out     []byte
}

func newAnswer(x *exchange, result *engine.Result) *answer {
	x.w.Header().Set("Freshet-Commit", strconv.FormatInt(result.Commit, 10))
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	return &answer{exchange: x, Result: result, columns: result.Table.Columns(), out: make([]byte, 0, 1024)}
}

// send writes what was gathered, then the rows, then the end.
func (a *answer) send(contentType string, appendRow func(out []byte, index int, row duck.Row) []byte, end []byte) {
	a.w.Header().Set("Content-Type", contentType)
	index := 0
	for row := range a.Table.Rows() {
		if a.out = appendRow(a.out, index, row); len(a.out) >= sendBytes && !a.flush() {
			return
		}
		index++
	}
	a.out = append(a.out, end...)
	a.flush()
}

// flush reports whether the client is still there.
func (a *answer) flush() bool {
	if a.body.connection.SetWriteDeadline(time.Now().Add(a.body.stall)) != nil {
		return false
	}
	_, err := a.w.Write(a.out)
	a.out = a.out[:0]
	return err == nil
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendColumns(out []byte, columns []duck.Column) []byte {
	out = append(out, `"columns":[`...)
	for i, column := range columns {
		out = appendString(separate(out, i), `{"name":`, column.Name)
		out = append(appendString(out, `,"type":`, column.Type), '}')
	}
	return append(out, "],"...)
}

func appendArray(out []byte, row duck.Row, width int) []byte {
	out = append(out, '[')
	for i := range width {
		out = row.Value(i).AppendJSON(separate(out, i))
	}
	return append(out, ']')
}

func (a *answer) sendJSON() {
	a.out = append(appendColumns(append(a.out, '{'), a.columns), `"rows":[`...)
	a.send(jsonMedia, func(out []byte, index int, row duck.Row) []byte {
		return appendArray(separate(out, index), row, len(a.columns))
	}, append(appendNumber(nil, `],"commit":`, a.Commit), "}\n"...))
}

func (a *answer) sendObjects(contentType string) {
	keys := objectKeys(a.columns)
	a.send(contentType, func(out []byte, _ int, row duck.Row) []byte {
		out = append(out, '{')
		for i, key := range keys {
			out = row.Value(i).AppendJSON(append(separate(out, i), key...))
		}
		return append(out, "}\n"...)
	}, nil)
}

// objectKeys numbers repeated names, since a JSON reader would keep one value of each.
func objectKeys(columns []duck.Column) [][]byte {
	repeats := map[string]int{}
	for _, column := range columns {
		repeats[column.Name] = 0
	}
	keys := make([][]byte, len(columns))
	for i, column := range columns {
		name := column.Name
		for taken := repeats[name] > 0; taken; repeats[column.Name]++ {
			name = column.Name + "_" + strconv.Itoa(repeats[column.Name])
			_, taken = repeats[name]
		}
		repeats[name] = 1
		keys[i] = append(appendString(nil, "", name), ':')
	}
	return keys
}

func (a *answer) sendCSV(escapeFormulas bool) {
	for i, column := range a.columns {
		a.out = spreadsheet.AppendField(separate(a.out, i), []byte(column.Name), escapeFormulas)
	}
	if len(a.columns) > 0 {
		a.out = append(a.out, '\n')
	}
	var field []byte
	a.send(csvMedia+"; charset=utf-8", func(out []byte, _ int, row duck.Row) []byte {
		for i := range a.columns {
			out = separate(out, i)
			if value := row.Value(i); !value.IsNull() {
				field = value.AppendText(field[:0])
				out = spreadsheet.AppendField(out, field, escapeFormulas && value.IsText())
			}
		}
		return append(out, '\n')
	}, nil)
}
