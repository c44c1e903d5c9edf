package httpapi_test

import (
	"bufio"
	"encoding/json"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/freshetdb/freshet/internal/httpapi"
)

const (
	describedToken = "described"
	authorized     = "Authorization: Bearer " + describedToken
)

// node is an object of the OpenAPI document, with the JSON pointer to it.
type node struct {
	root, fields map[string]any
	pointer      string
}

// at descends, and follows references. Where nothing is, the node has no fields.
func (n node) at(names ...string) node {
	for _, name := range names {
		n.fields, _ = n.fields[name].(map[string]any)
		n.pointer += "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~1"))
		if target, ok := n.fields["$ref"].(string); ok {
			n = node{n.root, n.root, ""}.at(strings.Split(target, "/")[1:]...)
		}
	}
	return n
}

// description is a server, and the document that it serves.
type description struct {
	door
	paths   node
	schemas *jsonschema.Compiler
}

func openDescription(t *testing.T) description {
	d := openLockedDoor(t, httpapi.Config{MaxBodyBytes: 1000, Console: bundle}, describedToken)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(d.get("/openapi.json").wantStatus(200).body))
	if err != nil {
		t.Fatal(err)
	}
	forbidUnlistedFields(document)
	schemas := jsonschema.NewCompiler()
	if err := schemas.AddResource("urn:openapi", document); err != nil {
		t.Fatal(err)
	}
	root := document.(map[string]any)
	return description{d, node{root, root, ""}.at("paths"), schemas}
}

// The document leaves room for later fields, but must list all of today's.
func forbidUnlistedFields(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			forbidUnlistedFields(element)
		}
	case map[string]any:
		if value["properties"] != nil {
			value["additionalProperties"] = false
		}
		forbidUnlistedFields(slices.Collect(maps.Values(value)))
	}
}

func (d description) wantFit(schema node, text string) {
	d.Helper()
	compiled, err := d.schemas.Compile("urn:openapi#" + schema.pointer)
	if err != nil {
		d.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = compiled.Validate(value)
	}
	if err != nil {
		d.Errorf("%s does not fit: %v", text, err)
	}
}

// routedPaths reads the table of routes, since a ServeMux cannot list them. It leaves out the catch-all and Go's profiles.
func routedPaths(t *testing.T) (paths []string) {
	source, err := os.ReadFile("api.go")
	if err != nil {
		t.Fatal(err)
	}
	spelled := strings.NewReplacer("rowPattern", "/v1/tables/{name}/{key}", "{$}", "", "...}", "}", `"`, "")
	for _, match := range regexp.MustCompile(`\bpattern: ([^,]+),`).FindAllStringSubmatch(string(source), -1) {
		if match[1] != `"/"` && match[1] != `"/debug/pprof/"` {
			paths = append(paths, spelled.Replace(match[1]))
		}
	}
	return paths
}

func wantSame(t *testing.T, what string, described, real []string) {
	t.Helper()
	slices.Sort(described)
	if slices.Sort(real); !slices.Equal(described, real) {
		t.Errorf("%s are described as %v, but are %v", what, described, real)
	}
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	d := openDescription(t)
	wantSame(t, "the paths", slices.Collect(maps.Keys(d.paths.fields)), routedPaths(t))
	for path := range d.paths.fields {
		address := strings.NewReplacer("{", "", "}", "").Replace(path)
		refusal := d.do(http.MethodTrace, address, nil).wantStatus(405)
		d.wantFit(node{d.paths.root, d.paths.root, ""}.at("components", "schemas", "Failure"), refusal.body)
		var methods []string
		for name := range d.paths.at(path).fields {
			if name != "parameters" {
				methods = append(methods, strings.ToUpper(name))
				d.checkOperation(strings.ToUpper(name), address, d.paths.at(path, name))
			}
		}
		wantSame(t, "the methods of "+path, methods, strings.Split(strings.Replace(refusal.header.Get("Allow"), ", HEAD", "", 1), ", "))
	}
}

// checkOperation compares the need for a token, and the parameters with those that the server lists in a hint.
func (d description) checkOperation(method, address string, operation node) {
	if open := operation.fields["security"] != nil; open == (d.do(method, address, nil).status == 401) {
		d.Errorf("%s %s is described with open = %t", method, address, open)
	}
	var described, real []string
	parameters, _ := operation.fields["parameters"].([]any)
	for _, parameter := range parameters {
		if fields := parameter.(map[string]any); fields["in"] == "query" {
			described = append(described, fields["name"].(string))
		}
	}
	answer := d.do(method, address+"?qqqqqqqq=1", nil, authorized).body
	if listed := regexp.MustCompile(`"hint":"the parameters are ([^"]*)`).FindStringSubmatch(answer); listed != nil {
		real = strings.Split(listed[1], ", ")
	}
	wantSame(d.T, "the parameters of "+method+" "+address, described, real)
}

func TestAnswersFitOpenAPI(t *testing.T) {
	d := openDescription(t)
	const stream, row, sql = "/v1/streams/{name}", "/v1/tables/{name}/{key}", "/v1/sql"
	const board = "/v1/dashboards/{name}"
	succeeded := map[string]bool{ // in tests of their own
		"GET /v1/subscribe": true, "POST /v1/topologies/{name}": true, "DELETE /v1/topologies/{name}": true,
		"GET /v1/batches/{position}": true, "POST /v1/batches/{position}": true,
	}
	for _, c := range []struct {
		status                   int
		path, line, body, header string
	}{
		{200, sql, "POST /v1/sql", "CREATE TABLE zones (id INT PRIMARY KEY, zone TEXT)", ""},
		{200, sql, "POST /v1/sql", `{"sql":"SELECT $1, NULL, [1.5], {a: 1}","params":[1]}`, "Content-Type: application/json"},
		{200, sql, "POST /v1/sql", "SELECT 1", "Accept: text/csv"},
		{200, sql, "POST /v1/sql", "SELECT 1", "Accept: application/x-ndjson"},
		{400, sql, "POST /v1/sql", "SELECT )", ""},
		{401, sql, "POST /v1/sql", "SELECT 1", "Authorization: Bearer wrong"},
		{403, sql, "POST /v1/sql", "SELECT 1", "Sec-Fetch-Site: cross-site"},
		{404, sql, "POST /v1/sql", "FROM event", ""},
		{409, sql, "POST /v1/sql", "CREATE STREAM events (n INT)", ""},
		{200, stream, "POST /v1/streams/events", `{"n":1} {"n":"many"} {`, "Idempotency-Key: k"},
		{409, stream, "POST /v1/streams/events", `{"n":2}`, "Idempotency-Key: k"},
		{200, stream, "POST /v1/streams/new?create=true&dry_run=true&sample=1", `{"n":1}`, ""},
		{200, stream, "POST /v1/streams/events?load=once", `{"n":3}`, ""},
		{200, stream, "POST /v1/streams/events?load=once", `{"n":3}`, ""},
		{400, stream, "POST /v1/streams/events", `{"n":"many"}`, ""},
		{400, stream, "POST /v1/streams/events?on_error=abort", `{"n":1} {"n":"many"}`, ""},
		{400, stream, "POST /v1/streams/events?create=perhaps", "", ""},
		{404, stream, "POST /v1/streams/nowhere", `{"n":1}`, ""},
		{413, stream, "POST /v1/streams/events", strings.Repeat(" ", 2000), ""},
		{415, stream, "POST /v1/streams/events", "", "Content-Type: image/png"},
		{200, row, "PUT /v1/tables/zones/1", `{"zone":"north"}`, ""},
		{400, row, "PUT /v1/tables/zones/1", `{"id":2}`, ""},
		{200, row, "GET /v1/tables/zones/1", "", ""},
		{200, row, "DELETE /v1/tables/zones/1", "", ""},
		{404, row, "DELETE /v1/tables/zones/1", "", ""},
		{404, row, "GET /v1/tables/zones/1", "", ""},
		{400, "/v1/subscribe", "GET /v1/subscribe", "", ""},
		{404, "/v1/subscribe", "GET /v1/subscribe?sql=FROM+event", "", ""},
		{200, "/v1/export/{name}", "GET /v1/export/zones?all_columns=true&hugeint=text", "", ""},
		{404, "/v1/export/{name}", "GET /v1/export/zone", "", ""},
		{200, "/v1/backup", "POST /v1/backup", "", ""},
		{409, "/v1/backup", "POST /v1/backup", `{"database":"another"}`, ""},
		{400, "/v1/backup", "POST /v1/backup", `{"files":[]}`, ""},
		{200, "/v1/repair", "GET /v1/repair", "", ""},
		{200, "/v1/repair", "POST /v1/repair", "", ""},
		{400, "/v1/repair", "POST /v1/repair", "no archive", ""},
		{200, "/v1/whoami", "GET /v1/whoami", "", ""},
		{200, "/v1/subscribe", "POST /v1/subscribe", `{"queries":["FROM event"]}`, ""},
		{400, "/v1/subscribe", "POST /v1/subscribe", `{"queries":[]}`, ""},
		{200, board, "PUT /v1/dashboards/sales", `{"panels":[{"title":"One","kind":"number","sql":"SELECT 1","width":2}]}`, ""},
		{409, board, "PUT /v1/dashboards/sales", `{}`, ""},
		{200, board, "GET /v1/dashboards/sales", "", ""},
		{200, "/v1/dashboards", "GET /v1/dashboards", "", ""},
		{200, board, "DELETE /v1/dashboards/sales", "", ""},
		{404, board, "GET /v1/dashboards/sales", "", ""},
		{200, "/", "GET /", "", "Accept: text/html"},
		{200, "/assets/{file}", "GET /assets/a.css", "", ""},
		{200, "/healthz", "GET /healthz", "", ""},
		{200, "/readyz", "GET /readyz", "", ""},
		{200, "/metrics", "GET /metrics", "", ""},
		{200, "/openapi.json", "GET /openapi.json", "", ""},
		{200, "/", "GET /", "", ""},
	} {
		method, address, _ := strings.Cut(c.line, " ")
		headers := slices.DeleteFunc([]string{authorized, c.header}, func(header string) bool { return header == "" })
		got := d.do(method, address, strings.NewReader(c.body), headers...).wantStatus(c.status)
		d.checkAnswer(d.paths.at(c.path, strings.ToLower(method)), got)
		succeeded[method+" "+c.path] = succeeded[method+" "+c.path] || c.status == 200
	}
	for path := range d.paths.fields {
		for name := range d.paths.at(path).fields {
			if name != "parameters" && !succeeded[strings.ToUpper(name)+" "+path] {
				t.Errorf("no case succeeds at %s %s", name, path)
			}
		}
	}
	if err := d.engine.Close(); err != nil {
		t.Fatal(err)
	}
	d.checkAnswer(d.paths.at("/readyz", "get"), d.get("/readyz").wantStatus(503))
}

func (d description) checkAnswer(operation node, got reply) {
	d.Helper()
	response := operation.at("responses", strconv.Itoa(got.status))
	media, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	content := response.at("content", media)
	if content.fields == nil {
		d.Fatalf("%s: the answer %d in %s is not described", got.request, got.status, media)
	}
	for name := range response.at("headers").fields {
		schema, value := response.at("headers", name, "schema"), got.header.Get(name)
		if schema.fields["type"] == "string" && value != "" {
			value = strconv.Quote(value)
		}
		d.wantFit(schema, value)
	}
	if media != "application/json" {
		text, _ := json.Marshal(got.body)
		got.body = string(text)
	}
	d.wantFit(content.at("schema"), got.body)
}

func TestEventsFitOpenAPI(t *testing.T) {
	d := openDescription(t)
	request, _ := http.NewRequest(http.MethodGet, d.URL+"/v1/subscribe?sql=FROM+events", nil)
	request.Header.Set("Authorization", "Bearer "+describedToken)
	response, err := d.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	events, lines := d.paths.at("/v1/subscribe", "get", "responses", "200", "content", media, "x-events"), bufio.NewScanner(response.Body)
	wantEvent := func(name string) {
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "event: ") {
			continue
		}
		if lines.Text() != "event: "+name || !lines.Scan() {
			t.Fatalf("got %q, want the event %s", lines.Text(), name)
		}
		d.wantFit(events.at(name), strings.TrimPrefix(lines.Text(), "data: "))
	}
	wantEvent("snapshot")
	d.post("/v1/streams/events", `{"n":1}`, authorized).wantStatus(200)
	wantEvent("change")
	d.post("/v1/sql", "DROP STREAM events", authorized).wantStatus(200)
	wantEvent("error")
}
