package engine

import (
	"cmp"
	"context"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/blob/s3"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/view/spark"
)

// DefaultCacheBytes is the default of ClusterConfig.CacheBytes.
const DefaultCacheBytes = 10 << 30

// ClusterConfig makes an engine a node of a cluster, if it names a catalog. Its directory is then only a cache.
type ClusterConfig struct {
	cluster.Config
	// Store is s3://BUCKET/PREFIX.
	Store string
	// CacheBytes (10 GiB) bounds the local copies of the store's files, but for those that are being read.
	CacheBytes int64
	// Spark, if it has an address, takes on large folds.
	Spark spark.Config
}

// openAlone keeps the catalog and the files in the directory.
func (e *Engine) openAlone(ctx context.Context, config Config, storage *eventlog.Storage) (contents *catalog.Contents, err error) {
	if storage.Catalog, err = catalog.OpenSQLite(ctx, e.dir.catalog()); err != nil {
		return nil, err
	}
	e.cleanUp = append(e.cleanUp, storage.Catalog.Close)
	store := e.dir.store()
	if config.Interpose != nil {
		storage.Catalog, store = config.Interpose(storage.Catalog, store)
	}
	if contents, err = storage.Catalog.Load(ctx); err != nil {
		return nil, err
	}
	if err := e.dir.checkCatalog(ctx, contents); err != nil {
		return nil, err
	}
	storage.Files = blob.NewFiles(store, e.dir.temp(), storage.Logger)
	return contents, e.dir.emptyTemp()
}

// join keeps them in PostgreSQL and S3.
func (e *Engine) join(ctx context.Context, config ClusterConfig, storage *eventlog.Storage) (contents *catalog.Contents, err error) {
	if err := e.dir.checkIsCache(); err != nil {
		return nil, err
	}
	if e.bucket, err = s3.Open(config.Store); err != nil {
		return nil, err
	}
	if err := e.dir.emptyTemp(); err != nil {
		return nil, err
	}
	if e.node, contents, err = cluster.Join(ctx, config.Config, e.bucket, storage.Logger); err != nil {
		return nil, err
	}
	e.cleanUp = append(e.cleanUp, e.node.Close)
	if e.cache, err = blob.NewCache(e.bucket, e.node, e.dir.cache(), cmp.Or(config.CacheBytes, DefaultCacheBytes)); err != nil {
		return nil, err
	}
	storage.Node, storage.Catalog, storage.Files = e.node, e.node, blob.NewFiles(e.cache, e.dir.temp(), storage.Logger)
	return contents, nil
}

// useSpark does not wait for it: a node works without.
func (e *Engine) useSpark(config ClusterConfig) error {
	if e.node == nil || config.Spark.Address == "" {
		return nil
	}
	cluster, err := spark.NewCluster(config.Spark, spark.Store{Remote: e.bucket, Address: config.Store, Registry: e.node}, e.log.Logger)
	if err != nil {
		return err
	}
	e.keeper.UseSpark(cluster)
	go func() { _ = cluster.Trouble(e.closing) }() // which logs a mistaken address now, and not at the first job
	return nil
}
