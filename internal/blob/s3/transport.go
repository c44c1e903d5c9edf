package s3

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

// longestSilence ends a transfer that has stalled. Its deadline, which follows its size, may be many minutes away.
var longestSilence = 20 * time.Second

func newTransport(secure bool) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	dial, silence := transport.DialContext, longestSilence
	transport.IdleConnTimeout = silence / 2
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, silence)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, silence}, nil
	}
	return transport, nil
}

// watchedConn fails when no bytes have moved, either way, for some time.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(into []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // it fails only if the read will
	return c.Conn.Read(into)
}

func (c watchedConn) Write(bytes []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // it fails only if the write will
	return c.Conn.Write(bytes)
}
