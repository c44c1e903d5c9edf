package pgwire_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

// values has each expression's type, and its value as Postgres sends it in text and in binary.
var values = []struct{ sql, typeName, text, binary string }{
	{"true", "bool", "t", "01"},
	{"false", "bool", "f", "00"},
	{"(-5)::TINYINT", "int2", "-5", "fffb"},
	{"65535::USMALLINT", "int4", "65535", "0000ffff"},
	{"(-9223372036854775808)::BIGINT", "int8", "-9223372036854775808", "8000000000000000"},
	{"18446744073709551615::UBIGINT", "numeric", "18446744073709551615", "000500040000000007341a5802e103bb064f"},
	{"170141183460469231731687303715884105727::HUGEINT", "numeric", "170141183460469231731687303715884105727", "000a00090000000000aa0583209a01d5090d0c601c871bf620da165f"},
	{"(-0.05)::DECIMAL(12,2)", "numeric", "-0.05", "0001ffff4000000201f4"},
	{"0.1::FLOAT", "float4", "0.1", "3dcccccd"},
	{"1e300::DOUBLE", "float8", "1e+300", "7e37e43c8800759c"},
	{"'-inf'::DOUBLE", "float8", "-Infinity", "fff0000000000000"},
	{"''", "text", "", ""},
	{"'é\"'", "text", "é\"", "c3a922"},
	{`'\x00\xFF'::BLOB`, "bytea", `\x00ff`, "00ff"},
	{`''::BLOB`, "bytea", `\x`, ""},
	{"'f0ee9c8a-0000-4000-8000-000000000001'::UUID", "uuid", "f0ee9c8a-0000-4000-8000-000000000001", "f0ee9c8a000040008000000000000001"},
	{`'{"a":[1]}'::JSON`, "json", `{"a":[1]}`, "7b2261223a5b315d7d"},
	{`'"x"'::JSON`, "json", `"x"`, "227822"},
	{"DATE '1999-12-31'", "date", "1999-12-31", "ffffffff"},
	{"DATE '0044-03-15 (BC)'", "date", "0044-03-15 BC", "fff49d7b"},
	{"DATE '12000-02-29'", "date", "12000-02-29", "0037bb84"},
	{"DATE 'infinity'", "date", "infinity", "7fffffff"},
	{"TIME '24:00:00'", "time", "24:00:00", "000000141dd76000"},
	{"TIME '00:00:01.5'", "time", "00:00:01.5", "000000000016e360"},
	{"TIMESTAMP '1999-12-31 23:59:59.999999'", "timestamp", "1999-12-31 23:59:59.999999", "ffffffffffffffff"},
	{"TIMESTAMP '-infinity'", "timestamp", "-infinity", "8000000000000000"},
	{"TIMESTAMP_NS '2000-01-01 00:00:00.000001999'", "timestamp", "2000-01-01 00:00:00.000001", "0000000000000001"},
	{"TIMESTAMPTZ '2000-01-01 02:00:01+02'", "timestamptz", "2000-01-01 00:00:01+00", "00000000000f4240"},
	{"INTERVAL '0 days'", "interval", "00:00:00", "00000000000000000000000000000000"},
	{"INTERVAL '14 months 1 day 100 hours 0.5 seconds'", "interval", "1 year 2 mons 1 day 100:00:00.5", "00000053d1b3b120000000010000000e"},
	{"INTERVAL '-1 month 3 days -1 second'", "interval", "-1 mons +3 days -00:00:01", "fffffffffff0bdc000000003ffffffff"},
	{"[1, NULL]", "_int4", "{1,NULL}", "00000001000000010000001700000002000000010000000400000001ffffffff"},
	{"[]::BIGINT[]", "_int8", "{}", "000000000000000000000014"},
	{`['', 'null', 'a"\']`, "_text", `{"","null","a\"\\"}`, "000000010000000000000019000000030000000100000000000000046e756c6c0000000361225c"},
	{"[TIMESTAMPTZ '2000-01-01']", "_timestamptz", `{"2000-01-01 00:00:00+00"}`, "0000000100000000000004a00000000100000001000000080000000000000000"},
	{"[INTERVAL '1 month']", "_interval", `{"1 mon"}`, "0000000100000000000004a200000001000000010000001000000000000000000000000000000001"},
	{`['\x01'::BLOB]`, "_bytea", `{"\\x01"}`, "00000001000000000000001100000001000000010000000101"},
	{"['inf'::DOUBLE]", "_float8", `{Infinity}`, "0000000100000000000002bd0000000100000001000000087ff0000000000000"},
	{`['"x"'::JSON]`, "_json", `{"\"x\""}`, "000000010000000000000072000000010000000100000003227822"},
	{"[[1], [2, 3]]", "json", "[[1],[2,3]]", "5b5b315d2c5b322c335d5d"},
	{"{'a': 1}", "json", `{"a":1}`, "7b2261223a317d"},
	{"MAP {'a': 1}", "json", `{"a":1}`, "7b2261223a317d"},
	{"'101'::BIT", "text", "101", "313031"},
}

func TestValuesGoOutAndComeBack(t *testing.T) {
	c := connect(t)
	for _, v := range values {
		kind, _ := pgtype.NewMap().TypeForName(v.typeName)
		binary, err := hex.DecodeString(v.binary)
		must(t, err)
		for format, want := range [][]byte{[]byte(v.text), binary} {
			formats := []int16{int16(format)}
			check := func(how, sql string, params ...[]byte) {
				t.Helper()
				result := c.PgConn().ExecParams(c.ctx, sql, params, []uint32{kind.OID}[:len(params)], formats[:len(params)], formats).Read()
				if result.Err != nil || !bytes.Equal(result.Rows[0][0], want) || result.Rows[0][0] == nil {
					t.Errorf("%s %s in format %d: %v %q, want %q", how, v.sql, format, result.Err, result.Rows, want)
				} else if len(params) == 0 && result.FieldDescriptions[0].DataTypeOID != kind.OID {
					t.Errorf("%s has the OID %d, want that of %s", v.sql, result.FieldDescriptions[0].DataTypeOID, v.typeName)
				}
			}
			check("the result", "SELECT "+v.sql)
			if v.typeName == "_json" {
				check("the parameter", "SELECT $1::JSON[]", want)
			} else {
				check("the parameter", "SELECT $1", want)
			}
		}
	}
}

func TestSubscriptionsSpellValuesAsQueriesDo(t *testing.T) {
	c := connect(t)
	c.run("INSERT INTO events VALUES (1, NULL)")
	for _, v := range values {
		c.want("DECLARE c CURSOR FOR SUBSCRIBE SELECT "+v.sql+" AS v, note FROM events; FETCH c", "1|1|"+v.text+"|NULL")
		c.run("CLOSE c")
	}
}

func TestTimeZone(t *testing.T) {
	c := connect(t)
	for zone, want := range map[string]string{
		"'Europe/Madrid'": "2026-07-01 14:00:00+02", "-3": "2026-07-01 09:00:00-03", "'GMT-05:30'": "2026-07-01 17:30:00+05:30", "LOCAL": "2026-07-01 12:00:00+00",
	} {
		c.want(fmt.Sprintf("SET TIME ZONE %s; SELECT TIMESTAMPTZ '2026-07-01 12:00:00Z'", zone), want)
	}
	c.run("SET TimeZone = 'Europe/Madrid'")
	wantEqual(t, c.PgConn().ParameterStatus("TimeZone"), "Europe/Madrid")
	// Drivers add their offset to every time, and Postgres ignores it where the type has no zone.
	got, err := c.withText("SELECT $1::TIMESTAMPTZ, $2::TIMESTAMP, $3::DATE, $4::TIME, $5::TIMESTAMPTZ",
		"2026-07-01 12:00", "2026-07-01T00:30:00.000+02:00", "2026-07-01 +02", "10:00:00-03", "2026-07-01 12:00:00 Asia/Tokyo")
	must(t, err)
	wantEqual(t, got, "2026-07-01 12:00:00+02|2026-07-01 00:30:00|2026-07-01|10:00:00|2026-07-01 05:00:00+02")
	c.wantFailure("SET TimeZone = 'Mars/Olympus'", "22023", "Europe/Madrid")
}
