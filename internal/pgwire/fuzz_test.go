package pgwire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/syntax"
)

// FuzzMessages gives one input to each reader of what is inside a message: a parameter of any type, a COPY's data, and a session's command.
func FuzzMessages(f *testing.F) {
	for kind, seed := range []string{
		"12.5e3", `\x00ff`, `{{1,NULL},{"a\"",3}}`, "[1:2]={t,f}", "2026-01-02 03:04:05.6+01", "1 day 02:00:00", "\x00\x00\x00\x00\x00\x00\x00\x07",
		"\x00\x01\x00\x00\x00\x00\x00\x02\x00\x07", "\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x07",
		"1\t\\N\n\\x41\\101\tb\\\nc\n\\.\n", "1,\"a\"\"\n\"\r\n,\n", binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\xff\xff\xff\xff\x00\x00\x00\x01a\xff\xff",
		"COPY s (a) FROM STDIN WITH (FORMAT csv, HEADER)", "DECLARE c CURSOR FOR SUBSCRIBE FROM s", "SET LOCAL a.b TO 'c', 1", "FETCH 10 FROM c",
	} {
		f.Add(uint8(kind), []byte(seed))
	}
	types := pgtypes.All()
	c := &codec{types: pgtype.NewMap(), settings: &settings{zone: time.UTC}}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		chosen := &types[int(kind)%len(types)]
		for _, inBinary := range []bool{false, true} {
			if _, err := c.param(0, chosen, data, inBinary); err != nil && !fault.Is(err, fault.BadData) {
				t.Errorf("as %s: %v", chosen.Title, err)
			}
		}
		if spelled, err := c.appendSpelled(nil, chosen, data, true); err == nil && chosen.Elem != 0 && !json.Valid(spelled) {
			t.Errorf("as %s it is spelled %q", chosen.Title, spelled)
		}
		for _, format := range []string{"text", "csv", "binary"} {
			whole, cut := readCopy(t, format, chosen, bytes.NewReader(data), c), readCopy(t, format, chosen, iotest.OneByteReader(bytes.NewReader(data)), c)
			if whole != cut {
				t.Errorf("as %s it is %q, but in pieces %q", format, whole, cut)
			}
		}
		if _, err := syntax.ParseCommand(string(data)); fault.Is(err, fault.Internal) {
			t.Error(err)
		}
	})
}

// readCopy spells the records of two columns.
func readCopy(t *testing.T, format string, second *pgtypes.Type, data io.Reader, c *codec) string {
	f, err := readCopyFormat(syntax.Options{{Name: "format", Value: format}}, copyInOptions)
	if err != nil {
		t.Fatal(err)
	}
	r := &copyReader{
		copyFormat: f, data: copyData{session: &session{codec: *c}}, scanner: bufio.NewScanner(data), begun: !f.binary,
		names: []string{"a", "b"}, types: []pgtypes.Type{pgtypes.Of("VARCHAR"), *second}, nullable: make([]bool, 2), notNullable: make([]bool, 2),
	}
	r.scanner.Buffer(nil, mostRecordBytes)
	if r.scanner.Split(r.cutLine); f.binary {
		r.scanner.Split(r.cutTuple)
	}
	for spelled := ""; ; {
		record, err := r.Next()
		switch {
		case err != nil:
			return spelled + err.Error()
		case record.Flaw != nil:
			spelled += fmt.Sprintln(record.Line, record.Flaw)
		default:
			spelled += fmt.Sprintf("%d %q\n", record.Line, record.Values)
		}
	}
}
