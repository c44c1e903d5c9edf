package httpapi_test

import (
	"bufio"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/httpapi"
)

func TestQueriesShareAConnectionAndFailAlone(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	d.post("/v1/subscribe", `{"queries":[`+strings.Repeat(`"SELECT 1",`, 100)+`"SELECT 1"]}`).wantError(413, "too_large")
	queries := `{"queries":["SELECT count(*) AS c FROM events","DROP STREAM events","SELECT n FROM events"]}`
	response, err := d.Client().Post(d.URL+"/v1/subscribe", "application/json", strings.NewReader(queries))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	want := func(parts map[string]string) {
		t.Helper()
		for query := ""; len(parts) > 0; {
			if !lines.Scan() {
				t.Fatalf("the stream ended before %v", parts)
			}
			if number, found := strings.CutPrefix(lines.Text(), "query: "); found {
				query = number
			} else if strings.HasPrefix(lines.Text(), "data: ") {
				if parts[query] == "" || !strings.Contains(lines.Text(), parts[query]) {
					t.Fatalf("query %s sent %s, want %v", query, lines.Text(), parts)
				}
				delete(parts, query)
			}
		}
	}
	want(map[string]string{"0": `"rows":[[0]]`, "1": "one SELECT", "2": `"rows":[]`})
	d.post("/v1/streams/events", `{"n":7}`).wantStatus(200)
	want(map[string]string{"0": `"added":[[1]],"removed":[[0]]`, "2": `"added":[[7]]`})
}
