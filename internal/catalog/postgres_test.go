package catalog

import (
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// PgBouncer refuses a connection that starts with most settings.
func TestAConnectionStartsAsPoolersAllow(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		_, _ = OpenPostgres(t.Context(), "postgres://u@"+listener.Addr().String()+"/d?sslmode=disable&search_path=s", "n") // nothing answers
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	message, err := pgproto3.NewBackend(conn, conn).ReceiveStartupMessage()
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(message.(*pgproto3.StartupMessage).Parameters)); !slices.Equal(got, []string{"application_name", "database", "user"}) {
		t.Errorf("it starts with %q", got)
	}
}
