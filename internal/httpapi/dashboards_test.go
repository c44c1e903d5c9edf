package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshetdb/freshet/internal/httpapi"
)

const onePanel = `{"title":"One","kind":"number","sql":"SELECT 1"}`

func (d door) putDashboard(name, body string) reply {
	d.Helper()
	return d.do(http.MethodPut, "/v1/dashboards/"+name, strings.NewReader(body))
}

func versionOf(t *testing.T, r reply) string {
	t.Helper()
	var stored struct{ Version string }
	if err := json.Unmarshal([]byte(r.wantStatus(200).body), &stored); err != nil {
		t.Fatal(err)
	}
	return stored.Version
}

func TestOnlyOneChangeOfADashboardsVersionWins(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	first := versionOf(t, d.putDashboard("sales", `{}`))
	d.putDashboard("sales", `{}`).wantError(409, "already_exists")
	var winners atomic.Int64
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			if d.putDashboard("sales", `{"version":"`+first+`","panels":[`+onePanel+`]}`).status == 200 {
				winners.Add(1)
			}
		})
	}
	if writers.Wait(); winners.Load() != 1 {
		t.Errorf("%d writers replaced one version", winners.Load())
	}
	d.do(http.MethodDelete, "/v1/dashboards/sales?version="+first, nil).wantError(409, "conflict")
	d.do(http.MethodDelete, "/v1/dashboards/sales", nil).wantStatus(200).wantText(onePanel)
	d.putDashboard("sales", `{"version":"`+first+`"}`).wantError(404, "not_found")
	d.putDashboard("sales", `{}`).wantStatus(200)
	d.putDashboard("sales", `{"version":"`+first+`"}`).wantError(409, "conflict")
}

func TestRenamingADashboardOverwritesNoOther(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	version := versionOf(t, d.putDashboard("a", `{}`))
	d.putDashboard("b", `{}`).wantStatus(200)
	d.putDashboard("a", `{"name":"b","version":"`+version+`"}`).wantError(409, "already_exists")
	d.putDashboard("a", `{"name":"c"}`).wantError(400, "invalid")
	d.putDashboard("a", `{"name":"año 1?","version":"`+version+`","panels":[`+onePanel+`]}`).wantStatus(200)
	d.get("/v1/dashboards/a").wantError(404, "not_found")
	d.get("/v1/dashboards/a%C3%B1o%201%3F").wantStatus(200).wantText(onePanel)
}

func TestDashboardsAreBounded(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	for _, name := range []string{"a%2Fb", "%00", "%FF", "%20a", "...", strings.Repeat("n", 101)} {
		d.putDashboard(name, `{}`).wantError(400, "invalid")
	}
	for _, body := range []string{``, `[]`, `{"panel":[]}`, `{"panels":[{"kind":"pie","sql":"SELECT 1"}]}`, `{"panels":[{"kind":"bar"}]}`,
		`{"panels":[{"kind":"bar","sql":"SELECT 1","width":5}]}`} {
		d.putDashboard("a", body).wantError(400, "invalid")
	}
	d.putDashboard("a", `{"panels":[`+strings.Repeat(onePanel+",", 48)+onePanel+`]}`).wantError(413, "too_large")
	d.putDashboard("a", `{"panels":[{"kind":"bar","sql":"`+strings.Repeat("x", 256<<10)+`"}]}`).wantError(413, "too_large")
	d.get("/v1/dashboards").wantText(`{"dashboards":[]}`)

	var last string
	for i := range 200 {
		last = versionOf(t, d.putDashboard(fmt.Sprint(i), `{}`))
	}
	d.putDashboard("more", `{}`).wantError(413, "too_large")
	d.putDashboard("199", `{"name":"renamed","version":"`+last+`"}`).wantStatus(200)
}
