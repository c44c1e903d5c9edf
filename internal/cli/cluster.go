package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/view/spark"
)

// clusterFlags say where a cluster's data is.
func clusterFlags(command *cobra.Command, config *engine.ClusterConfig) {
	command.Flags().StringVar(&config.Catalog, "catalog", "", "the cluster's catalog, as a `URL` such as postgres://user@host/database")
	command.Flags().StringVar(&config.Store, "store", "", "the cluster's files, as a `URL` such as s3://BUCKET/PREFIX")
}

func nodeFlags(command *cobra.Command, config *engine.ClusterConfig) {
	clusterFlags(command, config)
	config.CacheBytes = engine.DefaultCacheBytes
	flags := command.Flags()
	flags.StringVar(&config.Name, "node", "", "this node's `name` in the cluster (default HOST:PORT)")
	flags.Var((*byteSize)(&config.CacheBytes), "cache", "the disk for a node's copies of the store's files")
	flags.DurationVar(&config.Timeout, "node-timeout", 5*time.Second, "the silence after which a node's work moves to the others; the same on every node")
	config.Spark.AboveBytes = spark.DefaultAboveBytes
	flags.StringVar(&config.Spark.Address, "spark", "", "run large builds, checks and queries on Spark, at a `URL` such as sc://HOST:PORT")
	flags.Var((*byteSize)(&config.Spark.AboveBytes), "spark-above", "the size of the segments past which work goes to Spark")
	flags.DurationVar(&config.Spark.Timeout, "spark-timeout", spark.DefaultTimeout, "how long a job may finish no task before the node does the work itself")
}

func checkCluster(config engine.ClusterConfig) error {
	switch {
	case (config.Catalog == "") != (config.Store == ""):
		return misuse("--catalog and --store go together")
	case config.Catalog == "" && config.Name != "":
		return misuse("--node needs --catalog and --store")
	case config.Timeout != 0 && config.Timeout < time.Second:
		return misuse("--node-timeout is at least 1s")
	case config.Spark.Address == "":
	case config.Catalog == "":
		return misuse("--spark needs --catalog and --store, since Spark's workers read the files from S3")
	case config.Spark.Timeout < time.Second:
		return misuse("--spark-timeout is at least 1s")
	default:
		if _, err := spark.Open(config.Spark.Address); err != nil {
			return usageError{err}
		}
	}
	return nil
}
