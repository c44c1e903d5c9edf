//go:build full

package test

import (
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/engine"
	servers "github.com/freshetdb/freshet/test/database"
	"github.com/freshetdb/freshet/test/objects"
)

func TestMain(m *testing.M) {
	m.Run()
	servers.Close()
	objects.Close()
}

// twoNodes is a cluster on real servers.
type twoNodes struct {
	*database
	catalog *servers.Database
	store   *objects.Server
}

func openTwoNodes(t *testing.T, config engine.Config) twoNodes {
	return openTwoNodesOn(t, servers.Postgres.Shared(t), config)
}

func openTwoNodesOn(t *testing.T, catalog *servers.Database, config engine.Config) twoNodes {
	c := twoNodes{catalog: catalog, store: objects.Shared(t)}
	config.Cluster.Store = "s3://" + objects.Bucket + "/" + c.catalog.Name
	// No node is ever taken for dead, and files go as soon as the rules allow.
	config.Cluster.Config = cluster.Config{Catalog: c.catalog.URL, Timeout: time.Minute, Beat: 50 * time.Millisecond, KeepRetired: time.Nanosecond}
	c.database = openNodes(t, config, 2)
	c.losePartials = func() {
		for _, name := range c.objects("partials/") {
			if err := c.store.Client.RemoveObject(background, objects.Bucket, c.catalog.Name+"/partials/"+name, minio.RemoveObjectOptions{}); err != nil {
				t.Fatal(err)
			}
		}
	}
	return c
}

func (c twoNodes) objects(folder string) []string {
	names, err := c.store.List(background, c.catalog.Name+"/"+folder)
	if err != nil {
		c.t.Fatalf("list %s: %v", folder, err)
	}
	return names
}

// openCluster is called for every script and seed, so it leaves TLS to the other tests.
func openCluster(t *testing.T, config engine.Config) *database {
	catalog := servers.Postgres.Shared(t)
	catalog.URL += "?sslmode=disable"
	return openTwoNodesOn(t, catalog, config).database
}

func TestScriptsOnTwoNodes(t *testing.T) { runScripts(t, openCluster) }

func TestViewsEqualTheirQueriesOnTwoNodes(t *testing.T) { runTrials(t, openCluster) }

func TestModelsOnTwoNodes(t *testing.T) { runModelTrials(t, openCluster) }

func TestModelExpiryOnTwoNodes(t *testing.T) { runModelExpiry(t, openCluster) }
