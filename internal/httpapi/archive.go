package httpapi

import (
	"archive/tar"
	"bytes"
	"io"
	"time"

	"github.com/freshetdb/freshet/internal/blob"
)

// errorFile ends an archive that failed after its first file.
const errorFile = "error.json"

// sendArchive answers with the files that give passes on, as tar.
func (a *api) sendArchive(x *exchange, give func(blob.Take) error) error {
	archive, begun := tar.NewWriter(patientWriter{x}), false
	add := func(name string, size int64, content io.Reader) error {
		begun = true
		x.w.Header().Set("Content-Type", "application/x-tar")
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o640, ModTime: time.Now().Truncate(time.Second)}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	err := give(add)
	if !begun {
		return err
	}
	if err != nil {
		if x.r.Context().Err() == nil {
			a.Logger.Warn("an answer was cut short", "path", x.r.URL.Path, "error", err)
		}
		// Amid a file this fails too, and the archive shows that it was cut off.
		failure := spellError(err)
		_ = add(errorFile, int64(len(failure)), bytes.NewReader(failure))
	}
	_ = archive.Close() // the client has gone
	return nil
}

// patientWriter bounds how long each write waits for the client, but not the time between writes.
type patientWriter struct{ *exchange }

func (w patientWriter) Write(data []byte) (int, error) {
	if err := w.body.connection.SetWriteDeadline(time.Now().Add(w.body.stall)); err != nil {
		return 0, err
	}
	n, err := w.w.Write(data)
	if err == nil {
		err = w.body.connection.SetWriteDeadline(time.Time{})
	}
	return n, err
}
