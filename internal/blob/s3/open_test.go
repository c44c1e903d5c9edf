package s3

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func useEndpoint(t *testing.T, url string) {
	t.Setenv("AWS_ENDPOINT_URL_S3", url)
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "key")
}

func TestErrorsQuoteNoPassword(t *testing.T) {
	useEndpoint(t, "http://127.0.0.1:1")
	for _, address := range []string{"s3://id:hunter2@bucket/x", "s3://id:hunter2/x@bucket", "postgres://u:hunter2@host/db", "postgres://host/db?password=hunter2"} {
		if _, err := Open(address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", address, err)
		}
	}
	if _, err := Open("s3://bucket/me@work"); err != nil {
		t.Error(err)
	}
}

func TestAStalledTransferIsTriedAgain(t *testing.T) {
	defer func(was time.Duration) { longestSilence = was }(longestSilence)
	longestSilence = 500 * time.Millisecond
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		_, _ = w.Write([]byte("some"))
		if w.(http.Flusher).Flush(); requests.Add(1) == 1 {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	useEndpoint(t, server.URL)
	bucket, err := Open("s3://bucket")
	if err != nil {
		t.Fatal(err)
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "copy"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	if err := bucket.Download(t.Context(), "large", out, 16<<20); err != nil || requests.Load() < 2 {
		t.Errorf("after %d requests: %v", requests.Load(), err)
	}
}
