// Package cli is the freshet command: one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshetdb/freshet/internal/fault"
)

// The exit statuses.
const (
	exitDone = iota
	exitFailed
	exitUsage
	exitRejected
)

// errRejected ends a command that did its work and has already listed the rows that it rejected.
var errRejected = errors.New("rows were rejected")

// usageError is a mistake in a command line that only the command itself can see.
type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	understood := false
	root := &cobra.Command{
		Use:   "freshet",
		Short: "Freshet keeps every event, keeps SQL views of them current, and can undo a bad write",
		Long: "Freshet keeps every event, keeps SQL views of them current, and can undo a bad write.\n\n" +
			"Every flag has a variable: --max-body is FRESHET_MAX_BODY. To look around, run freshet demo.",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := readEnvironment(command)
			understood = err == nil
			return err
		},
	}
	root.AddCommand(serveCommand(), demoCommand(), sqlCommand(), loadCommand(), watchCommand(), verifyCommand(), taskCommand(), versionCommand())
	root.AddCommand(backupCommand(), restoreCommand(), exportCommand())
	root.SetFlagErrorFunc(suggestFlag)
	root.SetArgs(args)

	command, err := root.ExecuteC()
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errRejected):
		return exitRejected
	case !understood || errors.As(err, &usageError{}):
		printError(os.Stderr, err)
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	default:
		printError(os.Stderr, err)
		return exitFailed
	}
}

// readEnvironment gives the flags that were not typed the values of their variables. Such a flag is not Changed.
func readEnvironment(command *cobra.Command) (err error) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || flag.Name == "help" {
			return
		}
		for _, name := range []string{command.Name() + "_" + flag.Name, flag.Name} {
			variable := "FRESHET_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
			if value := os.Getenv(variable); value != "" {
				if refusal := flag.Value.Set(value); refusal != nil {
					err = fmt.Errorf("%s: %w", variable, refusal)
				}
				return
			}
		}
	})
	return err
}

func suggestFlag(command *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return fault.From(err).Suggest("--"+unknown.GetSpecifiedName(), names)
}

// interruptible returns a context that the first SIGINT or SIGTERM ends. A second one ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
