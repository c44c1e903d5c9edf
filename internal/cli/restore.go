package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

// restore is what the command's flags ask for.
type restore struct {
	*target
	cluster       engine.ClusterConfig
	repair, check bool
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore DIR",
		Short: "Make a new database from a backup, or repair a database's damaged files",
		Example: "  freshet restore backup --data new\n" +
			"  freshet restore backup --catalog postgres://user@host/database --store s3://BUCKET/PREFIX\n" +
			"  freshet restore backup --repair --server http://127.0.0.1:7070",
		Args: cobra.MatchAll(cobra.ExactArgs(1), isLocalPath),
	}
	r, flags := &restore{target: newTarget(command)}, command.Flags()
	clusterFlags(command, &r.cluster)
	flags.BoolVar(&r.repair, "repair", false, "put back only the damaged and missing files of the database at --server or --data")
	flags.BoolVar(&r.check, "check", false, "only read the backup, and check every file")
	flags.Lookup("data").Usage = "the new data `directory`, or with --repair the damaged one"
	flags.Lookup("server").Usage = "with --repair, " + flags.Lookup("server").Usage
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := r.settle(); err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		from, err := backup.Open(ctx, args[0])
		if err != nil {
			return err
		}
		defer from.Close()
		if r.repair {
			return r.useExisting(ctx, func(db *client.Client) error { return repair(ctx, db, from) })
		}
		return r.run(ctx, from)
	}
	return command
}

// settle checks the flags, and lets one that was typed overrule a variable.
func (r *restore) settle() error {
	flags := r.command.Flags()
	toCluster := flags.Changed("catalog") || flags.Changed("store")
	switch {
	case r.check && (r.repair || toCluster || flags.Changed("data") || flags.Changed("server")):
		return misuse("--check reads only the backup, and takes no other flag")
	case r.repair && toCluster:
		return misuse("to repair a cluster, name one of its nodes with --server")
	case r.check || r.repair:
		return nil
	case flags.Changed("server"):
		return misuse("a backup is restored to a new --data, or --catalog and --store; to mend a server's damaged files, add --repair")
	case flags.Changed("data") && toCluster:
		return misuse("give --data, or --catalog and --store, not both")
	case flags.Changed("data"):
		r.cluster = engine.ClusterConfig{}
	}
	if r.data == "" && r.cluster.Catalog == "" && r.cluster.Store == "" {
		return misuse("say where to restore: --data NEW, or --catalog and --store")
	}
	return checkCluster(r.cluster)
}

func (r *restore) run(ctx context.Context, from *backup.Backup) (err error) {
	var outcome string
	switch {
	case r.check:
		outcome, err = "Every file is sound", from.Check(ctx)
	case r.cluster.Catalog != "":
		outcome, err = "Restored to "+r.cluster.Store, from.RestoreCluster(ctx, r.cluster.Catalog, r.cluster.Store)
	default:
		outcome, err = "Restored to "+r.data, from.Restore(ctx, r.data)
	}
	if err == nil {
		report := from.Report()
		fmt.Printf("%s: commit %d, backed up at %s; %s\n", printable(outcome), report.Commit, report.MadeAt.Format(time.RFC3339), amount(report.Files, report.Bytes))
	}
	return err
}

// repair goes on past a file that the backup cannot give.
func repair(ctx context.Context, db *client.Client, from *backup.Backup) error {
	damaged, err := db.DamagedFiles(ctx)
	if err != nil {
		return err
	}
	var left int64
	for _, name := range slices.Sorted(maps.Keys(damaged)) {
		err := from.Give(blob.File{Name: name, Checksum: damaged[name]}, func(name string, size int64, content io.Reader) error {
			return db.Repair(ctx, name, size, content)
		})
		switch {
		case err == nil:
			fmt.Printf("%s: repaired\n", name)
		case client.CodeOf(err) != "":
			return err
		default:
			left++
			printError(os.Stderr, err)
		}
	}
	if left > 0 {
		return fault.New(fault.Damaged, "%d of %s could not be repaired", left, count(int64(len(damaged)), "damaged file"))
	}
	if len(damaged) == 0 {
		fmt.Println("No file is damaged.")
	}
	return nil
}
