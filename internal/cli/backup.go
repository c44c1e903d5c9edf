package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
)

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the database to a directory while it runs, or bring that copy up to date",
		Args:  cobra.MatchAll(cobra.ExactArgs(1), isLocalPath),
	}
	target := newTarget(command)
	quick := command.Flags().Bool("quick", false, "trust the files that the backup has, without reading them")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := interruptible(command.Context())
		defer stop()
		return target.useExisting(ctx, func(db *client.Client) error {
			report, err := backup.Update(ctx, args[0], *quick, func(ctx context.Context, held backup.Held, take blob.Take) error {
				return db.Backup(ctx, client.Held(held), take)
			})
			if err == nil {
				fmt.Printf("%s holds commit %d: %s; copied %s\n", printable(args[0]), report.Commit,
					amount(report.Files, report.Bytes), amount(report.MovedFiles, report.MovedBytes))
			}
			return err
		})
	}
	return command
}

// isLocalPath keeps s3://bucket from becoming a directory called "s3:".
func isLocalPath(_ *cobra.Command, args []string) error {
	if args[0] == "" || strings.Contains(args[0], "://") {
		return fmt.Errorf("a backup is a local directory, and %q is not one", args[0])
	}
	return nil
}

func amount(files, bytes int64) string {
	return count(files, "file") + ", " + humanize.Bytes(uint64(bytes))
}
