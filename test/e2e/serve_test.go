package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRestartAndLock(t *testing.T) {
	dir := t.TempDir()
	init := writeFile(t, "init.sql", "CREATE STREAM IF NOT EXISTS starts (n INT); INSERT INTO starts VALUES (1);")
	first := start(t, "serve", "--data", dir, "--init", init, "--pg-listen", "")
	wantText(t, freshet(t, 1, "sql", "--data", dir, "-c", "SELECT 1"), "in use", "--server")
	wantText(t, freshet(t, 1, "serve", "--data", t.TempDir(), "--listen", strings.TrimPrefix(first.url, "http://")), "in use", "--listen")
	first.terminate()
	if first.awaitCleanExit(); strings.Contains(first.stderr.String(), "WARN") {
		t.Errorf("the server warned:\n%s", &first.stderr)
	}
	wantText(t, freshet(t, 1, "sql", "--server", first.url, "-c", "SELECT 1"), "no server answers", "freshet serve")
	wantText(t, freshet(t, 1, "load", "--server", first.url, "starts", init), "no server answers", "freshet serve")

	start(t, "serve", "--data", dir, "--init", init).wantRows("SELECT count(*) FROM starts", "2")
}

func TestTerminationFinishesAWrite(t *testing.T) {
	dir := t.TempDir()
	s := start(t, "serve", "--data", dir)
	s.query("CREATE STREAM events (n INT)")

	body, sender := io.Pipe()
	reading := make(chan struct{})
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(reading) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/v1/streams/events", body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Expect", "100-continue")
	answered := make(chan int, 1)
	go func() {
		defer close(answered)
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
			answered <- response.StatusCode
		}
	}()
	select {
	case <-reading:
	case status := <-answered:
		t.Fatalf("the write ended early, with status %d", status)
	}
	s.terminate()
	eventually(t, "the port closes", func() bool {
		conn, err := net.Dial("tcp", request.Host)
		return err != nil || conn.Close() != nil
	})
	if _, err := io.WriteString(sender, `{"n":7}`); err != nil {
		t.Fatal(err)
	}
	sender.Close()
	if status := <-answered; status != http.StatusOK {
		t.Errorf("the write got status %d", status)
	}
	s.awaitCleanExit()
	wantText(t, freshet(t, 0, "sql", "--data", dir, "--format", "json", "-c", "FROM events"), `{"n":7}`)
}

// loopbackCertificate borrows the standard library's, which is for 127.0.0.1.
func loopbackCertificate(t *testing.T) (certFile, keyFile string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certFile = writeFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	keyFile = writeFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return certFile, keyFile
}

func TestTokenOverTLS(t *testing.T) {
	certFile, keyFile := loopbackCertificate(t)
	s := serve(t, "--admin-token", "sesame", "--tls-cert", certFile, "--tls-key", keyFile)

	load := []string{"load", "events", writeFile(t, "a.json", `{"n":1}`), "--create", "--server", s.url}
	wantText(t, freshet(t, 1, load...), "not trusted", "--tls-ca")
	wantText(t, freshet(t, 1, append(load, "--tls-ca", certFile)...), "--token")
	wantText(t, freshet(t, 0, append(load, "--tls-ca", certFile, "--token", "sesame")...), "1 row")
}

func TestVerifyFindsDamage(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "db")
	wantText(t, freshet(t, 1, "verify", "--data", dir), "no such file")
	freshet(t, 0, "sql", "--data", dir, "-c", `CREATE STREAM events (n BIGINT); INSERT INTO events FROM range(1000);
		CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM events; COMPACT`)
	wantText(t, freshet(t, 0, "verify", "--data", dir), "events", "total", "Every check passed")
	wantText(t, freshet(t, 0, "verify", "--data", dir, "total"), "total", "Every check passed")
	wantText(t, freshet(t, 1, "verify", "--data", dir, "totl"), `did you mean "total"`)

	err := filepath.WalkDir(filepath.Join(dir, "segments"), func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		content[len(content)/4] ^= 1
		return errors.Join(os.Remove(path), os.WriteFile(path, content, 0o600))
	})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, freshet(t, 1, "verify", "--data", dir), ".parquet")
}
