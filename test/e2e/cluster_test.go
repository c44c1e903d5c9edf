//go:build full

package e2e

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/freshetdb/freshet/test/database"
	"github.com/freshetdb/freshet/test/objects"
)

// nodes is a cluster of real processes, on a PostgreSQL and a way to S3 that are the test's own.
type nodes struct {
	t       *testing.T
	catalog *database.Database
	s3      *cable
	flags   []string
	running [3]atomic.Pointer[server]
}

func startNodes(t *testing.T, flags ...string) *nodes {
	c := &nodes{t: t, catalog: database.Postgres.Own(t), s3: connect(t, objects.Shared(t).Address)}
	c.flags = append(flags, "--catalog", c.catalog.URL, "--store", "s3://"+objects.Bucket+"/"+c.catalog.Name, "--node-timeout", "2s", "--listen", "127.0.0.1:0")
	for i := range c.running {
		c.start(i)
	}
	return c
}

// start begins a node with an empty disk.
func (c *nodes) start(i int) *server {
	name, settings := fmt.Sprint("n", i), objects.Environment(c.s3.Addr().String())
	process := exec.Command(binary, append([]string{"serve", "--data", c.t.TempDir(), "--node", name}, c.flags...)...)
	var s *server
	c.t.Cleanup(func() {
		if c.t.Failed() && s != nil {
			c.t.Logf("%s logged:\n%s", name, &s.stderr)
		}
	})
	s = launch(c.t, process, settings)
	c.running[i].Store(s)
	return s
}

func (c *nodes) node(i int) *server { return c.running[i%len(c.running)].Load() }

func (c *nodes) signal(i int, signal syscall.Signal) {
	if err := c.node(i).process.Process.Signal(signal); err != nil {
		c.t.Fatal(err)
	}
}

// doing waits until one node has a job, and returns it.
func (c *nodes) doing(asked int, job string) (node int) {
	c.t.Helper()
	eventually(c.t, "a node has the job "+job, func() bool {
		var err error
		node, err = strconv.Atoi(c.node(asked).run("SELECT name[2:] FROM sys.nodes WHERE contains(jobs, '" + job + "')"))
		return err == nil
	})
	return node
}

// cable passes connections on to an address, unless it is cut.
type cable struct {
	net.Listener
	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

func connect(t *testing.T, address string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &cable{Listener: listener}
	t.Cleanup(func() { c.Close(); c.cut(true) })
	go func() {
		for near, err := c.Accept(); err == nil; near, err = c.Accept() {
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				continue
			}
			c.mu.Lock()
			c.open = append(c.open, near, far)
			c.dropIfCut()
			c.mu.Unlock()
			for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
				go func() { _, _ = io.Copy(ends[0], ends[1]); ends[0].Close() }()
			}
		}
	}()
	return c
}

func (c *cable) cut(is bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCut = is
	c.dropIfCut()
}

func (c *cable) dropIfCut() {
	c.open = slices.DeleteFunc(c.open, func(conn net.Conn) bool { return c.isCut && conn.Close() == nil })
}
