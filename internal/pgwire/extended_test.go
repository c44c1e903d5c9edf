package pgwire_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"pgregory.net/rapid"
)

// rawClient sends the protocol's messages one by one.
type rawClient struct {
	client
	frontend *pgproto3.Frontend
}

func (c client) raw() rawClient {
	must(c.t, c.PgConn().Conn().SetDeadline(time.Now().Add(patience)))
	return rawClient{c, c.PgConn().Frontend()}
}

type message = pgproto3.FrontendMessage

var syncUp, flush, copyDone = &pgproto3.Sync{}, &pgproto3.Flush{}, &pgproto3.CopyDone{}

func query(sql string) message       { return &pgproto3.Query{String: sql} }
func parse(name, sql string) message { return &pgproto3.Parse{Name: name, Query: sql} }
func copyData(data string) message   { return &pgproto3.CopyData{Data: []byte(data)} }

func bind(portal, statement string) message {
	return &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
}

func execute(portal string, rows uint32) message {
	return &pgproto3.Execute{Portal: portal, MaxRows: rows}
}

// want spells each answer by its letter, with a row's values, a tag or a SQLSTATE in brackets.
func (r rawClient) want(want string, messages ...message) {
	r.t.Helper()
	for _, m := range messages {
		r.frontend.Send(m)
	}
	must(r.t, r.frontend.Flush())
	for got := ""; got != want+" "; {
		answer, err := r.frontend.Receive()
		if err != nil {
			r.t.Fatalf("got %s and %v, want %s", got, err, want)
		}
		encoded, _ := answer.Encode(nil)
		switch got += string(encoded[0]); a := answer.(type) {
		case *pgproto3.DataRow:
			got += fmt.Sprintf("(%s)", bytes.Join(a.Values, []byte("|")))
		case *pgproto3.CommandComplete:
			got += fmt.Sprintf("(%s)", a.CommandTag)
		case *pgproto3.ErrorResponse:
			got += "(" + a.Code + ")"
		}
		if got += " "; !strings.HasPrefix(want+" ", got) {
			r.t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestPortals(t *testing.T) {
	r := connect(t).raw()
	describe := &pgproto3.Describe{ObjectType: 'P', Name: "a"}
	r.want("1 2 2 T D(0) D(1) s D(0) s", parse("s", "FROM range(3)"), bind("a", "s"), bind("b", "s"), describe, execute("a", 2), execute("b", 1), flush)
	r.want("D(2) C(SELECT 1) C(SELECT 0) Z", execute("a", 2), execute("a", 0), syncUp)
	r.want("E(34000) Z", execute("b", 0), syncUp)

	// In a transaction a portal outlives Sync, and is a cursor too.
	r.want("C(BEGIN) Z 2 D(0) s Z", query("BEGIN"), bind("a", "s"), execute("a", 1), syncUp)
	r.want("T D(1) C(FETCH 1) Z D(2) C(SELECT 1) Z", query("FETCH a"), execute("a", 0), syncUp)
	r.want("C(COMMIT) Z E(34000) Z", query("COMMIT"), describe, syncUp)

	// A write runs once, and only at Execute.
	r.want("1 2 n Z", parse("w", "INSERT INTO events VALUES (1, '')"), bind("a", "w"), describe, syncUp)
	r.want("2 C(INSERT 0 1) C(INSERT 0 1) Z", bind("", "w"), execute("", 1), execute("", 1), syncUp)
	r.want("T D(1) C(SELECT 1) Z", query("SELECT count(*) FROM events"))

	r.want("1 2 D(1|1|1|) s 3 Z", parse("", "SUBSCRIBE events"), bind("", ""), execute("", 50), &pgproto3.Close{ObjectType: 'P'}, syncUp)
	r.want("1 2 I Z I Z", parse("", ""), bind("", ""), execute("", 0), syncUp, query(";"))
	r.want("E(42P05) Z 3 1 Z", parse("s", "SELECT 1"), syncUp, &pgproto3.Close{ObjectType: 'S', Name: "s"}, parse("s", "SELECT 1"), syncUp)
}

func TestAnErrorSkipsToSync(t *testing.T) {
	c := connect(t)
	batch := &pgx.Batch{}
	for _, n := range []string{"1", "x", "3"} {
		batch.Queue("INSERT INTO events (n) SELECT $1::TEXT", n)
	}
	wantState(t, c.SendBatch(c.ctx, batch).Close(), "22P02")
	c.want("SELECT n FROM events", "1")

	r := c.raw()
	r.want("E(26000)", bind("", "missing"), flush)
	r.want("Z 1 2 D(1) C(SELECT 1) Z", execute("", 0), query("SELECT 2"), syncUp, parse("", "SELECT 1"), bind("", ""), execute("", 0), syncUp)
	r.want("1 E(08P01) Z", parse("", "SELECT 1"), &pgproto3.Bind{ResultFormatCodes: []int16{2}}, syncUp)
	r.want("2 E(08P01) Z", &pgproto3.Bind{ResultFormatCodes: []int16{0, 1}}, execute("", 0), syncUp)
	r.want("E(54000) Z", parse("", "SELECT $99999999999999999999"), syncUp)
}

func TestABrokenMessageEndsTheConnection(t *testing.T) {
	d := connect(t).door
	for sent, want := range map[string]string{"Q\x7f\xff\xff\xff": "E(54000)", "?\x00\x00\x00\x04": "E(08P01)", "B\x00\x00\x00\x05a": "E(08P01)"} {
		r := d.connect("").raw()
		_, err := r.PgConn().Conn().Write([]byte(sent))
		must(t, err)
		r.want(want)
		if _, err := r.frontend.Receive(); err == nil {
			t.Errorf("the connection outlived %q", sent)
		}
	}
}

func TestAnyBytesAsAParameter(t *testing.T) {
	c := connect(t)
	rapid.Check(t, func(r *rapid.T) {
		v := rapid.SampledFrom(values).Draw(r, "value")
		kind, _ := c.TypeMap().TypeForName(v.typeName)
		format, data := rapid.Int16Range(0, 1).Draw(r, "format"), []byte(v.text)
		if format == 1 {
			data, _ = hex.DecodeString(v.binary)
		}
		at := rapid.IntRange(0, len(data)).Draw(r, "at")
		damage := rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(r, "damage")
		data = slices.Concat([]byte{}, data[:at], damage, data[min(at+len(damage), len(data)):])
		err := c.PgConn().ExecParams(c.ctx, "SELECT $1", [][]byte{data}, []uint32{kind.OID}, []int16{format}, []int16{format}).Read().Err
		if failure := new(pgconn.PgError); err != nil && (!errors.As(err, &failure) || !strings.HasPrefix(failure.Code, "22")) {
			r.Fatalf("%q as %s: %v", data, v.typeName, err)
		}
	})
}
