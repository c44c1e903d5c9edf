package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/httpapi"
	"github.com/freshetdb/freshet/internal/server"
)

const (
	defaultMemory    = engine.DefaultMemoryBytes
	defaultPGAddress = "127.0.0.1:7432"
)

func serveCommand() *cobra.Command {
	config := server.Config{MemoryBytes: defaultMemory, API: httpapi.Config{MaxBodyBytes: httpapi.DefaultMaxBodyBytes}}
	var initFile string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if (config.TLSCert == "") != (config.TLSKey == "") {
				return misuse("--tls-cert and --tls-key go together")
			}
			if err := checkCluster(config.Cluster); err != nil {
				return err
			}
			if config.Dir == "" {
				return misuse("--data needs a directory")
			}
			config.QueryTimeout = cmp.Or(config.QueryTimeout, -1)
			config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
			var init script
			if initFile != "" {
				if init, err = readScript(initFile); err != nil {
					return err
				}
			}
			config.InitSQL = init.text
			return serve(command.Context(), config, init)
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Dir, "data", "./freshet-data", "the data `directory`, or with --catalog the cache's")
	addressFlags(command, &config)
	nodeFlags(command, &config.Cluster)
	flags.StringVar(&initFile, "init", "", "run this SQL `file` at every start")
	flags.StringVar(&config.AllowDir, "allow-dir", "", "the `directory` under which file sources and sinks may go")
	flags.Var((*byteSize)(&config.MemoryBytes), "memory", "the memory that the server plans to use")
	flags.DurationVar(&config.QueryTimeout, "query-timeout", engine.DefaultQueryTimeout, "how long a query may run; 0 is for ever")
	flags.Var((*byteSize)(&config.API.MaxBodyBytes), "max-body", "the largest body of a write, as sent and decompressed")
	flags.StringVar(&config.AdminToken, "admin-token", "", "require a token, and accept this one for everything; needed to listen beyond loopback")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "require TLS at both addresses, with this PEM certificate `file`")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the certificate's PEM key `file`")
	flags.BoolVar(&config.API.Pprof, "pprof", false, "serve Go's profiles under /debug/pprof/")
	return command
}

func addressFlags(command *cobra.Command, config *server.Config) {
	config.PGListen, config.PGOptional = defaultPGAddress, true
	command.Flags().StringVar(&config.Listen, "listen", defaultAddress, "the HTTP `address`; port 0 picks a free one")
	command.Flags().Var(pgAddress{config}, "pg-listen", "the Postgres protocol's `address`, or '' for none")
}

// pgAddress is the value of --pg-listen. The server does without the default if that is taken, but not without one that was asked for.
type pgAddress struct{ config *server.Config }

func (a pgAddress) Type() string   { return "string" }
func (a pgAddress) String() string { return a.config.PGListen }

func (a pgAddress) Set(address string) error {
	a.config.PGListen, a.config.PGOptional = address, false
	return nil
}

func serve(ctx context.Context, config server.Config, init script) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	tuneCollector(config.MemoryBytes)
	cores.Use(cores.Count())
	s, err := server.Start(ctx, config)
	if err != nil {
		return init.blame(err, 0)
	}
	announce(s, config)
	return errors.Join(s.Wait(ctx), s.Close())
}

func announce(s *server.Server, config server.Config) {
	fmt.Printf("Freshet is listening on %s with its data in %s\n", s.URL(), cmp.Or(config.Cluster.Store, config.Dir))
	if url := s.PostgresURL(); url != "" {
		fmt.Printf("Postgres clients connect to %s\n", url)
	}
}
