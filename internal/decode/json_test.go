package decode

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/schema"
)

func TestJSONShapes(t *testing.T) {
	const both = "1|x / 2|y"
	check(t, "a INT; b TEXT", "", []example{
		{name: "lines", input: "{\"a\":1,\"b\":\"x\"}\n\n{\"B\":\"y\", \"\\u0041\":2}", want: both},
		{name: "CRLF and BOMs", input: "\ufeff{\"a\":1,\"b\":\"x\"}\r\n\ufeff{\"a\":2,\"b\":\"y\"}\r\n", want: both},
		{name: "UTF-16", input: utf16Of(`{"a":1,"b":"x"}{"a":2,"b":"y"}`), want: both},
		{name: "array", input: `[{"a":1,"b":"x"},{"a":2,"b":"y"}]`, want: both},
		{name: "arrays on lines", input: "[{\"a\":1,\"b\":\"x\"}]\n[]\n[{\"a\":2,\"b\":\"y\"}]\n", want: both},
		{name: "pretty", input: "[\n  {\n    \"a\": 1,\n    \"b\": \"x\"\n  }\n  ,{\n\"a\": 2, \"b\": \"y\"}\n]\n", want: both},
		{name: "commas after lines", input: "{\"a\":1,\"b\":\"x\"},\n{\"a\":2,\"b\":\"y\"},\n", want: both},
		{name: "nothing", input: " \n"},
		{name: "empty objects", input: "{}\n{ }", want: "NULL|NULL / NULL|NULL"},
	})
}

func TestJSONFields(t *testing.T) {
	check(t, "a INT; at INT <meta.at", "", []example{
		{name: "unknown", input: `{"x": [1, {"y": null}], "a":1, "z":null}`, want: `1|NULL|{"x":[1,{"y":null}],"z":null}`},
		{name: "exact wins", input: `{"a":1,"A":2}{"A":2,"a":1}`, want: `1|NULL|{"A":2} / 1|NULL|{"A":2}`},
		{name: "last wins", input: `{"a":"x","a":2}`, want: `2|NULL|{"a":"x"}`},
		{name: "path", input: `{"Meta":{"AT":5}}{"meta.at":6}{"meta":null}`, want: "NULL|5 / NULL|6 / NULL|NULL"},
		{name: "beside a path", input: `{"meta":{"by":"me","at":5},"at":7}{"meta":3}`, want: `NULL|5|{"meta":{"by":"me"},"at":7} / NULL|NULL|{"meta":3}`},
		{name: "a whole and its part", columns: "meta JSON; at INT <meta.at", input: `{"meta":{"at":5,"by":1}}`, want: `{"at":5,"by":1}|5`},
		{name: "not null", columns: "a INT!", input: "{\"a\":null}\n{}\n{\"a\":1}", want: "1 / !1 / !2", says: "column a is NOT NULL"},
	})
}

func TestBrokenJSONSparesItsNeighbours(t *testing.T) {
	var examples []example
	for _, broken := range []string{`{"a":`, `{"a":9,`, `{"a":"9`, `{"a":[`, `{`, `{"a":9}}`, `{"a":9} x`, `{"a":09}`, `{"a":"\x"}`, `{a:9}`,
		`[1,2]`, `[INFO] up`, `null`, `"text"`, `]`, "{\"x\":\"\xff\"}", "{\"x\":\"\t\"}", `{"x":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + "}"} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			input := strings.Join([]string{`{"a":1}`, broken, `{"a":2}`, `{"a":3}`}, lineEnd)
			examples = append(examples, example{name: excerpt([]byte(broken)), input: input, want: "1 / 2 / 3 / !2"})
		}
	}
	check(t, "a INT", "", append(examples, []example{
		{name: "in an array", input: `[{"a":1},{"a":NaN,"b":[{"a":9},{"a":9}]},7,{"a":2}]`, want: "1 / 2 / !1 / !1", says: "byte 6"},
		{name: "pretty", input: "[\n {\n  \"a\": x,\n  \"b\": [\n   {\"a\": 9}\n  ]\n },\n {\n  \"a\": 2\n }\n]", want: "2 / !2"},
		{name: "cut between records", input: "[{\"a\":1},\n", want: "1 / !2", says: "never closed"},
		{name: "cut in a record", input: `[{"a":1},{"a"`, want: "1 / !1", says: "cut off"},
		{name: "another encoding", columns: "a TEXT", input: "{\"a\":\"caf\xe9\"}", want: "!1", says: "set encoding"},
		{name: "as deep as may be", input: `{"a":1,"A":` + strings.Repeat("[", MaxDepth-1) + strings.Repeat("]", MaxDepth-1) + "}",
			want: `1|{"A":` + strings.Repeat("[", MaxDepth-1) + strings.Repeat("]", MaxDepth-1) + "}"},
	}...))
}

const fuzzColumns = "a INT; b TEXT; c DOUBLE; t TIMESTAMPTZ; j JSON; l DECIMAL(9,2)[]; d DATE <m.d; x BLOB"

// checkStorable fails on text that DuckDB would later choke on.
func TestAnOddByteAnywhereInAString(t *testing.T) {
	d := decoderOf(t, declare(t, "s TEXT"), Options{})
	for length := range 52 {
		for at := range length + 1 {
			for odd, meant := range map[string]string{`\"`: `"`, `\\`: `\`, "é": "é", " ": " ", "\x00": "", "\x1f": ""} {
				before, after := strings.Repeat("x", at), strings.Repeat("y", length-at)
				want := before + meant + after + " / next"
				if meant == "" {
					want = "next / !1"
				}
				if got := collect(t, d, strings.NewReader(`{"s":"`+before+odd+after+`"}`+"\n"+`{"s":"next"}`)); got.String() != want {
					t.Fatalf("%q at %d of %d gives %q", odd, at, length, got)
				}
			}
		}
	}
}

func checkStorable(t *testing.T, got outcome) {
	for _, column := range got.rows.Columns {
		for row := range column.Len() {
			if kind := column.Type.Kind; !column.IsNull(row) && (kind == schema.Text || kind == schema.JSON) {
				if text := column.String(row); !utf8.Valid(text) || kind == schema.JSON && !json.Valid(text) {
					t.Fatalf("stored %q as %s", text, column.Type)
				}
			}
		}
	}
	for _, reject := range got.rejects {
		if reject.Line < 1 || reject.Cause == "" || !utf8.ValidString(reject.Cause) {
			t.Fatalf("a reject is %+v", reject)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":1,"b":"x\n\u00e9","c":-1.5e3,"t":"2026-01-01T00:00:00.5+01:00","j":{"k":[]},"l":[1.5,null],"m":{"d":"4 Mar 2026","e":1},"x":"aGk="}` + "\n{\"A\":2}\n")
	f.Add("[\n {\n  \"a\": 1\n },\n {\"b\": tru},{\"z\":\"\\ud800\"}\n]")
	f.Fuzz(func(t *testing.T, input string) {
		checkStorable(t, read(t, declare(t, fuzzColumns), Options{}, input))
	})
}
