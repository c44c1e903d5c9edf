//go:build slow

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgresCrowd runs many clients at once, and keeps their connections until the test ends.
// Each must succeed or be told of --memory.
func (s crowded) postgresCrowd(count int, use func(context.Context, *pgconn.PgConn) error) {
	ctx := s.t.Context()
	var clients sync.WaitGroup
	for range count {
		clients.Go(func() {
			conn, err := pgconn.Connect(ctx, s.postgres)
			if err == nil {
				s.t.Cleanup(func() { conn.Conn().Close() })
				err = use(ctx, conn)
			}
			if refusal, is := errors.AsType[*pgconn.PgError](err); err != nil && (!is || !strings.Contains(refusal.Message+refusal.Hint, "--memory")) {
				s.t.Errorf("a Postgres client got %.300v", err)
			}
		})
	}
	clients.Wait()
}

func (s crowded) sendLargeParameters(count, bytes int) {
	value := [][]byte{[]byte(strings.Repeat("x", bytes))}
	s.postgresCrowd(count, func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.ExecParams(ctx, "SELECT length($1)", value, nil, nil, nil).Read().Err
	})
}

func (s crowded) copyLongRows(count int) {
	row := "1\t" + strings.Repeat("x", 15<<20) + "\n"
	s.postgresCrowd(count, func(ctx context.Context, conn *pgconn.PgConn) error {
		_, err := conn.CopyFrom(ctx, strings.NewReader(row), "COPY wide FROM STDIN")
		return err
	})
}

// writePastPausedCopies repeats a large write until the COPYs that hold its room have been ended.
func (s crowded) writePastPausedCopies(rows []byte) {
	for range 3 {
		conn, err := pgconn.Connect(s.t.Context(), s.postgres)
		if err != nil {
			s.t.Fatal(err)
		}
		data, sender := io.Pipe()
		s.t.Cleanup(func() { sender.Close(); conn.Conn().Close() })
		go func() { _, _ = conn.CopyFrom(s.t.Context(), data, "COPY wide FROM STDIN") }()
		_, _ = io.WriteString(sender, strings.Repeat("-1\t"+strings.Repeat("x", 1000)+"\n", 20_000))
	}
	for try := 0; ; try++ {
		status, answer := s.ask(s.t.Context(), "/v1/streams/wide", "", rows)
		if status == http.StatusOK && try > 0 {
			return
		} else if status != http.StatusTooManyRequests || try == 8 {
			s.t.Fatalf("try %d gave %d %s", try, status, answer)
		}
	}
}

func (s crowded) prepareMany(count int) {
	sql := "SELECT 1 -- " + strings.Repeat("x", 20<<10)
	s.postgresCrowd(count, func(ctx context.Context, conn *pgconn.PgConn) (err error) {
		for n := 0; n < 1000 && err == nil; n++ {
			_, err = conn.Prepare(ctx, fmt.Sprint("p", n), sql, nil)
		}
		return err
	})
}

func (s crowded) leaveCursors(count int) {
	s.postgresCrowd(count, func(ctx context.Context, conn *pgconn.PgConn) (err error) {
		for n := 0; n < 20 && err == nil; n++ {
			err = conn.Exec(ctx, fmt.Sprintf("DECLARE c%d CURSOR FOR SELECT range, repeat('x', 200) || range FROM range(10000000)", n)).Close()
		}
		return err
	})
}

// leaveResults asks for endless results, and reads only their first rows.
func (s crowded) leaveResults(count int) {
	s.postgresCrowd(count, func(ctx context.Context, conn *pgconn.PgConn) error {
		result := conn.ExecParams(ctx, "SELECT range, repeat('x', 200) || range FROM range(10000000)", nil, nil, nil, nil)
		if result.NextRow() {
			return nil
		}
		_, err := result.Close()
		return err
	})
}

// leaveIdle has each connection grow its buffers first.
func (s crowded) leaveIdle(count int) {
	value, turns := [][]byte{[]byte(strings.Repeat("x", 1<<20))}, make(chan struct{}, 4)
	s.postgresCrowd(count, func(ctx context.Context, conn *pgconn.PgConn) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		return conn.ExecParams(ctx, "SELECT left($1, 150000)", value, nil, nil, nil).Read().Err
	})
}
