//go:build full

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshetdb/freshet/test/webhook"
)

func TestNodesShareSources(t *testing.T) {
	dir := t.TempDir()
	c, b := startNodes(t, "--allow-dir", dir), startBrokers(t).with("t", 3)
	c.node(0).feed("s", b.options("t"))
	produced := 0
	eventually(t, "every node has stored messages", func() bool {
		for partition := range int32(3) {
			produced++
			b.produce(numbers("t", partition, produced, produced)...)
		}
		const written = "freshet_rows_written_total"
		return min(c.node(0).metric(written), c.node(1).metric(written), c.node(2).metric(written)) > 0
	})
	const counted = "SELECT count(*), count(DISTINCT n) FROM s"
	c.node(1).await(counted, fmt.Sprintf("%d,%[1]d", produced))

	c.node(1).run("ALTER SOURCE s_feed PAUSE")
	b.produce(numbers("t", 0, produced+1, produced+5)...)
	c.node(2).expect("SELECT count(*) FROM sys.nodes WHERE contains(jobs, 's_feed')", "0")
	c.node(2).expect(counted, fmt.Sprintf("%d,%[1]d", produced))
	c.node(2).run("ALTER SOURCE s_feed RESUME")
	c.node(0).await("SELECT state, rows, lag FROM sys.sources", fmt.Sprintf("running,%d,0", produced+5))
	if lag := c.node(0).metric(`freshet_source_lag{source="s_feed"}`); lag != 0 {
		t.Errorf("the lag in /metrics is %v", lag)
	}
	c.node(0).run("DROP SOURCE s_feed")

	address := webhook.FreeAddress(t)
	c.node(0).feed("wired", "connector = 'tcp', listen = '"+address+"', node = 'n2'")
	c.node(1).feed("filed", "connector = 'file', path = 'n.log'")
	if c.doing(0, "source wired_feed") != 2 || c.doing(0, "source filed_feed") != 1 {
		t.Fatalf("the sources run on the wrong nodes:\n%s", c.node(0).run("SELECT name, jobs FROM sys.nodes"))
	}
	eventually(t, "the port is open", func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_, err = fmt.Fprintln(conn, `{"n":7}`)
			conn.Close()
		}
		return err == nil
	})
	c.node(0).await("FROM wired", "7")

	c.node(1).terminate()
	c.node(1).awaitCleanExit()
	b.must(os.WriteFile(filepath.Join(dir, "n.log"), []byte(`{"n":8}`+"\n"), 0o600))
	c.node(0).await("SELECT state, error FROM sys.sources WHERE name = 'filed_feed'", "stopped,its node n1 is not running")
	c.node(0).expect("SELECT count(*) FROM filed", "0")
	c.start(1)
	c.node(2).await("FROM filed", "8")

	taken := freshet(t, 1, append([]string{"serve", "--data", t.TempDir(), "--node", "n1"}, c.flags...)...)
	wantText(t, taken, `a node called "n1" is running already`)
	wantText(t, freshet(t, 2, "serve", "--data", t.TempDir(), "--node", "n1"), "--node needs --catalog")
}
