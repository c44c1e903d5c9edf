package objects

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
)

var (
	once      sync.Once
	shared    *Server
	sharedErr error
)

// Shared returns the server that a package's tests share, and points this process's AWS_* variables at it.
// Their TestMain must call Close.
func Shared(t *testing.T) *Server {
	t.Helper()
	once.Do(func() {
		if shared, sharedErr = Start(context.Background()); sharedErr != nil {
			return
		}
		for _, setting := range Environment(shared.Address) {
			name, value, _ := strings.Cut(setting, "=")
			if err := os.Setenv(name, value); err != nil {
				sharedErr = err
			}
		}
	})
	if sharedErr != nil {
		t.Fatal(sharedErr)
	}
	return shared
}

// Close ends the shared server, if it was started.
func Close() {
	if shared != nil {
		shared.Close()
	}
}
