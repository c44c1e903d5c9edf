package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/server"
)

const defaultAddress = "127.0.0.1:7070"

// target is the database that a client command talks to: a server, or a directory that it serves to itself.
type target struct {
	command                    *cobra.Command
	server, token, roots, data string
	memory                     byteSize
}

func newTarget(command *cobra.Command) *target {
	t := &target{command: command, memory: defaultMemory}
	flags := command.Flags()
	flags.StringVar(&t.server, "server", "", "the server's `URL` (default http://"+defaultAddress+")")
	flags.StringVar(&t.token, "token", "", "the server's token")
	flags.StringVar(&t.roots, "tls-ca", "", "trust the certificates in this PEM `file`, not the system's")
	flags.StringVar(&t.data, "data", "", "open this data `directory`, with no server")
	flags.Var(&t.memory, "memory", "with --data, the memory for queries and views")
	return t
}

// isLocal lets a flag overrule a variable. Of two variables, the server's wins: it holds the directory.
func (t *target) isLocal() bool {
	return t.data != "" && (t.server == "" || t.command.Flags().Changed("data"))
}

// use connects, calls work, and lets go.
func (t *target) use(ctx context.Context, work func(*client.Client) error) (err error) {
	if flags := t.command.Flags(); flags.Changed("server") && flags.Changed("data") {
		return misuse("give --server or --data, not both")
	}
	config := client.Config{URL: cmp.Or(t.server, "http://"+defaultAddress), Token: t.token}
	if t.isLocal() {
		quiet := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
		private, pipe, failure := server.StartPrivate(ctx, server.Config{Dir: t.data, MemoryBytes: int64(t.memory), Logger: quiet})
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, private.Close()) }()
		config = client.Config{URL: private.URL(), Dial: pipe.Dial}
	} else if t.roots != "" {
		config.TLS = &tls.Config{}
		if config.TLS.RootCAs, err = readRoots(t.roots); err != nil {
			return err
		}
	}
	db, err := client.New(config)
	if err != nil {
		return usageError{err}
	}
	defer db.Close()
	return work(db)
}

// useExisting is use for a command that would succeed on the empty database that a mistyped directory becomes.
func (t *target) useExisting(ctx context.Context, work func(*client.Client) error) error {
	if t.isLocal() {
		if _, err := os.Stat(t.data); err != nil {
			return err
		}
		if _, err := os.Stat(filepath.Join(t.data, catalog.FileName)); err != nil {
			return cmp.Or[error](backup.CheckIsData(t.data), fault.New(fault.NotFound, "%s is not a data directory: %v", t.data, err).
				WithHint("to reach a cluster, name one of its nodes with --server"))
		}
	}
	return t.use(ctx, work)
}

func readRoots(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, misuse("%s holds no PEM certificate", file)
	}
	return roots, nil
}
