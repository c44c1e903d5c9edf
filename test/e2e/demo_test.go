package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	s := start(t, "demo")
	tour := s.readUntil(s.url + "/#/dashboards/Shop")
	var dashboard struct{ Panels []struct{ SQL string } }
	if err := json.Unmarshal([]byte(shell(t, s, temp, "curl -sf "+s.url+"/v1/dashboards/Shop")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has %d panels (%v)", len(dashboard.Panels), err)
	}
	for _, panel := range dashboard.Panels {
		if s.query(panel.SQL) == "" {
			t.Errorf("%s has no rows", panel.SQL)
		}
	}
	const damage = "SELECT count(*) FROM per_minute WHERE largest > 1000"
	s.wantRows(damage, "3")
	const incidents = "SELECT state, count(*) FROM sys.incidents GROUP BY ALL"
	eventually(t, "the alert fires", func() bool { return s.query(incidents) == "firing,3" })

	s.wantRows("SELECT count(*) FROM sys.rejects", "4")
	s.wantRows("SELECT max(committed_at) < now() - INTERVAL '5 minutes' FROM sys.commits WHERE tag = 'deploy-17'", "true")
	eventually(t, "the source and the sink move rows", func() bool {
		return s.query("SELECT state FROM sys.sources WHERE rows > 0 UNION ALL SELECT state FROM sys.sinks WHERE rows > 0") == "running\nrunning"
	})

	var seen string
	for line := range strings.Lines(tour) {
		if strings.Contains(line, " sql --server "+s.url) {
			seen += shell(t, s, temp, line)
		}
	}
	wantText(t, seen, "deploy-17", "coffee")
	s.wantRows(damage, "0")
	eventually(t, "the alert resolves", func() bool { return s.query(incidents) == "resolved,3" })
	orders := s.query("SELECT count(*) FROM orders")
	eventually(t, "more orders come", func() bool { return s.query("SELECT count(*) FROM orders") != orders })
	freshet(t, 0, "verify", "--server", s.url)

	s.terminate()
	s.awaitCleanExit()
	if left, err := filepath.Glob(filepath.Join(temp, "*")); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

func TestDemoKeepsItsDirectory(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		s := start(t, "demo", "--data", dir)
		s.readUntil("Ctrl-C")
		s.wantRows("SELECT count(*) FROM sys.commits WHERE tag = 'deploy-17'", "18")
		visits := s.query("SELECT count(*) FROM visits")
		eventually(t, "the source reads its new log", func() bool { return s.query("SELECT count(*) FROM visits") != visits })
		s.terminate()
		s.awaitCleanExit()
	}
	if _, err := os.Stat(dir); err != nil {
		t.Error(err)
	}
}
