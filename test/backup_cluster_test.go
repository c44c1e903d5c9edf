//go:build full

package test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	servers "github.com/freshetdb/freshet/test/database"
	"github.com/freshetdb/freshet/test/objects"
)

// vacantCluster has no nodes, and nothing in its catalog or store.
func vacantCluster(t *testing.T) twoNodes {
	return twoNodes{database: &database{t: t}, catalog: servers.Postgres.Shared(t), store: objects.Shared(t)}
}

func (c twoNodes) address() string { return "s3://" + objects.Bucket + "/" + c.catalog.Name }

func restoreCluster(dir, catalog, store string) error {
	return fromBackup(dir, func(b *backup.Backup) error { return b.RestoreCluster(background, catalog, store) })
}

func restoredCluster(t *testing.T, dir string, config engine.Config) *database {
	c := vacantCluster(t)
	c.check(restoreCluster(dir, c.catalog.URL, c.address()))
	config.Dir, config.Logger, config.Cluster.Store = t.TempDir()+"/cache", slog.New(slog.DiscardHandler), c.address()
	config.Cluster.Config = cluster.Config{Catalog: c.catalog.URL, Timeout: time.Minute, Beat: 50 * time.Millisecond, KeepRetired: time.Nanosecond}
	c.config, c.nodes = config, make([]*engine.Engine, 2)
	c.start()
	t.Cleanup(c.close)
	return c.database
}

func TestBackupMovesIntoAClusterAndBack(t *testing.T) { moveEverything(t, restoredCluster, restored) }

func TestBackupMovesModelsAndTopologiesIntoAClusterAndBack(t *testing.T) {
	moveModelsAndTopologies(t, restoredCluster, restored)
}

func TestBackupsOfAClusterAreConsistent(t *testing.T) { backUpAmidWrites(t, openCluster(t, tiny)) }

func TestBackupOfAClusterAfterPurgeHoldsNoTrace(t *testing.T) {
	backUpAfterPurge(t, openCluster(t, tiny))
}

func TestBackupPinsItsFilesAgainstTheSweeper(t *testing.T) {
	c, dir := openTwoNodes(t, tiny), t.TempDir()
	c.rows("CREATE STREAM s (v INTEGER)")
	c.write("s", "", ones(200))
	purged := make(chan error, 1)
	// The other node has never read the files, and a PURGE sweeps as soon as it may.
	_, err := backup.Update(background, dir, false, afterTheCatalog(c.nodes[0], func() {
		before := c.objects("segments/")
		go func() {
			result, err := c.nodes[1].Exec(background, engine.Request{SQL: "DELETE FROM s; PURGE s"})
			if err == nil {
				result.Close()
			}
			purged <- err
		}()
		for deadline := time.Now().Add(time.Minute); c.catalog.Query("SELECT count(*) > 0 FROM freshet.loose WHERE retired > 0") != "true"; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("no file was retired")
			}
		}
		time.Sleep(500 * time.Millisecond) // ten beats, in which nothing may happen
		if after := c.objects("segments/"); slices.ContainsFunc(before, func(name string) bool { return !slices.Contains(after, name) }) {
			t.Errorf("%v became %v", before, after)
		}
	}))
	c.check(err)
	c.check(<-purged)
	restored(t, dir, tiny).expect("SELECT count(*) FROM s", "200")
}

func TestRestoreIntoAClusterRefusesAndLeavesNothing(t *testing.T) {
	dir, c, used := t.TempDir(), vacantCluster(t), openTwoNodes(t, tiny)
	withView(t).backUp(dir)
	refused := func(catalog, store string) error {
		t.Helper()
		err := restoreCluster(dir, catalog, store)
		if tables := c.catalog.Query("SELECT count(*) FROM pg_tables WHERE schemaname = 'freshet'"); err == nil || tables != "0" || len(c.objects("")) > 0 {
			t.Fatalf("got %v, %s tables and %v", err, tables, c.objects(""))
		}
		return err
	}
	for _, err := range []error{refused(used.catalog.URL, c.address()), refused(c.catalog.URL, used.address())} {
		if !fault.Is(err, fault.Exists) {
			t.Errorf("got %v", err)
		}
	}
	eachDamage(t, dir, func(name string) {
		if err := refused(c.catalog.URL, c.address()); !strings.Contains(err.Error(), name) {
			t.Errorf("with %s damaged, got %v", name, err)
		}
	})
	c.catalog.Exec("REVOKE CREATE ON DATABASE " + c.catalog.Name + " FROM CURRENT_USER")
	if err := refused(c.catalog.URL, c.address()); !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("got %v", err)
	}
}

func TestARestoredStoreRefusesAnotherCatalog(t *testing.T) {
	dir, c := t.TempDir(), vacantCluster(t)
	withView(t).backUp(dir)
	c.check(restoreCluster(dir, c.catalog.URL, c.address()))
	config := engine.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	config.Cluster.Catalog, config.Cluster.Store = vacantCluster(t).catalog.URL, c.address()
	node, err := engine.Open(background, config)
	if err == nil {
		defer node.Close()
	}
	if !fault.Is(err, fault.Conflict) {
		t.Errorf("got %v", err)
	}
}

func TestRepairOfACluster(t *testing.T) {
	c, dir := openTwoNodes(t, tiny), t.TempDir()
	c.rows("CREATE STREAM s (v INTEGER)")
	c.write("s", "", ones(200))
	c.rows("COMPACT")
	c.backUp(dir)
	lost, folder := strings.Fields(c.catalog.Query("SELECT name FROM freshet.segments")), c.catalog.Name+"/"
	c.check(c.store.Client.RemoveObject(background, objects.Bucket, folder+lost[0], minio.RemoveObjectOptions{}))
	_, err := c.store.Client.PutObject(background, objects.Bucket, folder+lost[1], strings.NewReader("junk"), 4, minio.PutObjectOptions{})
	c.check(err)
	if repaired := c.repair(dir); len(repaired) != 2 {
		t.Errorf("repaired %v", repaired)
	}
	if loose := c.catalog.Query("SELECT count(*) FROM freshet.loose JOIN freshet.segments USING (name)"); loose != "0" {
		t.Errorf("%s files in use are left to the sweeper", loose)
	}
	c.restart()
	c.expect("SELECT sum(v) FROM s", "200")
	c.expectSound()
}

func TestExportToS3(t *testing.T) {
	c, dir := openTwoNodes(t, tiny), t.TempDir()
	c.rows("CREATE STREAM s (v INTEGER); INSERT INTO s FROM range(200)")
	_, err := c.exportTo(c.address()+"/out/", engine.Export{Name: "s"})
	if c.check(err); !slices.Equal(c.objects("out/"), []string{"_SUCCESS", "part-00000.parquet"}) {
		t.Fatalf("got %v", c.objects("out/"))
	}
	c.check(c.store.Client.FGetObject(background, objects.Bucket, c.catalog.Name+"/out/part-00000.parquet", dir+"/a.parquet", minio.GetObjectOptions{}))
	if got := readExport(t, dir, "SELECT sum(v) FROM t")[0]; got != "19900" {
		t.Errorf("got %s", got)
	}
	if _, err := c.exportTo(c.address()+"/out", engine.Export{Name: "s"}); !fault.Is(err, fault.Exists) {
		t.Errorf("a second export gave %v", err)
	}
	_, err = c.exportTo(c.address()+"/ou", engine.Export{Name: "s"})
	c.check(err)
}
