package server

import (
	"net"
	"net/http"
	"testing"
)

func TestAFloodOfOneKindOfConnectionSparesTheOther(t *testing.T) {
	for _, floodIsIdle := range []bool{false, true} {
		d := newDoorman(0)
		open := func(idle bool) (conn, closed net.Conn) {
			conn = new(net.TCPConn)
			if closed = d.move(conn, http.StateNew); idle {
				d.move(conn, http.StateActive)
				d.move(conn, http.StateIdle)
			}
			return conn, closed
		}
		ordinary, _ := open(!floodIsIdle)
		for range 3 * d.most {
			if _, closed := open(floodIsIdle); closed == ordinary || len(d.open) > d.most {
				t.Fatalf("with %d open, the ordinary one is closed: %t", len(d.open), closed == ordinary)
			}
		}
	}
}
