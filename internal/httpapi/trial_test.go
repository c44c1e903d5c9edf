package httpapi_test

import (
	"net/url"
	"testing"

	"github.com/freshetdb/freshet/internal/httpapi"
)

func TestColumnsCanBeTriedBeforeTheyAreCreated(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	const body = `{"Price":1.5,"tags":["a"],"day":"2026-03-04","x":1} {"Price":1.234} {"Price":2} {"Price":3}`
	path := "/v1/streams/sales?create=true&columns=" + url.QueryEscape("cost DECIMAL(9,2) WITH (field = 'Price'), tags TEXT[], day DATE")

	d.post(path+"&dry_run=true&sample=2", body).wantStatus(200).
		wantText(`"rows":3`, `"rejected":1`, `{"name":"cost","type":"DECIMAL(9,2)"}`, `"rows":[[1.50,["a"],"2026-03-04",{"x":1}],[2.00,null,null,null]]`)
	d.post("/v1/sql", "FROM sales").wantStatus(404)
	d.post(path, body).wantStatus(200)
	d.wantRows("SELECT sum(cost) FROM sales", "6.50\n")
}

func TestBadTrialsCreateNothing(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	for _, query := range []string{"columns=n+INT", "create=true&sample=1", "create=true&dry_run=true&sample=101", "dry_run=true&sample=x"} {
		d.post("/v1/streams/new?"+query, `{"n":1}`).wantError(400, "invalid")
	}
	for _, columns := range []string{"n", "n INT, n INT", "n INT PRIMARY KEY", "n INT) WITH (retention = '1 day'", "n INT); DROP STREAM events; --"} {
		d.post("/v1/streams/new?create=true&columns="+url.QueryEscape(columns), `{"n":1}`).wantStatus(400)
	}
	d.wantRows("SHOW STREAMS", "events\n")
}
