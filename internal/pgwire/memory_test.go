package pgwire_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/pgwire"
)

// openSmallDoor takes messages of 4 MiB, keeps 8 MiB, and serves 128 connections.
func openSmallDoor(t *testing.T) *door {
	return openDoorTo(t, pgwire.Config{}, engine.Config{MemoryBytes: 64 << 20})
}

func TestAMessageTooLongForTheMemoryIsSkipped(t *testing.T) {
	c, long := openSmallDoor(t).connect(""), strings.Repeat("x", 5<<20)
	c.wantFailure("SELECT '"+long+"'", "54000", "4.0 MiB", "--memory")
	_, err := c.withText("SELECT length($1)", long)
	wantState(t, err, "54000", "--memory")
	_, err = c.withText("SELECT len($1::INT[])", "{"+strings.Repeat("1,", 500_000)+"1}")
	wantState(t, err, "54000", "parameters", "--memory")
	wantState(t, c.QueryRow(c.ctx, "SELECT len($1::INT[])", make([]int32, 200_000)).Scan(new(int)), "54000", "parameters", "--memory")
	got, err := c.withText("SELECT length($1)", long[:3<<20])
	must(t, err)
	wantEqual(t, got, fmt.Sprint(3<<20))
}

func TestCopyDataMayComeInOneLongMessage(t *testing.T) {
	c := openSmallDoor(t).connect("")
	c.run("CREATE STREAM notes (note TEXT)")
	wire := c.PgConn().Frontend()
	wire.Send(&pgproto3.Query{String: "COPY notes FROM STDIN"})
	wire.Send(&pgproto3.CopyData{Data: []byte(strings.Repeat(strings.Repeat("x", 999)+"\n", 5000))})
	wire.Send(&pgproto3.CopyDone{})
	must(t, wire.Flush())
	for ready := false; !ready; {
		message, err := wire.Receive()
		must(t, err)
		_, ready = message.(*pgproto3.ReadyForQuery)
	}
	c.want("SELECT count(*), min(length(note)) FROM notes", "5000|999")
}

func TestWhatConnectionsKeepIsBoundedTogether(t *testing.T) {
	padding := "/*" + strings.Repeat("x", 5<<20/2) + "*/"
	for keep, free := range map[string]string{
		"PREPARE p%d AS SELECT " + padding + " 1":         "DEALLOCATE ALL",
		"DECLARE c%d CURSOR FOR SELECT " + padding + " 1": "CLOSE ALL",
	} {
		d := openSmallDoor(t)
		first, second, third := d.connect(""), d.connect(""), d.connect("")
		first.run(fmt.Sprintf(keep, 1))
		second.run(fmt.Sprintf(keep, 1))
		third.wantFailure(fmt.Sprintf(keep, 1), "53000", "Postgres connections", "--memory")
		third.want("PREPARE small AS SELECT 7; EXECUTE small", "7")
		first.run(free)
		third.run(fmt.Sprintf(keep, 1))
		must(t, second.Close(second.ctx))
		eventually(t, "the closed connection has made room", func() bool {
			_, err := first.try(fmt.Sprintf(keep, 2))
			return err == nil
		})
	}
}

func TestUnreadResultsTakeRoom(t *testing.T) {
	const rows = "SELECT range, repeat('x', 100) FROM range(100000)"
	d := openSmallDoor(t)
	first, second := d.connect(""), d.connect("")
	first.run("DECLARE c CURSOR FOR " + rows)
	second.wantFailure(rows, "53000", "unread results", "--memory")
	second.want("SELECT 7", "7")
	first.run("MOVE ALL FROM c")
	second.run(rows)
}

func TestRowsOfAnyWidthAreSentToOneClientAtATime(t *testing.T) {
	const rows = "SELECT range, repeat('x', 4000) FROM range(5000)"
	d := openSmallDoor(t)
	first, second := d.connect(""), d.connect("")
	second.run("PREPARE p AS SELECT /*" + strings.Repeat("x", 100<<10) + "*/ 1")
	first.run(rows)
	first.run("SELECT repeat('x', 10000000)")
	first.run("DECLARE c CURSOR FOR " + rows)
	second.wantFailure(rows, "53000", "unread results", "--memory")
	first.want("MOVE ALL FROM c", "MOVE 5000")
	second.run(rows)
}

func TestConnectionsFollowTheMemory(t *testing.T) {
	d := openSmallDoor(t)
	for range 128 {
		d.connect("")
	}
	_, err := pgx.Connect(t.Context(), d.url(""))
	wantState(t, err, "53300", "128 connections", "--memory")
}
