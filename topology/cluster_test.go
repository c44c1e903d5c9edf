//go:build full

package topology_test

import (
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/server"
	servers "github.com/freshetdb/freshet/test/database"
	"github.com/freshetdb/freshet/test/objects"
)

func init() {
	afterTests = func() {
		servers.Close()
		objects.Close()
	}
}

func TestKilledAtRandomOnTwoNodes(t *testing.T) {
	catalog := servers.Postgres.Shared(t)
	objects.Shared(t)
	var node server.Config
	node.Cluster.Store = "s3://" + objects.Bucket + "/" + catalog.Name
	node.Cluster.Config = cluster.Config{Catalog: catalog.URL, Timeout: time.Minute}
	killAtRandom(openNodes(t, node, node))
}
