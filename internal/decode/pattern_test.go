package decode

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const alikeColumns = "n BIGINT; a_rather_long_name_1 TEXT; at TIMESTAMP; small SMALLINT!; x DOUBLE; i INT; s TEXT; absent INT; none TEXT"

// alikeLines writes lines with the same members, of which about one in rarity has something odd.
func alikeLines(random *rand.Rand, rarity int) (lines []string) {
	pick := func(usual string, odd ...string) string {
		if random.IntN(8*rarity) > 0 {
			return usual
		}
		return odd[random.IntN(len(odd))]
	}
	integer := func(digits int) string {
		return pick(fmt.Sprint(random.Int64N(1<<random.IntN(digits))), "null", "-7", "012", "1.0", "1.5", "1e2", `"3"`, "", "99999999", "123456789012", "7 ", "4x")
	}
	text := func() string {
		return pick(`"`+strings.Repeat("ab", random.IntN(40))+`"`, "null", `"é世"`, `"a\"b\n"`, "\"\xff\"", "\"a\tb\"", "5", `"open`, `"\ud83d"`, `"`+strings.Repeat("x", 9000)+`"`)
	}
	for range 600 {
		lines = append(lines, fmt.Sprintf(`{"n": %s, "%s": %s,"at":%s,"small":%s,"x":%s,"i":%s,"s":%s%s`,
			integer(40), pick("a_rather_long_name_1", "a_rather_long_name_2"), text(), pick(`"2026-03-04T05:06:07.089"`, "null", `"2026-13-04T05:06:07"`, `"4 Mar 2026"`),
			integer(15), pick("1.25", "-0.5", "1e3", "null", ".5"), integer(31), text(), pick("}", `,"absent":1}`, `,"other":2}`, `,"n":3}`, "} ", "}\r", "}}", "},")))
	}
	return lines
}

// Each line is also read by a decoder that has learned nothing, and so has no pattern.
func TestAPatternChangesNoResult(t *testing.T) {
	for seed := range uint64(24) {
		lines, declared := alikeLines(rand.New(rand.NewPCG(seed, 0)), 2<<(seed%6)), declare(t, alikeColumns)
		d := decoderOf(t, declared, Options{})
		for name, c := range map[string]struct {
			all outcome
			one func(line string) outcome
		}{
			"lines": {read(t, declared, Options{}, strings.Join(lines, "\n")), func(line string) outcome {
				return collect(t, decoderOf(t, declared, Options{}), strings.NewReader(line))
			}},
			"messages": {readMessages(t, d, lines...), func(line string) outcome { return readMessages(t, decoderOf(t, declared, Options{}), line) }},
		} {
			var rows, rejected []string
			for i, line := range lines {
				if alone := c.one(line); len(alone.rejects) > 0 {
					rejected = append(rejected, fmt.Sprintf("!%d", i+1))
				} else {
					rows = append(rows, alone.String())
				}
			}
			got, want := strings.Split(c.all.String(), " / "), append(rows, rejected...)
			for i := range max(len(got), len(want)) {
				if i >= min(len(got), len(want)) || got[i] != want[i] {
					t.Fatalf("seed %d, %s: from item %d on, got %.200q, want %.200q", seed, name, i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
				}
			}
		}
	}
}

func TestAlikeLinesKeepTheirPattern(t *testing.T) {
	p := decoderOf(t, declare(t, sensorColumns), Options{}).newPiece()
	p.lineEnd, p.final = '\n', true
	p.start(workloads[0].body(2000), false) // its columns grow
	before := p.json.record
	if p.start(workloads[0].body(1000), false); p.count != 1000 || p.json.record-before > 3 {
		t.Errorf("%d of %d records were read one at a time", p.json.record-before, p.count)
	}
}

// A stray byte that is not UTF-8 makes the decoder read every row by itself.
func TestAlikeRowsOfCSVChangeNoResult(t *testing.T) {
	for seed := range uint64(24) {
		random, input := rand.New(rand.NewPCG(seed, 0)), "s,n,at,x,t\n"
		for range 600 {
			fields := []string{strings.Repeat("é", 1+random.IntN(20)), fmt.Sprint(random.Int64N(1 << random.IntN(40))), "2026-03-04 05:06:07", "1.25", "end"}
			if odd := []string{"", " 1", "1 ", `"1"`, `"a,b"`, "\"a\nb\"", "007", "-3", "1.5", "NULL", "a,b", "1\r", "x"}; random.IntN(2<<(seed%6)) == 0 {
				fields[random.IntN(len(fields))] = odd[random.IntN(len(odd))]
			}
			input += strings.Join(fields, ",") + []string{"\n", "\r\n"}[seed%2]
		}
		declared, options := declare(t, "s TEXT; n BIGINT; at TIMESTAMP; x DOUBLE; t TEXT; absent INT"), Options{Format: "csv"}
		want := collect(t, decoderOf(t, declared, options), strings.NewReader(input+"\xff,1,,,\n"))
		want.rejects = want.rejects[:len(want.rejects)-1]
		if got := read(t, declared, options, input); got.String() != want.String() || got.rows.Len() < 300 {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
	}
}

func TestNamesThatDifferLateAreToldApartBeforeAnOddLine(t *testing.T) {
	usual := strings.Repeat(`{"a_rather_long_name_1":1}`+"\n", 200)
	for gap := range 3 {
		input := usual + `{"a_rather_long_name_2":2}` + "\n" + usual[:27*gap] + `{"other":3}` + "\n" + usual
		got := collect(t, decoderOf(t, declare(t, "a_rather_long_name_1 INT"), Options{}), strings.NewReader(input))
		if row := strings.Split(got.String(), " / ")[200]; row != `NULL|{"a_rather_long_name_2":2}` {
			t.Errorf("%d lines before it: %s", gap, row)
		}
	}
}
