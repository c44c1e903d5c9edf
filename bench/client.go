package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/freshetdb/freshet/test/program"
)

const (
	requestTimeout = 5 * time.Minute
	// retryPause is shorter than any Retry-After, so that the server is never left idle.
	retryPause = 20 * time.Millisecond
)

// client is one keep-alive connection. It shares the cores with the server, so it
// writes requests as raw bytes and leaves files to sendfile.
type client struct {
	addr   string
	conn   net.Conn
	reader *bufio.Reader
}

func requestHead(addr, path, contentType string, length int64) []byte {
	accept := "application/json"
	if path == sqlPath {
		accept = "text/csv"
	}
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: %s\r\nAccept: %s\r\nContent-Length: %d\r\n\r\n",
		path, addr, contentType, accept, length)
}

func buildRequest(addr, path, contentType string, body []byte) []byte {
	return append(requestHead(addr, path, contentType, int64(len(body))), body...)
}

func (c *client) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// send writes a request that is already built.
func (c *client) send(parts ...[]byte) ([]byte, error) {
	return c.do(func(conn net.Conn) error {
		for _, part := range parts {
			if _, err := conn.Write(part); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *client) sendFile(path, contentType, name string) ([]byte, error) {
	return c.do(func(conn net.Conn) error {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if _, err = conn.Write(requestHead(c.addr, path, contentType, info.Size())); err == nil {
			_, err = io.Copy(conn, file)
		}
		return err
	})
}

// do repeats a request for as long as the server answers 429.
func (c *client) do(write func(net.Conn) error) ([]byte, error) {
	deadline := time.Now().Add(requestTimeout)
	for {
		status, body, err := c.exchange(write, deadline)
		switch {
		case err != nil:
			c.close()
			return nil, err
		case status == http.StatusOK:
			return body, nil
		case status != http.StatusTooManyRequests:
			return nil, fmt.Errorf("status %d: %s", status, program.Tail(body))
		}
		time.Sleep(retryPause)
	}
}

func (c *client) exchange(write func(net.Conn) error, deadline time.Time) (int, []byte, error) {
	if c.conn == nil {
		conn, err := net.Dial("tcp", c.addr)
		if err != nil {
			return 0, nil, err
		}
		c.conn, c.reader = conn, bufio.NewReader(conn)
	}
	conn := c.conn
	if err := conn.SetDeadline(deadline); err != nil {
		return 0, nil, err
	}
	// A refusal can come before the body is read, so the reply is awaited while writing.
	written := make(chan error, 1)
	go func() {
		err := write(conn)
		if tcp, ok := conn.(*net.TCPConn); ok && err != nil {
			_ = tcp.CloseWrite() // Keeps the server from waiting for the rest.
		}
		written <- err
	}()
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.Close {
		c.close()
	}
	if <-written != nil {
		c.close()
	}
	return response.StatusCode, body, err
}

func (c *client) query(sql string) ([]byte, error) {
	return c.send(buildRequest(c.addr, sqlPath, "text/plain", []byte(sql)))
}

// value runs a query that gives one.
func (c *client) value(sql string) (string, error) {
	text, err := c.query(sql)
	_, value, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(value), err
}

func (c *client) strategy(view string) (string, error) {
	return c.value("SELECT strategy FROM sys.views WHERE name = '" + view + "'")
}

// post sends an NDJSON file to a stream or a table.
func (c *client) post(name, file string) error {
	_, err := c.sendFile(streamsPath+name, ndjson.contentType, file)
	return err
}

func postFile(c *client, file string) error {
	contentType := ndjson.contentType
	if filepath.Ext(file) == "."+csvText.ext {
		contentType = csvText.contentType
	}
	_, err := c.sendFile(streamPath, contentType, file)
	return err
}
