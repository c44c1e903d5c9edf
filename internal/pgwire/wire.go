package pgwire

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// sendBytes of answers are gathered before they are sent.
	sendBytes = 64 << 10
	// stallTimeout is how long a client may leave an answer unread, as one behind a pager does.
	stallTimeout = 10 * time.Minute
	// farewellTimeout is the time that is left to tell a client why its connection ends.
	farewellTimeout = time.Second
	// watchAfter is how long a statement runs before its client is watched, so that quick ones pay nothing for that.
	watchAfter = 500 * time.Millisecond
)

// wire is a session's connection. Once it has failed, the session's context has ended with the cause.
type wire struct {
	conn net.Conn
	in   *bufio.Reader
	out  []byte

	ctx context.Context
	end context.CancelCauseFunc
	// patience interrupts the read that is under way.
	patience context.Context
}

// attach starts to use a connection, and drops whatever was read ahead from the last.
func (w *wire) attach(conn net.Conn) {
	w.conn, w.in = conn, bufio.NewReaderSize(conn, 8<<10)
}

// Read sends what is pending first, since the client may be waiting for it.
func (w *wire) Read(buffer []byte) (n int, err error) {
	if w.in.Buffered() > 0 {
		return w.in.Read(buffer)
	}
	if err := cmp.Or(w.flush(), context.Cause(w.patience)); err != nil {
		return 0, err
	}
	w.reading(w.patience, func() { n, err = w.in.Read(buffer) })
	if errors.Is(err, os.ErrDeadlineExceeded) && w.patience.Err() != nil {
		return n, context.Cause(w.patience)
	} else if err != nil {
		w.end(errGone)
	}
	return n, err
}

// reading makes reads fail once ctx has ended, while read runs.
func (w *wire) reading(ctx context.Context, read func()) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = w.conn.SetReadDeadline(time.Unix(1, 0)) // it fails only if reads do
		close(interrupted)
	})
	if read(); !stop() {
		<-interrupted
		_ = w.conn.SetReadDeadline(time.Time{})
	}
}

// watch ends the session if the client leaves. Nothing else may read until it is stopped.
func (w *wire) watch() (stop func()) {
	watching, stopWatching := context.WithCancel(context.Background())
	done := make(chan struct{})
	timer := time.AfterFunc(watchAfter, func() {
		defer close(done)
		var err error
		w.reading(watching, func() {
			for err == nil {
				_, err = w.in.Peek(w.in.Buffered() + 1)
			}
		})
		if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
			w.end(errGone)
		}
	})
	return sync.OnceFunc(func() {
		if stopWatching(); !timer.Stop() {
			<-done
		}
	})
}

func (w *wire) send(message pgproto3.BackendMessage) {
	if out, err := message.Encode(w.out); err != nil {
		w.end(err)
	} else {
		w.out = out
	}
}

// open starts a message that is made by hand, as rows are to spare them a copy. Its length is set by seal.
func (w *wire) open(kind byte) (start int) {
	w.out = append(w.out, kind, 0, 0, 0, 0)
	return len(w.out) - 4
}

func (w *wire) seal(start int) { binary.BigEndian.PutUint32(w.out[start:], uint32(len(w.out)-start)) }

func (w *wire) flushIfFull() error {
	if len(w.out) < sendBytes {
		return nil
	}
	return w.flush()
}

func (w *wire) flush() error {
	if len(w.out) == 0 {
		return nil
	}
	_ = w.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // it fails only if the write does
	if w.ctx.Err() != nil {
		hurry(w.conn)
	}
	_, err := w.conn.Write(w.out)
	if w.out = w.out[:0]; cap(w.out) > 4*sendBytes {
		w.out = nil
	}
	if err != nil {
		w.conn.Close() // part of a message may have gone, so nothing can follow
		w.end(errGone)
	}
	return context.Cause(w.ctx)
}

func hurry(conn net.Conn) { _ = conn.SetWriteDeadline(time.Now().Add(farewellTimeout)) }
