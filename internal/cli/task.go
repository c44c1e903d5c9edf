package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/view"
	"github.com/freshetdb/freshet/internal/view/spark"
)

func taskCommand() *cobra.Command {
	worker := view.Worker{MemoryBytes: 1 << 30}
	var threads int
	command := &cobra.Command{
		Use:   "task",
		Short: "Do a part of a node's job; Spark runs this on its workers",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if threads < 1 {
				return misuse("--threads is at least 1")
			}
			cores.Use(threads)
			return spark.Serve(command.Context(), os.Stdin, os.Stdout, worker.Work)
		},
	}
	command.Flags().Var((*byteSize)(&worker.MemoryBytes), "memory", "the memory for its queries")
	command.Flags().IntVar(&threads, "threads", 1, "the `number` of cores that it uses")
	return command
}
