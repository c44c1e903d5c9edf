//go:build full

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/freshetdb/freshet/test/program"
)

var postgresAnnouncement = regexp.MustCompile(`postgres://(\S+)/`)

// serveShop starts a server that holds testdata/tools/schema.sql, and returns the address of its Postgres door.
func serveShop(t *testing.T, args ...string) (s *server, address string) {
	s = serve(t, append(args, "--pg-listen", "127.0.0.1:0", "--init", "testdata/tools/schema.sql")...)
	return s, postgresAnnouncement.FindStringSubmatch(s.readUntil("postgres://"))[1]
}

func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	found, err := program.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return found.Command(ctx, args...)
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// wantTranscript compares all that a command prints with a file of testdata/tools.
func wantTranscript(t *testing.T, c *exec.Cmd, name string) {
	t.Helper()
	output, err := c.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	want, err := os.ReadFile(filepath.Join("testdata/tools", name))
	if err != nil {
		t.Fatal(err)
	}
	if difference := diff.Diff(name, want, "printed", trailingSpace.ReplaceAll(output, nil)); difference != nil {
		t.Errorf("%s", difference)
	}
}

func psqlAt(t *testing.T, address string, commands ...string) *exec.Cmd {
	args := []string{"--no-psqlrc", "--set", "ON_ERROR_STOP=1", "postgres://ann@" + address + "/shop"}
	for _, each := range commands {
		args = append(args, "--command", each)
	}
	return tool(t, "psql", args...)
}

func printed(t *testing.T, c *exec.Cmd) string {
	t.Helper()
	output, err := program.Output(c)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// Titles and padding differ between releases of psql, so they are left out.
var psqlPadding = regexp.MustCompile(` +`)

func TestPsqlDescribes(t *testing.T) {
	_, address := serveShop(t)
	const stock, sales = "public | Stock | table | ann", "public | sales | table | ann"
	const scarce, totals = "public | scarce | view | ann", "public | totals | materialized view | ann"
	for meta, want := range map[string][]string{
		`\d`:           {stock, sales, scarce, totals, "(4 rows)"},
		`\dt`:          {stock, sales, "(2 rows)"},
		`\dt sa*`:      {sales, "(1 row)"},
		`\dt sys.com*`: {"sys | commits | table | ann", "(1 row)"},
		`\dv`:          {scarce, "(1 row)"},
		`\dm`:          {totals, "(1 row)"},
		`\di`:          {"public | Stock_pkey | index | ann | Stock", "(1 row)"},
		`\d+`:          {stock + " | permanent | freshet |", " bytes |", "(4 rows)"},
		`\d sales`: {
			`Table "public.sales"`, "ts | timestamp with time zone | | not null |\n item | text | | |\n price | numeric(12,2) | | |\n tags | text[] | | |\n\n",
		},
		`\d public."Stock"`: {"order | integer | | not null |", `"Stock_pkey" PRIMARY KEY, btree ("order", item)`},
		`\d "Stock_pkey"`:   {`order | integer | yes | "order"`, `primary key, btree, for table "public.Stock"`},
		`\d+ totals`:        {`Materialized view "public.totals"`, "total | numeric(38,2)", "SELECT item, sum(price) AS total FROM sales GROUP BY item"},
		`\d sys.commits`:    {"committed_at | timestamp with time zone"},
		`\sv scarce`:        {"CREATE OR REPLACE VIEW public.scarce AS\nSELECT item FROM \"Stock\" WHERE n < 5"},
		`\l+`:               {"shop | ann | UTF8", "(1 row)"},
		`\dn`:               {"public | ann\n sys | ann\n(2 rows)"},
		`\du`:               {"ann | Superuser"},
		`\dp sales`:         {"public | sales | table"},
		`\df`:               {"(0 rows)"},
		`\df+`:              {"(0 rows)"},
		`\dconfig+ timez*`:  {"| UTC |", "(1 row)"},
		`\dT`:               {"(0 rows)"},
		`\dx`:               {"(0 rows)"},
	} {
		t.Run(meta, func(t *testing.T) {
			output := trailingSpace.ReplaceAllString(printed(t, psqlAt(t, address, meta)), "")
			wantText(t, psqlPadding.ReplaceAllString(output, " "), want...)
		})
	}
}

func TestPsqlCopies(t *testing.T) {
	s, address := serveShop(t)
	const rows = "ts,item,price,tags\n2025-01-01 00:00:00+00,\"a \"\"b\"\", c\",1.50,\"{x,\"\"y z\"\"}\"\n2025-01-02 00:00:00+00,,2.00,\n"
	in, out, text := writeFile(t, "in.csv", rows), writeFile(t, "out.csv", ""), writeFile(t, "out.txt", "")
	wantText(t, printed(t, psqlAt(t, address,
		`\copy public.sales FROM '`+in+`' CSV HEADER`,
		`\copy (SELECT * FROM sales WHERE ts >= '2025-01-01' ORDER BY ts) TO '`+out+`' WITH (FORMAT csv, HEADER)`,
		`\copy sales TO '`+text+`'`,
		`\copy sales FROM '`+text+`'`,
	)), "COPY 2\nCOPY 2\nCOPY 5\nCOPY 5\n")
	if got, err := os.ReadFile(out); err != nil || string(got) != rows {
		t.Errorf("copied out %q, %v; want %q", got, err, rows)
	}
	s.wantRows("SELECT count(*), count(DISTINCT (ts, item, price, tags)), (SELECT sum(total) FROM totals) FROM sales", "10,5,26.50")
}

func TestCatalogShowsTheCallersRole(t *testing.T) {
	const secret = "a token that is long enough"
	_, address := serveShop(t, "--admin-token", secret)
	ask := func(token, sql string) string {
		c := psqlAt(t, address, `\t`, `\a`, sql)
		c.Args, c.Env = append(c.Args, "--quiet"), append(c.Env, "PGPASSWORD="+token)
		return strings.TrimSpace(printed(t, c))
	}
	for role, want := range map[string]string{"read": "t|f|f|f", "write": "t|t|f|f", "admin": "t|t|t|t"} {
		token := ask(secret, "CREATE TOKEN may_"+role+" WITH (role = '"+role+"')")
		got := ask(token, `SELECT has_table_privilege('sales', 'select'), has_table_privilege(user, 'sales', 'INSERT'),
			has_table_privilege('sales', 'DELETE'), rolsuper FROM pg_roles`)
		if got != want {
			t.Errorf("%s may %s, want %s", role, got, want)
		}
	}
}

func TestJDBC(t *testing.T) {
	_, address := serveShop(t)
	driver, err := program.FindFile("usr/share/java/postgresql.jar")
	if err != nil {
		t.Fatal(err)
	}
	wantTranscript(t, tool(t, "java", "-cp", driver, "testdata/tools/Jdbc.java", "jdbc:postgresql://"+address+"/shop?user=ann"), "jdbc.txt")
}
