package engine

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// Digest identifies content.
func Digest(content io.Reader) (string, error) {
	hash := xxh3.New()
	_, err := io.Copy(hash, content)
	return digestOf(hash), err
}

func digestOf(hash *xxh3.Hasher) string { return fmt.Sprintf("%x", hash.Sum128().Bytes()) }

// meter counts what is read, and hashes it if asked.
type meter struct {
	io.Reader
	hash  *xxh3.Hasher
	bytes int64
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.Reader.Read(buffer)
	if m.bytes += int64(n); m.hash != nil {
		_, _ = m.hash.Write(buffer[:n]) // a hash cannot fail
	}
	return n, err
}
