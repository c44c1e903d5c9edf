package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

func verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [VIEW]",
		Short: "Check the files' checksums, and compare views with their queries run from scratch",
		Args:  cobra.MaximumNArgs(1),
	}
	target := newTarget(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		statement := "VERIFY"
		if len(args) == 1 {
			statement += " " + schema.QuoteName(args[0])
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		return target.useExisting(ctx, func(db *client.Client) error {
			checks, err := db.Query(ctx, statement)
			if err != nil {
				return err
			}
			return reportChecks(checks)
		})
	}
	return command
}

func reportChecks(checks *client.Result) error {
	const okColumn, detailColumn = 2, 3
	if err := printTable(os.Stdout, checks); err != nil {
		return err
	}
	failed, hint := 0, ""
	for _, check := range checks.Rows {
		if check[okColumn].String() != "true" {
			failed++
		}
		if strings.Contains(check[detailColumn].String(), "the stored file") {
			hint = blob.RepairHint
		}
	}
	if failed > 0 {
		return fault.New(fault.Damaged, "%d of %s failed", failed, count(int64(len(checks.Rows)), "check")).WithHint("%s", hint)
	}
	fmt.Println("Every check passed.")
	return nil
}
