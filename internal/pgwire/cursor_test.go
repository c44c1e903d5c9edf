package pgwire_test

import (
	"bufio"
	"fmt"
	"io"
	"testing"
)

func TestCursors(t *testing.T) {
	c := connect(t)
	c.run("INSERT INTO events (n) FROM range(6); BEGIN; DECLARE a NO SCROLL CURSOR FOR SELECT n FROM events ORDER BY n")
	c.run("DECLARE b BINARY CURSOR WITH HOLD FOR SELECT 65::SMALLINT FROM range(2); DELETE FROM events")
	c.want("FETCH a", "0")
	c.want("MOVE FORWARD 2 IN a", "MOVE 2")
	c.want("FETCH 2 FROM A", "3;4")
	var last int
	must(t, c.QueryRow(c.ctx, "FETCH ALL a").Scan(&last))
	wantEqual(t, last, 5)
	c.want("FETCH NEXT a", "")
	c.want("COMMIT; FETCH b", "\x00A")
	c.wantFailure("FETCH a", "34000")
	c.wantFailure("FETCH BACKWARD 1 b", "0A000", "forward")
	c.wantFailure("DECLARE b CURSOR FOR SELECT 1", "42P03")
	c.wantFailure("DECLARE w CURSOR FOR DELETE FROM events", "42601")

	c.run("DECLARE late CURSOR FOR SELECT CASE WHEN range < 5000000 THEN 1 ELSE error('late') END FROM range(6000000)")
	c.wantFailure("MOVE ALL late", "22000", "late")
	c.wantFailure("FETCH late", "34000", "failed")

	c.run("CLOSE ALL")
	for i := range 64 {
		c.run(fmt.Sprintf("DECLARE c%d CURSOR FOR SELECT 1", i))
	}
	c.wantFailure("DECLARE more CURSOR FOR SELECT 1", "54000", "CLOSE")
}

func TestAnIdleCursorHoldsNothingUp(t *testing.T) {
	c := connect(t)
	c.run("INSERT INTO events SELECT range, 'x' FROM range(200000); COMPACT")
	const large = " CURSOR FOR SELECT n, note FROM events, range(1000000000)"
	c.run("DECLARE a" + large + "; DECLARE small CURSOR FOR SELECT count(*) FROM events")
	other := c.door.connect("")
	other.run(`INSERT INTO events VALUES (1, 'y'); CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM events;
		ALTER STREAM events ADD COLUMN more INT; DELETE FROM events WHERE n < 10; COMPACT`)
	c.want("MOVE 500000 a", "MOVE 500000")

	other.want("PURGE events", "11")
	c.wantFailure("MOVE ALL a", "55000", "PURGE")
	c.want("FETCH small", "200000")
	c.run("DECLARE b" + large)
	other.run("DROP STREAM events CASCADE")
	c.want("MOVE 500000 b", "MOVE 500000")
}

func TestSubscribeThroughACursor(t *testing.T) {
	c := connect(t)
	c.run(`CREATE MATERIALIZED VIEW v AS SELECT note, sum(n) AS total FROM events GROUP BY note;
		INSERT INTO events VALUES (1, 'a'), (2, 'b');
		DECLARE c CURSOR FOR SUBSCRIBE SELECT * FROM v ORDER BY note;
		DECLARE raw CURSOR FOR SUBSCRIBE TO events WITH (snapshot = false)`)
	c.want("FETCH 100 c", "1|1|a|1;1|1|b|2")
	c.want("FETCH c WITH (timeout = '10ms')", "")
	c.wantFailure("SET statement_timeout = 10; FETCH c", "57014")
	c.run("RESET statement_timeout; INSERT INTO events VALUES (3, 'a')")
	c.want("FETCH ALL c", "2|-1|a|1;2|1|a|4")
	c.want("FETCH ALL raw", "2|1|3|a")
	c.want("REVERT COMMIT 2; FETCH raw", "3|-1|3|a")
	c.want("FETCH ALL c", "3|-1|a|4;3|1|a|1")
	c.want("DECLARE again CURSOR FOR SUBSCRIBE WITH (after = 2) FROM events; FETCH ALL again", "3|-1|3|a")

	// A new definition comes as a change like any other, unless the columns differ.
	c.run("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT note, sum(n * n) AS total FROM events GROUP BY note")
	c.want("FETCH ALL c", "3|-1|b|2;3|1|b|4")
	c.run("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT note FROM events GROUP BY note")
	c.wantFailure("FETCH ALL c", "55000", "columns")
	c.wantFailure("SUBSCRIBE FROM events WHERE n = $1", "0A000")
}

func TestSubscribeThroughCopy(t *testing.T) {
	c := connect(t)
	subscriber := c.door.connect("")
	out, in := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		_, err := subscriber.PgConn().CopyTo(c.ctx, in, "COPY (SUBSCRIBE SELECT count(*) AS n FROM events) TO STDOUT (FORMAT csv, HEADER)")
		in.Close()
		ended <- err
	}()
	lines := bufio.NewScanner(out)
	want := func(wanted ...string) {
		t.Helper()
		for _, line := range wanted {
			lines.Scan()
			wantEqual(t, lines.Text(), line)
		}
	}
	want("_commit,_diff,n", "0,1,0")
	c.run("INSERT INTO events VALUES (1, 'a')")
	want("1,-1,0", "1,1,1")
	must(t, subscriber.PgConn().CancelRequest(c.ctx))
	wantState(t, <-ended, "57014")
	subscriber.want("SELECT 1", "1")
}
