package server_test

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/access"
)

const (
	anyone access.Role = 0
	read               = access.Read
	write              = access.Write
	admin              = access.Admin
)

// A rule is the least role that may do something. Rules run in order, and each must succeed for those whom it allows.
// An @ in its text counts them from 1, for what cannot be done twice.
type rule struct {
	role access.Role
	text string
}

var statementRules = []rule{
	{read, "FROM total"},
	{read, "FROM sys.commits"},
	{read, "EXPLAIN FROM events"},
	{read, "EXPLAIN MATERIALIZED VIEW total"},
	{read, "EXPLAIN REVERT COMMIT 1"},
	{read, "PREVIEW REVERT COMMIT 1"},
	{read, "PREVIEW REVERT COMMIT 1 FOR total"},
	{read, "DESCRIBE events"},
	{read, "DESCRIBE SELECT 1"},
	{read, "SHOW ALL"},
	{read, "SHOW STREAMS"},
	{read, "SHOW SYSTEM TABLES"},
	{read, "SHOW ALERTS"},
	{read, "SHOW MODELS"},
	{read, "SHOW CREATE MODEL usual"},
	{read, "SELECT predict('usual', 1)"},
	{read, "SHOW SOURCES"},
	{read, "SHOW SINKS"},
	{read, "SHOW CREATE events"},
	{read, "SHOW CREATE total"},

	{write, "INSERT INTO events VALUES (2)"},
	{write, "INSERT INTO events SELECT id FROM zones"},
	{write, "INSERT INTO zones VALUES (1, 'zone @') ON CONFLICT DO UPDATE SET zone = excluded.zone"},
	{write, "SELECT 1; INSERT INTO events VALUES (3)"},
	{write, "ACKNOWLEDGE ALERT @"},
	{write, "RESOLVE ALERT @"},

	{admin, "SHOW CREATE ALERT faulty"},
	{admin, "SHOW CREATE SOURCE feed"},
	{admin, "SHOW CREATE SINK archive"},
	{admin, "SHOW CREATE faulty"},
	{admin, "SHOW CREATE feed"},
	{admin, "SHOW CREATE archive"},
	{admin, "UPDATE zones SET zone = 'south'"},
	{admin, "DELETE FROM zones"},
	{admin, "DELETE FROM events WHERE n = 2"},
	{admin, "REVERT COMMIT 1"},
	{admin, "REVERT COMMITS WHERE stream = 'events'"},
	{admin, "RETRY REJECTS FROM events"},
	{admin, "PURGE events"},
	{admin, "VERIFY"},
	{admin, "COMPACT"},
	{admin, "CANCEL QUERY IF EXISTS 0"},
	{admin, "CREATE STREAM s (n INTEGER)"},
	{admin, "CREATE TABLE t (n INTEGER PRIMARY KEY)"},
	{admin, "ALTER STREAM s ADD COLUMN m INTEGER"},
	{admin, "CREATE VIEW v AS FROM s"},
	{admin, "CREATE MATERIALIZED VIEW m AS SELECT count(*) AS n FROM s"},
	{admin, "CREATE ALERT a AS FROM s"},
	{admin, "CREATE MODEL k FROM s WITH (algorithm = 'kmeans', k = 2, features = 'n')"},
	{admin, "CREATE SOURCE i INTO s WITH (connector = 'file', path = '*.log', format = 'json')"},
	{admin, "CREATE SINK o FROM s WITH (connector = 'file', path = 'o', format = 'csv')"},
	{admin, "ALTER SOURCE i PAUSE"},
	{admin, "ALTER SINK o PAUSE"},
	{admin, "DROP SINK o"},
	{admin, "DROP SOURCE i"},
	{admin, "DROP ALERT a"},
	{admin, "DROP MODEL k"},
	{admin, "DROP MATERIALIZED VIEW m"},
	{admin, "DROP VIEW v"},
	{admin, "DROP TABLE t"},
	{admin, "DROP STREAM s"},
	{admin, "UNDROP STREAM s"},
	{admin, "CREATE TOKEN k WITH (role = 'read')"},
	{admin, "SHOW TOKENS"},
	{admin, "DROP TOKEN k"},
}

// commandRules are for what only the Postgres door understands. What wraps a statement needs that statement's role.
var commandRules = []rule{
	{read, "SET application_name = 'test'; SHOW application_name; RESET ALL; UNLISTEN *; DISCARD ALL"},
	{read, "BEGIN; SET TRANSACTION READ ONLY; SAVEPOINT a; COMMIT"},
	{read, "SELECT relname FROM pg_catalog.pg_class"},
	{read, "PREPARE p AS FROM total; EXECUTE p; DEALLOCATE p"},
	{read, "BEGIN; DECLARE c CURSOR FOR FROM total; FETCH c; CLOSE c"},
	{read, "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE total; FETCH c"},
	{read, "SUBSCRIBE total"},
	{read, "COPY events TO STDOUT"},
	{read, "COPY (SUBSCRIBE total) TO STDOUT"},
	{write, "COPY events FROM STDIN"},
	{write, "PREPARE p AS INSERT INTO events VALUES (4); EXECUTE p"},
	{write, "BEGIN READ WRITE; INSERT INTO events VALUES (5); COMMIT"},
	{admin, "PREPARE p AS DELETE FROM events WHERE n = 4; EXECUTE p"},
	{admin, "PREPARE p AS UPDATE zones SET zone = 'west'; EXECUTE p"},
	{admin, "COPY (SHOW TOKENS) TO STDOUT"},
	{admin, "COPY (SHOW CREATE archive) TO STDOUT"},
	{admin, "BEGIN; DECLARE c CURSOR FOR VERIFY; FETCH c"},
}

// routeRules have a request's line, and its body after " < ".
var routeRules = []rule{
	{anyone, "GET /"},
	{anyone, "GET /assets/" + missing},
	{anyone, "GET /" + missing},
	{anyone, "GET /healthz"},
	{anyone, "GET /readyz"},
	{anyone, "GET /openapi.json"},

	{read, "GET /v1/whoami"},
	{read, "GET /metrics"},
	{read, "POST /v1/sql < SELECT 1"},
	{read, "GET /v1/subscribe?sql=FROM+total"},
	{read, `POST /v1/subscribe < {"queries":["FROM total"]}`},
	{read, "GET /v1/tables/zones/1"},
	{read, "HEAD /v1/tables/zones/1"},
	{read, "GET /v1/export/total"},

	{write, `POST /v1/streams/events < {"n":2}`},
	{write, `POST /v1/streams/zones < {"id":2}`},
	{write, `POST /v1/streams/events?create=true < {"n":3}`},
	{write, `POST /v1/streams/fresh?create=true&dry_run=true < {"n":1}`},
	{write, `PUT /v1/tables/zones/3 < {"zone":"east"}`},
	{write, `PUT /v1/dashboards/board@ < {"panels":[]}`},
	{read, "GET /v1/dashboards"},
	{read, "GET /v1/dashboards/board1"},
	{write, "DELETE /v1/dashboards/board@"},
	{write, "POST /v1/topologies/flow?stream=events"},
	{write, "GET /v1/batches/" + missing},
	{write, "POST /v1/batches/" + missing},

	{admin, `POST /v1/streams/fresh?create=true < {"n":1}`},
	{admin, "DELETE /v1/tables/zones/1"},
	{admin, "POST /v1/backup"},
	{admin, "GET /v1/repair"},
	{admin, "POST /v1/repair"},
	{admin, "DELETE /v1/topologies/flow"},
	{admin, "GET /debug/pprof/"},
	{admin, "GET /debug/pprof/goroutine"},
}

// missing ends an address where a caller who is let in finds nothing.
const missing = "missing"

func byRoute(r *running, c caller, text string) error {
	line, body, _ := strings.Cut(text, " < ")
	err := r.request(c, line, body)
	if strings.HasSuffix(line, missing) && errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

func TestRoles(t *testing.T) {
	for kind, token := range map[string]string{"closed": adminToken, "open": ""} {
		t.Run(kind+"/routes", func(t *testing.T) { tryRules(t, token, byRoute, routeRules) })
		for name, through := range doors {
			rules := statementRules
			if name != "http" {
				rules = slices.Concat(commandRules, statementRules)
			}
			t.Run(kind+"/"+name, func(t *testing.T) { tryRules(t, token, through, rules) })
		}
	}
}

func tryRules(t *testing.T, token string, through door, rules []rule) {
	r := start(t, onLoopback(t, token))
	callers := []caller{{name: "nobody"}, {name: "reader", token: r.reader.token + "x"}, r.reader, r.writer, r.admin}
	if token == "" {
		callers = []caller{r.reader, r.writer, {name: "nobody", role: admin}}
	}
	for _, rule := range rules {
		var before string
		if rule.role > read {
			before = r.state()
		}
		allowed := 0
		for _, c := range callers {
			var want error
			switch {
			case c.role == anyone && rule.role > anyone:
				want = errUnauthorized
			case c.role < rule.role:
				want = errForbidden
			case allowed == 0 && rule.role > read:
				if after := r.state(); after != before {
					t.Errorf("%s was refused, yet changed\n%s\nto\n%s", rule.text, before, after)
				}
			}
			if err := through(r, c, strings.ReplaceAll(rule.text, "@", strconv.Itoa(allowed+1))); !errors.Is(err, want) {
				t.Errorf("%s, by %s with the role %s: got %v, want %v", rule.text, c.name, c.role, err, want)
			}
			if want == nil {
				allowed++
			}
		}
	}
}

// state spells what a refused request might have changed.
func (r *running) state() string {
	dashboards, err := r.open(r.admin, "GET /v1/dashboards", "")
	must(r.t, err)
	defer dashboards.Close()
	listed, err := io.ReadAll(dashboards)
	must(r.t, err)
	return string(listed) + r.rows("SHOW ALL") + r.rows("SHOW TOKENS") + r.rows(`SELECT (SELECT max(commit) FROM sys.commits),
		(SELECT count(*) FROM sys.incident_events WHERE author <> 'system'), (SELECT count(*) FROM sys.alerts),
		(SELECT list((name, state = 'paused') ORDER BY name) FROM (SELECT name, state FROM sys.sources UNION ALL SELECT name, state FROM sys.sinks))`)
}
