package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/export"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export NAME DEST",
		Short: "Write a stream's, table's or view's rows as Parquet, to a directory or s3://BUCKET/PREFIX",
		Args:  cobra.ExactArgs(2),
	}
	var options client.ParquetOptions
	target, hugeint := newTarget(command), oneOf("decimal", "text")
	command.Flags().BoolVar(&options.AllColumns, "all-columns", false, "add a stream's or table's _id, _commit, _time and _extra")
	command.Flags().Var(hugeint, "hugeint", "what a HUGEINT becomes; only text holds 39 digits")
	command.RunE = func(command *cobra.Command, args []string) error {
		if args[0] == "" || args[1] == "" {
			return misuse("NAME and DEST cannot be empty")
		}
		options.HugeAsText = hugeint.value == "text"
		ctx, stop := interruptible(command.Context())
		defer stop()
		return target.useExisting(ctx, func(db *client.Client) error {
			report, err := export.Write(ctx, args[1], func(take blob.Take) error { return db.ExportParquet(ctx, args[0], options, take) })
			if err == nil {
				fmt.Printf("%s holds %s as of commit %d: %s\n", printable(args[1]), count(report.Rows, "row"), report.Commit, amount(report.Files, report.Bytes))
			}
			return err
		})
	}
	return command
}
