package pgtypes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/pgtypes"
)

func TestSplitArray(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                         `[]`,
		` { a b , " c" ,null,"" } `:  `[4] "a b" " c" NULL ""`,
		`{\\x01,a\,b\ ,\NULL,"\"{"}`: `[4] "\\x01" "a,b " "NULL" "\"{"`,
		`{"NULL"}`:                   `[1] "NULL"`,
		`[0:1][1:1]={{1}, {2}}`:      `[2 1] "1" "2"`,
	} {
		values, lengths, ok := pgtypes.SplitArray([]byte(text))
		got := fmt.Sprint(lengths)
		for _, value := range values {
			if value == nil {
				got += " NULL"
			} else {
				got += fmt.Sprintf(" %q", value)
			}
		}
		if !ok || got != want {
			t.Errorf("%s gave %s, %v; want %s", text, got, ok, want)
		}
	}
	for _, text := range []string{
		``, `a`, `{`, `{a`, `{a,}`, `{,a}`, `{a}b`, `{"a}`, `{"a"b}`, `{a"b"}`, `{a\`, `{"a":1}`,
		`{{1},2}`, `{1,{2}}`, `{{1},{2,3}}`, `{{1},{{2}}}`, `{{1},{}}`, strings.Repeat("{", 1<<20),
	} {
		if values, _, ok := pgtypes.SplitArray([]byte(text)); ok {
			t.Errorf("%.20s gave %q", text, values)
		}
	}
}
