package server

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// connectionBytes is about what an open connection takes, with a subscription or the start of a request.
const connectionBytes = 64 << 10

// doorman bounds the HTTP connections. At the limit it closes the one that has had no request for longest, or else the new one.
// It takes from the silent or the idle, whichever are more, so that a flood of one kind spares the other.
type doorman struct {
	most int

	mu sync.Mutex
	// open has each connection's place in a list, or nil while it has a request.
	open map[net.Conn]*list.Element
	// silent ones have yet to make their first request.
	silent, idle list.List
}

func newDoorman(memoryBytes int64) *doorman {
	return &doorman{most: max(int(memoryBytes/2/connectionBytes), 256), open: map[net.Conn]*list.Element{}}
}

// note is an http.Server's ConnState.
func (d *doorman) note(conn net.Conn, state http.ConnState) {
	if unwanted := d.move(conn, state); unwanted != nil {
		// Closing TLS writes, and so may wait.
		go unwanted.Close()
	}
}

func (d *doorman) move(conn net.Conn, state http.ConnState) (unwanted net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	place, known := d.open[conn]
	if place != nil {
		d.silent.Remove(place) // only its own list takes it
		d.idle.Remove(place)
	}
	switch {
	case state == http.StateClosed || state == http.StateHijacked:
		delete(d.open, conn)
	case state == http.StateActive && known:
		d.open[conn] = nil
	case state == http.StateNew:
		d.open[conn] = d.silent.PushBack(conn)
	case known:
		d.open[conn] = d.idle.PushBack(conn)
	}
	if len(d.open) <= d.most {
		return nil
	}
	longer := &d.idle
	if d.silent.Len() > d.idle.Len() {
		longer = &d.silent
	}
	unwanted = longer.Remove(longer.Front()).(net.Conn)
	delete(d.open, unwanted)
	return unwanted
}
