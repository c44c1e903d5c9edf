package httpapi_test

import (
	"net/http"
	"strings"
	"testing"
)

const formData = "Content-Type: multipart/form-data; boundary=cut"

// form takes the names and contents of fields in turn.
func form(fields ...string) (body string) {
	for i := 0; i < len(fields); i += 2 {
		body += "--cut\r\nContent-Disposition: form-data; name=\"" + fields[i] + "\"\r\n\r\n" + fields[i+1] + "\r\n"
	}
	return body + "--cut--\r\n"
}

func TestABatchIsStoredWholeOrNotAtAll(t *testing.T) {
	d := openDescription(t)
	const topology, batch = "/v1/topologies/{name}", "/v1/batches/{position}"
	call := func(status int, path, method, address, body string) reply {
		t.Helper()
		got := d.do(method, address, strings.NewReader(body), authorized, formData).wantStatus(status)
		d.checkAnswer(d.paths.at(path, strings.ToLower(method)), got)
		return got
	}
	at := func(got reply) string { return "/v1/batches/" + got.header.Get("Freshet-Position") }
	d.post("/v1/sql", "CREATE STREAM out (n INT); INSERT INTO events (n) VALUES (1), (2)", authorized).wantStatus(200)
	call(400, topology, http.MethodPost, "/v1/topologies/t?stream=events&parts=many", "")
	call(404, topology, http.MethodPost, "/v1/topologies/t?stream=event", "")
	start := at(call(200, topology, http.MethodPost, "/v1/topologies/t?stream=events", ""))
	call(400, batch, http.MethodGet, start+"?limit=0", "")
	call(404, batch, http.MethodGet, start[:len(start)-5], "")
	call(400, batch, http.MethodPost, start, form("state", ""))
	end := at(call(200, batch, http.MethodGet, start+"?limit=1", ""))

	whole := form("rows/out", `{"n":7} {"n":"many"}`, "state", `{"key":"k","value":[1]}`)
	for cut := range len(whole) - len("\r\n--cut--\r\n") {
		call(400, batch, http.MethodPost, end, whole[:cut])
	}
	for body, status := range map[string]int{
		form("rows/out", `{"n":7}`, "rows/OUT", `{"n":7}`):  400,
		form("rows/out", `{"n":7}`, "state", `{"value":1}`): 400,
		form("rows/out", `{"n":7}`, "states", ""):           400,
		form("state", "", "rows/out", `{"n":7}`):            400,
		form("rows/out", `{"n":7}`):                         400,
		form("rows/out", `{"n":7}`, "rows/nowhere", ""):     404,
		form("rows/out", strings.Repeat(" ", 2000)):         413,
	} {
		call(status, batch, http.MethodPost, end, body)
	}
	if got := call(200, batch, http.MethodPost, end, whole).body; !strings.HasPrefix(got, `{"commit":2,"rows":1,"duplicates":0,"rejected":1,`) {
		t.Errorf("got the receipt %s", got)
	}
	call(409, batch, http.MethodPost, end, whole)
	if got := call(200, topology, http.MethodPost, "/v1/topologies/t?stream=events", "").body; got != `{"key":"k","value":[1]}`+"\n" {
		t.Errorf("got the state %s", got)
	}
	call(200, topology, http.MethodDelete, "/v1/topologies/t", "")
	call(404, topology, http.MethodDelete, "/v1/topologies/t", "")
	call(404, batch, http.MethodGet, end, "")
}
