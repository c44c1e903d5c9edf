package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/demo"
	"github.com/freshetdb/freshet/internal/server"
)

func demoCommand() *cobra.Command {
	shop := new(demo.Shop)
	config := server.Config{InitSQL: demo.Schema, Clock: shop.Now}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run a server with generated orders, live views, and a bad deploy to revert",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			temporary, err := os.MkdirTemp("", "freshet-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(temporary)
			shop.Files, config.AllowDir, config.Dir = temporary, temporary, cmp.Or(config.Dir, filepath.Join(temporary, "data"))
			s, err := server.Start(ctx, config)
			if err != nil {
				return err
			}
			announce(s, config)
			return errors.Join(runDemo(ctx, shop, s.URL()), s.Close())
		},
	}
	command.Flags().StringVar(&config.Dir, "data", "", "keep the data in this `directory` (default: a temporary one)")
	addressFlags(command, &config)
	return command
}

func runDemo(ctx context.Context, shop *demo.Shop, url string) error {
	db, err := client.New(client.Config{URL: url})
	if err != nil {
		return err
	}
	defer db.Close()
	sql := os.Args[0] + " sql"
	if url != "http://"+defaultAddress {
		sql += " --server " + url
	}
	if err = errors.Join(shop.Seed(ctx, db), demo.Decorate(ctx, url)); err == nil {
		fmt.Print(demo.Tour(url, sql))
		err = shop.Trade(ctx, db)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return err
}
