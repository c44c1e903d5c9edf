package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/server"
)

// Both doors are given a port that the test holds, so any attempt to bind would give another error.
func TestAnOpenServerRefusesOtherAddressesBeforeItBinds(t *testing.T) {
	held, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer held.Close()
	loopback := held.Addr().String()
	port := strings.TrimPrefix(loopback, "127.0.0.1")
	for _, wide := range []string{port, "0.0.0.0" + port, "[::]" + port} {
		for flag, addresses := range map[string][2]string{"--listen": {wide, loopback}, "--pg-listen": {loopback, wide}} {
			config := onLoopback(t, "")
			config.Listen, config.PGListen, config.PGOptional = addresses[0], addresses[1], true
			s, err := server.Start(t.Context(), config)
			if err == nil {
				t.Fatalf("%s %s was accepted (%v)", flag, wide, s.Close())
			}
			if e := fault.From(err); e.Code != fault.Forbidden || !strings.Contains(e.Hint, "--admin-token") || !strings.Contains(e.Hint, flag) {
				t.Errorf("%s %s: got %+v", flag, wide, *e)
			}
			if made, err := os.ReadDir(config.Dir); err != nil || len(made) > 0 {
				t.Errorf("%s %s made %v (%v)", flag, wide, made, err)
			}
		}
	}
}

func TestATakenPostgresAddressIsAnErrorOnlyIfAskedFor(t *testing.T) {
	held, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer held.Close()
	var log strings.Builder
	config := onLoopback(t, "")
	config.PGListen, config.Logger = held.Addr().String(), slog.New(slog.NewTextHandler(&log, nil))
	if _, err := server.Start(t.Context(), config); !fault.Is(err, fault.Unavailable) || !strings.Contains(fault.From(err).Hint, "--pg-listen") {
		t.Errorf("got %v", err)
	}

	config.PGOptional = true
	s, err := server.Start(t.Context(), config)
	must(t, err)
	must(t, s.Close())
	if s.PostgresURL() != "" || !strings.Contains(log.String(), "WARN") || !strings.Contains(log.String(), "--pg-listen") {
		t.Errorf("the server has the door %q, and logged %q", s.PostgresURL(), &log)
	}
}

func TestOneCertificateServesBothPorts(t *testing.T) {
	// The standard library has a certificate for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	config := onLoopback(t, adminToken)
	config.TLSCert, config.TLSKey = writePEM(t, "CERTIFICATE", donor.Certificate().Raw), writePEM(t, "PRIVATE KEY", key)
	r := reopen(t, config)

	trusted := x509.NewCertPool()
	trusted.AddCert(donor.Certificate())
	for url, works := range map[string]bool{r.URL(): true, strings.Replace(r.URL(), "https:", "http:", 1): false} {
		db, err := client.New(client.Config{URL: url, Token: adminToken, TLS: &tls.Config{RootCAs: trusted}})
		must(t, err)
		if _, err := db.Query(r.ctx, "SELECT 1"); (err == nil) != works {
			t.Errorf("%s: got %v", url, err)
		}
		db.Close()
	}

	owner := caller{name: "anybody", token: adminToken}
	conn, err := r.connect(owner, "sslmode=verify-full&sslrootcert="+config.TLSCert)
	must(t, err)
	defer conn.Close(r.ctx)
	must(t, conn.Exec(r.ctx, "SELECT 1").Close())
	if _, err := r.connect(owner, "sslmode=disable"); err == nil || !strings.Contains(err.Error(), "only connections with TLS") {
		t.Errorf("a Postgres connection in the clear got %v", err)
	}
}

func writePEM(t *testing.T, kind string, content []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
	return path
}
