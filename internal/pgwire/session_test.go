package pgwire_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/freshetdb/freshet/internal/pgwire"
)

const endlessQuery = "SELECT sum(range) FROM range(1000000000000000)"

func TestErrors(t *testing.T) {
	c := connect(t)
	// A position counts characters, from the start of the script.
	wantEqual(t, c.wantFailure("SELECT 'é'; FROM evnts", "42P01", `did you mean "events"`).Position, 18)
	wantEqual(t, c.wantFailure("COPY (SELECT nope FROM events) TO STDOUT", "42703").Position, 14)
	wantEqual(t, c.wantFailure("DECLARE c CURSOR FOR SUBSCRIBE FROM evnts", "42P01").Position, 37)
	_, err := c.withText("  SELECT $1 FROM evnts", "1")
	wantEqual(t, wantState(t, err, "42P01").Position, 18)
	_, err = c.withText("SELECT 1; SELECT 2")
	wantState(t, err, "42601", "several")

	c.wantFailure("SELEC 1", "42601", "SELECT")
	c.wantFailure("CREATE STREAM events (n INT)", "42P07")
	c.wantFailure("INSERT INTO events VALUES ('x', '')", "22P02")
	c.wantFailure("SELECT error('a' || chr(0) || 'b')", "22000")
	c.wantFailure("COPY events FROM 'events.csv'", "42501", `\copy`)
	c.wantFailure("INSERT INTO events VALUES (1, ''); SELEC; INSERT INTO events VALUES (2, '')", "42601")
	c.want("SELECT n FROM events", "1")
}

func TestStatesThatProgramsCatch(t *testing.T) {
	c := connect(t)
	c.run("CREATE TABLE keyed (k INT PRIMARY KEY, v INT NOT NULL); INSERT INTO keyed VALUES (1, 1), (2, 2); CREATE VIEW v AS FROM keyed")
	for sql, state := range map[string]string{
		"SELECT nope":                                  "42703",
		"SELECT nope FROM events":                      "42703",
		"SELECT e.nope FROM events e":                  "42703",
		"UPDATE keyed SET nope = 1":                    "42703",
		"SELECT nope(1)":                               "42883",
		"SELECT sqrt(1, 2)":                            "42883",
		"SELECT n, count(*) FROM events GROUP BY note": "42803",
		"SELECT n FROM events a, events b":             "42702",
		"ALTER STREAM events ADD COLUMN n INT":         "42701",
		"DROP TOKEN nope":                              "42704",
		"DROP TABLE keyed":                             "2BP01",
		"INSERT INTO keyed VALUES (3, NULL)":           "23502",
		"UPDATE keyed SET k = 1":                       "23505",
		"SELECT 'x'::INT":                              "22P02",
		"SELECT 2147483647 + 1":                        "22003",
		"SELECT 300::TINYINT":                          "22003",
		// Users' values do not choose the state.
		"INSERT INTO keyed VALUES ('column v is NOT NULL, and its value is missing or null', 1)": "22P02",
	} {
		c.wantFailure(sql, state)
	}
}

func TestSettings(t *testing.T) {
	c := connect(t).door.connect("application_name=first&options=-c%20statement_timeout%3D90000&unheard_of=1")
	c.want("SHOW statement_timeout", "90s")
	c.want("SET application_name = 'second'; SET extra_float_digits TO -3; SET SESSION search_path = a, \"B\"; SHOW search_path", "a, B")
	wantEqual(t, c.PgConn().ParameterStatus("application_name"), "second")
	c.want("SET DateStyle = 'ISO, DMY'; SET NAMES 'utf8'; SET my.own = 5; SHOW my.own", "5")
	c.want("BEGIN; SET LOCAL my.own = 6; SHOW my.own", "6")
	c.want("COMMIT; BEGIN; SET my.own = 7; ROLLBACK; SHOW my.own", "5")
	c.want("SHOW TRANSACTION ISOLATION LEVEL", "read committed")
	c.wantFailure("SET statement_timeot = 1", "42704", "statement_timeout")
	c.wantFailure("SHOW nonsense", "42704")
	c.wantFailure("SET client_encoding = 'LATIN1'", "22023", "UTF8")
	c.wantFailure("SET DateStyle = 'German'", "22023")
	c.wantFailure("SET server_version = '1'", "55P02")

	c.run("PREPARE p AS SELECT 1; DECLARE c CURSOR WITH HOLD FOR SELECT 1; DISCARD ALL")
	wantEqual(t, c.PgConn().ParameterStatus("application_name"), "first")
	c.wantFailure("EXECUTE p", "26000")
	c.wantFailure("FETCH c", "34000")
}

func TestTransactions(t *testing.T) {
	c := connect(t)
	status := func(want byte) { t.Helper(); wantEqual(t, string(c.PgConn().TxStatus()), string(want)) }
	c.want("BEGIN; FROM events; DELETE FROM events; ROLLBACK", "ROLLBACK")
	c.run("BEGIN; INSERT INTO events VALUES (1, '')")
	status('T')
	c.door.connect("").want("SELECT n FROM events", "1")
	c.wantFailure("ROLLBACK", "0A000", "REVERT COMMIT 1")
	status('I')
	c.want("SHOW freshet.last_commit", "1")

	// A COMMIT after an error asks for a rollback too, and the hint is a statement that does it.
	c.wantFailure("BEGIN; INSERT INTO events VALUES (2, ''); INSERT INTO events VALUES (3, ''); SELEC", "42601")
	status('E')
	c.wantFailure("INSERT INTO events VALUES (4, '')", "25P02")
	c.run(strings.TrimPrefix(c.wantFailure("COMMIT", "0A000").Hint, "undo the writes with "))
	c.want("SELECT n FROM events", "1")

	c.wantFailure("BEGIN; INSERT INTO events VALUES (5, ''); SAVEPOINT a; SELEC", "42601")
	c.want("ROLLBACK TO a; RELEASE a; COMMIT", "COMMIT")
	c.wantFailure("BEGIN; SAVEPOINT a; CREATE VIEW v AS SELECT 1; ROLLBACK TO SAVEPOINT a", "0A000", "CREATE VIEW")
	c.wantFailure("ROLLBACK", "0A000")

	c.wantFailure("BEGIN ISOLATION LEVEL SERIALIZABLE, READ ONLY; DROP VIEW v", "25006")
	wantEqual(t, len(*c.notices), 1)
	c.want("COMMIT", "ROLLBACK")
	c.wantFailure("SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY; COPY events FROM STDIN", "25006")
	c.want("BEGIN READ WRITE; DROP VIEW v; COMMIT", "COMMIT")
}

// cancelUntil repeats the request, since one that comes before the statement does nothing.
func (c client) cancelUntil(run func() error) error {
	done := make(chan error)
	go func() { done <- run() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(20 * time.Millisecond):
			must(c.t, c.PgConn().CancelRequest(c.ctx))
		}
	}
}

func TestCancel(t *testing.T) {
	d := connect(t).door
	for _, version := range []string{"3.0", "3.2"} {
		c := d.connect("max_protocol_version=" + version)
		for _, sql := range []string{endlessQuery, "INSERT INTO events (n) " + endlessQuery, "SUBSCRIBE events"} {
			wantState(t, c.cancelUntil(func() error { _, err := c.try(sql); return err }), "57014", "user request")
			c.want("SELECT 1", "1")
		}
		c.wantFailure("SET statement_timeout = '20ms'; "+endlessQuery, "57014", "statement timeout")
		wantState(t, func() error {
			_, err := c.PgConn().CopyTo(c.ctx, io.Discard, "COPY (FROM range(1000000000000000)) TO STDOUT")
			return err
		}(), "57014")
	}
}

func TestAClientThatLeavesFreesItsPlace(t *testing.T) {
	d := openDoor(t, pgwire.Config{MaxConnections: 1}, "")
	var c *pgx.Conn
	reconnects := func() bool {
		var err error
		c, err = pgx.Connect(t.Context(), d.url("sslmode=disable"))
		return err == nil
	}
	for _, sql := range []string{endlessQuery, "SUBSCRIBE SELECT 1 AS n"} {
		eventually(t, "there is room", reconnects)
		_, err := pgx.Connect(t.Context(), d.url("sslmode=disable"))
		wantState(t, err, "53300")
		c.PgConn().Exec(context.Background(), sql)
		must(t, c.PgConn().Conn().Close())
	}
	eventually(t, "there is room", reconnects)
	must(t, c.Close(t.Context()))
}

func TestResetAllKeepsATransactionReadOnly(t *testing.T) {
	c := connect(t)
	for _, start := range []string{"BEGIN READ ONLY", "SET default_transaction_read_only = on; BEGIN"} {
		c.wantFailure(start+"; RESET ALL; INSERT INTO events VALUES (1, 'a')", "25006")
		c.want("ROLLBACK; RESET ALL; INSERT INTO events VALUES (1, 'a')", "INSERT 0 1")
	}
}

func TestWithBeforeAWriteIsExplained(t *testing.T) {
	c := connect(t)
	c.wantFailure("WITH x AS (SELECT 1, 'a') INSERT INTO events FROM x", "0A000", "INSERT INTO name WITH")
	c.want("INSERT INTO events WITH x AS (SELECT 1, 'a') SELECT * FROM x", "INSERT 0 1")
}

func TestNoOtherRoleIsTaken(t *testing.T) {
	c := connect(t)
	c.wantFailure("SET ROLE reader", "22023", "token")
	c.wantFailure("SET role = 'reader'", "22023", "token")
	c.want("SET ROLE anyone; SET ROLE NONE; RESET ROLE; SHOW is_superuser", "on")
	_, err := pgx.Connect(c.ctx, c.door.url("role=reader"))
	wantState(t, err, "22023")
}

func TestTokensOverTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	d := openDoor(t, pgwire.Config{TLS: &tls.Config{Certificates: donor.TLS.Certificates}}, "sesame")
	for options, state := range map[string]string{"sslmode=require": "28P01", "sslmode=require&password=wrong": "28P01", "sslmode=disable&password=sesame": "28000"} {
		_, err := pgx.Connect(t.Context(), d.url(options))
		wantState(t, err, state)
	}
	admin := d.connect("sslmode=require&password=sesame")
	token := admin.run("CREATE STREAM events (n INT); CREATE TOKEN reader WITH (role = 'read')")
	reader, idle := d.connect("sslmode=require&password="+token), d.connect("sslmode=require&password="+token)
	const superuser = "SELECT current_setting('is_superuser'), rolsuper FROM pg_roles"
	admin.want(superuser, "on|t")
	reader.want(superuser, "off|f")
	wantEqual(t, admin.PgConn().ParameterStatus("is_superuser"), "on")
	reader.wantFailure("INSERT INTO events VALUES (1)", "42501")
	reader.wantFailure("COPY events FROM STDIN", "42501")
	reader.wantFailure("PREPARE p AS DELETE FROM events WHERE n = $1; EXECUTE p (1)", "42501")
	_, err := reader.Prepare(reader.ctx, "", "SHOW TOKENS")
	wantState(t, err, "42501")
	wantState(t, reader.cancelUntil(func() error { _, err := reader.try(endlessQuery); return err }), "57014")

	rows, _ := reader.Query(reader.ctx, "SUBSCRIBE SELECT 1 AS n")
	wantEqual(t, rows.Next(), true)
	admin.run("DROP TOKEN reader")
	wantEqual(t, rows.Next(), false)
	wantState(t, rows.Err(), "28P01", "dropped")
	_, err = idle.PgConn().ReceiveMessage(idle.ctx)
	wantState(t, err, "28P01", "dropped")
}

func TestShutdown(t *testing.T) {
	idle := connect(t)
	d := idle.door
	idle.run("BEGIN; DECLARE c CURSOR FOR FROM range(1000000000000000); FETCH c")
	subscriber, loader, stuck := d.connect(""), d.connect(""), d.connect("")
	changes, _ := subscriber.Query(subscriber.ctx, "SUBSCRIBE SELECT 1 AS n")
	wantEqual(t, changes.Next(), true)
	unread, _ := stuck.Query(stuck.ctx, "FROM range(1000000000000000)")
	wantEqual(t, unread.Next(), true)
	raw := loader.raw()
	raw.want("G", query("COPY events FROM STDIN"))

	draining, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	closed := make(chan struct{})
	go func() { defer close(closed); d.shutdown(draining) }()
	_, err := idle.PgConn().ReceiveMessage(idle.ctx)
	wantState(t, err, "57P01")
	wantEqual(t, changes.Next(), false)
	wantState(t, changes.Err(), "57P01")
	raw.want("C(COPY 1) Z E(57P01)", copyData("1\ta\n"), copyDone)
	giveUp()
	<-closed
}

func TestStartupIsBounded(t *testing.T) {
	for greeting, timeout := range map[string]time.Duration{"": time.Millisecond, "\x00\x00": 50 * time.Millisecond, "GET / HTTP/1.1\r\n\r\n": patience} {
		conn, err := net.Dial("tcp", openDoor(t, pgwire.Config{StartupTimeout: timeout}, "").server.Addr().String())
		must(t, err)
		defer conn.Close()
		_, err = fmt.Fprint(conn, greeting)
		must(t, err)
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "FATAL") {
			t.Errorf("%q got %q", greeting, answer)
		}
	}
}
